"""Which options of a request suit a model, and an OpenAPI description that lists only those."""

from copy import deepcopy
from typing import Any

from capstext.inference.pipeline import Pipeline
from capstext.server.schemas import ExplainRequest, PredictRequest

_TEXTS = {"classify": "The texts.", "tag": "Sentences, each raw or as a list of tokens."}


def options_of(model: Pipeline) -> list[str]:
    """Name the optional fields of requests that this model heeds."""
    is_tagger = model.unit.task == "tag"
    is_taken = {
        "effort": model.manifest.blend is not None,  # one part takes it, but ignores it
        "top_k": not is_tagger,
        "min_confidence": True,
        "max_novelty": model.novelty is not None,
        "against": True,
        "token": is_tagger,
    }
    return [name for name in is_taken if is_taken[name]]


def described_for(model: Pipeline, description: dict[str, Any]) -> dict[str, Any]:
    """Narrow the requests in an OpenAPI description to what this model takes."""
    description = deepcopy(description)
    kept = {"texts", *options_of(model)}
    for request in PredictRequest, ExplainRequest:
        schema = description["components"]["schemas"][request.__name__]
        fields = {name: field for name, field in schema["properties"].items() if name in kept}
        fields["texts"]["description"] = _TEXTS[model.unit.task]
        if model.unit.task == "classify":
            fields["texts"]["items"] = {"type": "string"}
        if "effort" in fields:
            fields["effort"]["description"] += f" This server's default is {model.effort}."
        schema["properties"] = fields
    return description
