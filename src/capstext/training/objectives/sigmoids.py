"""Calibrate a multi-label classifier, and set its thresholds."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize
from scipy.special import expit

from capstext.outputs import output_of
from capstext.outputs.scores import HeldOut
from capstext.storage.manifest import Calibration, Manifest
from capstext.training.fitting.examples import memberships
from capstext.training.objectives.calibration import MAX_SCORES, log_bounds

# How far the weights' logarithms, and each label's offset, are expected to stray from the usual.
_WEIGHT_DEVIATION, _SHARED_DEVIATION, _OWN_DEVIATION = 0.5, 1.0, 0.3
_PRIOR_EXAMPLES = 20  # a label with this many dev examples has half the say in its threshold
_LOWEST_THRESHOLD = 0.1


def calibrate(manifest: Manifest, scored: HeldOut, even: float) -> dict[str, Any]:
    """Fit the calibration, offsets and thresholds. At the score `even`, a label is a toss-up."""
    assert manifest.multi_label
    truth = memberships(scored.truth, manifest.labels)
    calibration, offsets = _fit_sigmoids(manifest, scored, truth, even)
    rule = manifest.multi_label.model_copy(update={"offsets": tuple(offsets.tolist())})
    manifest = manifest.model_copy(update={"calibration": calibration, "multi_label": rule})
    thresholds = _thresholds(output_of(manifest).probabilities(scored.scores), truth)
    rule = rule.model_copy(update={"thresholds": tuple(thresholds.tolist())})
    return {"calibration": calibration, "multi_label": rule}


def _fit_sigmoids(
    manifest: Manifest, scored: HeldOut, truth: NDArray[np.bool_], even: float
) -> tuple[Calibration, NDArray[Any]]:
    """Fit the most probable weights of the two kinds of score, and offsets of the labels."""
    scores, usual = scored.scores, manifest.calibration
    rows = slice(None, None, 1 + truth.size // MAX_SCORES)
    votes = np.zeros_like(scores.network) if scores.votes is None else scores.votes
    parts = np.stack([scores.network[rows] - even, votes[rows]], -1).astype(float)
    truth, labels = truth[rows], truth.shape[1]  # parts: [rows, labels, 2]
    prior = np.r_[np.log([usual.network, usual.ngrams]), np.zeros(1 + labels)]
    deviations = np.r_[[_WEIGHT_DEVIATION] * 2, _SHARED_DEVIATION, [_OWN_DEVIATION] * labels]

    def cost(values: NDArray[Any]) -> tuple[float, NDArray[Any]]:
        weights, strays = np.exp(values[:2]), (values - prior) / deviations
        logits = parts @ weights + values[2] + values[3:]
        errors = expit(logits) - truth
        slopes = np.r_[weights * np.einsum("rl,rlp->p", errors, parts), errors.sum(), errors.sum(0)]
        negative_log_likelihood = np.logaddexp(0, logits).sum() - logits[truth].sum()
        return float(negative_log_likelihood + strays @ strays / 2), slopes + strays / deviations

    bounds = log_bounds(prior[:2]) + [(None, None)] * (1 + labels)
    values = minimize(cost, prior, jac=True, bounds=bounds).x
    network, ngrams = np.exp(values[:2]).tolist()
    return Calibration(network=network, ngrams=ngrams), values[2] + values[3:] - network * even


def _thresholds(probabilities: NDArray[Any], truth: NDArray[np.bool_]) -> NDArray[Any]:
    """Choose thresholds. For calibrated probabilities, F1 is highest at half that highest F1.

    This is far steadier than the best cut of a few dev examples. Micro F1 wants the same threshold
    for all labels and macro F1 each label's own, so a label's is the mean of the two.
    """
    overall, counts = _best_f1(probabilities.ravel(), truth.ravel()), truth.sum(0)
    own = np.array(list(map(_best_f1, probabilities.T, truth.T)))
    say = counts / (counts + _PRIOR_EXAMPLES)
    own = say * own + (1 - say) * overall
    thresholds: NDArray[Any] = np.maximum((own + overall) / 4, _LOWEST_THRESHOLD)
    return thresholds


def _best_f1(probabilities: NDArray[Any], truth: NDArray[np.bool_]) -> float:
    right = truth[np.argsort(-probabilities, kind="stable")].cumsum()
    return float((2 * right / (np.arange(1, len(right) + 1) + right[-1])).max())
