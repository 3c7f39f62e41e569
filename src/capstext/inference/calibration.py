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
    if manifest.label_weights:
        logits += np.log(manifest.label_weights)
    logits -= logits.max(1, keepdims=True)
    shares: Floats = np.exp(logits, out=logits)
    shares /= shares.sum(1, keepdims=True)
    if manifest.task == "classify" and not scores.sizes.all():
        shares[scores.sizes == 0] = frequencies(manifest)
    return shares


def frequencies(manifest: Manifest) -> NDArray[np.float64]:
    total = sum(manifest.label_counts)
    return np.array([count / total for count in manifest.label_counts])
