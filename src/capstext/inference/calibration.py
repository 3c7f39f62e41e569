"""From scores to probabilities."""

import numpy as np
from numpy.typing import NDArray

from capstext.inference.scorer import Scores
from capstext.storage.bundle import Manifest
from capstext.text.bags import Floats


def probabilities(scores: Scores, manifest: Manifest) -> Floats:
    """[rows, labels]. An empty text gets the labels' frequencies."""
    calibration = manifest.calibration
    logits = calibration.network * scores.network
    if scores.ngrams is not None:
        logits += calibration.ngrams * scores.ngrams
    if offsets := manifest.offsets:
        logits += offsets
    if manifest.multi_label:
        shares: Floats = np.exp(-np.logaddexp(0, -logits))
    else:
        logits -= logits.max(1, keepdims=True)
        shares = np.exp(logits, out=logits)
        shares /= shares.sum(1, keepdims=True)
    if manifest.task == "classify" and not scores.sizes.all():
        shares[scores.sizes == 0] = frequencies(manifest)
    return shares


def frequencies(manifest: Manifest) -> NDArray[np.float64]:
    total = manifest.examples
    return np.array([count / total for count in manifest.label_counts])
