"""What /health says of the model."""

from capstext.config.effort import EFFORTS
from capstext.inference.new_entities import new_recalls
from capstext.inference.pipeline import Pipeline
from capstext.inference.records import InputColumns
from capstext.server.options import options_of
from capstext.server.served import Served
from capstext.storage.manifest import Manifest
from capstext.storage.rows import Feature

Facts = dict[str, object]


def health_of(served: Served) -> Facts:
    model = served.model
    health: Facts = {
        "status": "ok",
        "model": served.folder.absolute().name,
        "fingerprint": model.bundle.folder_checksum or model.bundle.fingerprint,
        "options": options_of(model),
    }
    if model.bundle.has_efforts:
        health["effort"] = model.effort
    if model.unit.task == "classify":
        health |= _of_columns(model.manifest)
    return health | (_of_targets(model) if model.targets else _of_answer(model))


def _of_columns(manifest: Manifest) -> Facts:
    columns, rows = InputColumns.of(manifest), manifest.rows
    facts: Facts = {
        "columns": columns.names,
        "fields": columns.fields,
        "features": {each.name: _of_feature(each) for each in rows.features} if rows else {},
    }
    if rows:
        facts["main_field"] = rows.fields[rows.main_field]
    if rows and rows.cleaning:
        facts["left_out"] = rows.cleaning.left_out()
    return facts


def _of_feature(feature: Feature) -> Facts:
    if feature.knots:
        return {"kind": "number"}
    return {"kind": "category", "values": feature.values}


def _of_targets(model: Pipeline) -> Facts:
    targets = {name: _of_answer(target) for name, target in model.targets.items()}
    for rule, _ in model.bundle.targets:
        if rule.parent:
            targets[rule.name]["parent"] = rule.parent.name
    facts: Facts = {"task": model.output.users_task, "labels": [], "targets": targets}
    if model.bundle.has_efforts:
        facts["efforts"] = {each: {"score": None} for each in EFFORTS}  # the targets have theirs
    return facts


def _of_answer(model: Pipeline) -> Facts:
    """Describe the model's one target, or one of its several."""
    manifest = model.manifest
    facts: Facts = {"task": model.output.users_task, "labels": model.output.labels}
    if manifest.number:
        scale = manifest.number.model_dump(include={"lowest", "median", "highest", "is_rating"})
        facts |= {"labels": [], "number": scale}
    if manifest.blend:
        facts["efforts"] = {each: _of_effort(model.bundle.manifest.at(each)) for each in EFFORTS}
    return facts | _thresholds(manifest)


def _of_effort(manifest: Manifest) -> Facts:
    validation = manifest.validation
    facts: Facts = {"score": validation.main_score if validation else None}
    if validation and validation.new_spans:
        facts["new_recall"] = new_recalls(validation)
    return facts | _thresholds(manifest)


def _thresholds(manifest: Manifest) -> Facts:
    return {"thresholds": manifest.multi_label.thresholds} if manifest.multi_label else {}
