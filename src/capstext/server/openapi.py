"""Narrow the OpenAPI description to what one model takes and gives."""

from copy import deepcopy
from typing import Any

from pydantic import BaseModel

from capstext.inference.pipeline import Pipeline
from capstext.inference.records import InputColumns
from capstext.server import schemas
from capstext.server.options import options_of
from capstext.storage.manifest import Manifest
from capstext.storage.rows import Feature

Schema = dict[str, Any]

_SAMPLE = "Where is my parcel?"


def described_for(model: Pipeline, description: Schema) -> Schema:
    description = deepcopy(description)
    by_name = description["components"]["schemas"]
    kept = {"texts", *options_of(model)}
    for request in schemas.PredictRequest, schemas.ExplainRequest:
        schema = by_name[request.__name__]
        fields = {name: field for name, field in schema["properties"].items() if name in kept}
        fields["texts"] |= _texts(model)
        if "effort" in fields:
            fields["effort"]["description"] += f" This server's default is {model.effort}."
        if "target" in fields:
            fields["target"]["anyOf"][0]["enum"] = list(model.targets)
        schema["properties"] = fields
    by_name["Predictions"]["properties"]["predictions"]["items"] = _prediction(model)
    if model.targets:
        of_each = {name: _reference(schemas.Explanation) for name in model.targets}
        explanations = by_name["Explanations"]["properties"]["explanations"]
        explanations["items"] = {"type": "object", "properties": of_each}
    return description


def _texts(model: Pipeline) -> Schema:
    if model.unit.task == "tag":
        return {
            "description": "Sentences, each raw or as a list of tokens.",
            "items": {"anyOf": [{"type": "string"}, _strings()]},
            "examples": [[_SAMPLE]],
        }
    columns, rows = InputColumns.of(model.manifest), model.manifest.rows
    cells: Schema = {name: {"type": ["string", "null"]} for name in columns.fields}
    cells |= {feature.name: _feature(feature) for feature in (rows.features if rows else ())}
    forms = [{"type": "string"}, {"type": "object", "properties": cells}]
    count = len(columns.names)
    if count == 1:
        return {"description": "The texts.", "items": {"anyOf": forms}, "examples": [[_SAMPLE]]}
    main = f" A bare text is read as {rows.fields[rows.main_field]}." if rows else ""
    return {
        "description": "Records with the model's columns, or lists of their cells in that order. "
        f"A cell may be null.{main}",
        "items": {"anyOf": [*forms, _strings() | {"minItems": count, "maxItems": count}]},
        "examples": [[_sample_record(model.manifest)]],
    }


def _feature(feature: Feature) -> Schema:
    if feature.knots:
        return {"type": ["number", "string", "null"], "description": "A number."}
    types = ["string", "number", "boolean", "null"]
    return {"type": types, "description": "A category.", "examples": list(feature.values)}


def _sample_record(manifest: Manifest) -> dict[str, object]:
    record: dict[str, object] = dict.fromkeys(InputColumns.of(manifest).fields, _SAMPLE)
    for feature in manifest.rows.features if manifest.rows else ():
        usual = feature.knots[len(feature.knots) // 2 :] or feature.values
        record[feature.name] = usual[0] if usual else None
    return record


def _prediction(model: Pipeline) -> Schema:
    if model.targets:
        of_each = {name: _prediction(target) for name, target in model.targets.items()}
        novelty = {"novelty": {"type": ["number", "null"]}} if model.novelty else {}
        return {"type": "object", "properties": novelty | of_each, "required": list(of_each)}
    if model.unit.task == "tag":
        return _reference(schemas.TagPrediction)
    if model.manifest.number:
        return _reference(schemas.NumberPrediction)
    return _reference(schemas.SetPrediction if model.output.gives_sets else schemas.LabelPrediction)


def _strings() -> Schema:
    return {"type": "array", "items": {"type": "string"}}


def _reference(body: type[BaseModel]) -> Schema:
    return {"$ref": f"#/components/schemas/{body.__name__}"}
