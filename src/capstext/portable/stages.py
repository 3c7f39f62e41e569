"""Describe how the parts of an exported model answer together. The kit's README has each entry."""

import numpy as np

from capstext.config.effort import Effort
from capstext.outputs import output_of
from capstext.outputs.scores import Scores
from capstext.portable.settings import answer_settings
from capstext.scoring.stages import part_output
from capstext.storage.bundle import Bundle
from capstext.storage.manifest import Manifest


def prefixes_of(bundle: Bundle) -> list[str]:
    """Return what starts the names of each part's files.

    The last part's have the usual names, so a program that runs only model.onnx gets the one that
    usually weighs most.
    """
    return [*(f"part{number}_" for number in range(1, len(bundle.parts))), ""]


def stage_settings(bundle: Bundle, effort: Effort) -> dict[str, object]:
    manifest = bundle.manifest.at(effort)
    assert manifest.blend
    output = output_of(manifest)
    stages = zip(manifest.blend.stages, prefixes_of(bundle), bundle.parts, strict=True)

    # Each row has another best label, on which the weight of a row's scores may depend.
    count = len(manifest.labels)
    each_best = Scores(np.eye(count, dtype=np.float32), None, np.ones(count, int))
    scales = np.broadcast_to(output.network_weight(each_best), (count, 1))
    return {
        "effort": effort,
        "stages": [
            {"prefix": prefix, **stage.model_dump(), **_part_settings(part.manifest)}
            for stage, prefix, part in stages
        ],
        "log_frequencies": manifest.log_frequencies,
        "scales": scales.ravel().tolist(),
        "offsets": _offsets(manifest),
        "answers": answer_settings(output),
        "known_words": bundle.network.known_words,
    }


def _part_settings(part: Manifest) -> dict[str, object]:
    """Say how the logits that are weighed differ from those of the part's graph."""
    unweighted = _offsets(part_output(part).manifest)
    return {
        "log_label_weights": np.subtract(_offsets(part), unweighted).tolist(),
        "empty_logits": unweighted,
    }


def _offsets(manifest: Manifest) -> tuple[float, ...]:
    return manifest.offsets or (0.0,) * len(manifest.labels)
