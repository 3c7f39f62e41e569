"""What an export holds for a model of rows, numbers or several targets."""

from io import BytesIO

import numpy as np

from capstext.config.effort import Effort
from capstext.outputs import output_of
from capstext.portable.settings import answer_settings
from capstext.storage.bundle import SavedTarget
from capstext.storage.manifest import Manifest
from capstext.storage.network import SavedNetwork
from capstext.text.row_votes import PREFIX

_READING_MODULES = "cell_numbers", "cleaning", "feature_columns", "row_reading"
_VOTING_MODULES = "field_features", "row_votes"


def record_settings(manifest: Manifest) -> dict[str, object]:
    """Name the columns that a classifier takes from a record."""
    fields, features = manifest.columns.text_columns or ("text",), []
    if manifest.rows and manifest.has_row_votes:
        fields = manifest.rows.fields
        features = [feature.name for feature in manifest.rows.features]
    return {"fields": fields, "features": features, "needs_records": needs_records(manifest)}


def needs_records(manifest: Manifest) -> bool:
    """Tell whether a line of text would leave some of the model's columns blank."""
    return manifest.has_row_votes and manifest.rows is not None and len(manifest.rows.columns) > 1


def row_settings(manifest: Manifest) -> dict[str, object]:
    if not manifest.rows:
        return {"rows": None}
    rows = manifest.rows.model_dump(mode="json") | {
        "reads_fields_apart": manifest.runtime.reads_fields_apart,
        "vote_weight": manifest.calibration.ngrams,
        "offsets": manifest.offsets or (0.0,) * len(manifest.labels),
    }
    return {"rows": rows}


def row_modules(manifest: Manifest) -> list[str]:
    """List the modules of capstext.text by which a classifier takes a row apart, and scores it."""
    return [
        *(["fielded"] if manifest.task == "classify" else ()),
        *(_READING_MODULES if manifest.rows else ()),
        *(_VOTING_MODULES if manifest.has_row_votes else ()),
    ]


def row_files(network: SavedNetwork) -> dict[str, bytes]:
    if not network.manifest.has_row_votes:
        return {}
    arrays = {name: array for name, array in network.arrays.items() if name.startswith(PREFIX)}
    content = BytesIO()
    np.savez(content, allow_pickle=False, **arrays)
    return {"row_votes.npz": content.getvalue()}


def target_settings(target: SavedTarget, prefix: str, effort: Effort) -> dict[str, object]:
    """Describe one of several targets. A linked one has no files, so all of it is here."""
    settings: dict[str, object] = target.rule.model_dump(mode="json")
    if not target.rule.link:
        return settings | {"prefix": prefix}
    output = output_of(target.model.manifest.at(effort))
    return settings | {"labels": output.labels, "answers": answer_settings(output)}
