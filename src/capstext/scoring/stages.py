"""How a model of several parts weighs their logits, and when it passes an input on.

Training applies these rules to held-out scores, and prediction to new inputs.
"""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from capstext.outputs import output_of
from capstext.outputs.output import Output
from capstext.storage.manifest import Manifest, Stage
from capstext.text.bags import Floats, Integers

Marks = NDArray[np.bool_]


def part_output(manifest: Manifest) -> Output:
    """Return what calibrates one part's scores. Labels' weights count once, after the parts."""
    return output_of(manifest.changed(label_weights=()))


def stage_logits(
    stage: Stage, of_parts: Sequence[Floats], unseen: Marks | None, log_frequencies: Floats
) -> Floats:
    """Add up the first parts' logits, each [rows, labels]. `unseen` marks a tagger's new words."""
    weights = np.array([stage.weights], np.float32)  # [1, parts], or [rows, parts]
    if stage.unseen_weights and unseen is not None:
        weights = np.where(unseen[:, None], np.array(stage.unseen_weights, np.float32), weights)
    logits = weights[:, :1] * of_parts[0]
    for part in range(1, len(stage.weights)):
        logits += weights[:, part, None] * of_parts[part]
    logits += stage.prior * log_frequencies
    return logits


def doubts_of(output: Output, logits: Floats, sizes: Integers, unseen: Marks | None) -> Floats:
    """Count the mistakes that each input's answer at a stage may hold, [inputs]."""
    doubts = output.expected_errors(output.activate(logits.copy()), sizes)
    if unseen is not None:
        # However sure a tagger is of a word that it never saw, that word may be a new name.
        owners = np.repeat(np.arange(len(sizes)), sizes)
        doubts = doubts + np.bincount(owners[unseen], minlength=len(sizes))
    return np.where(sizes > 0, doubts, 0).astype(np.float32)
