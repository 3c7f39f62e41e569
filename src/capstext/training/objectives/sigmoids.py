"""Learn any number of labels for each text. This is all of multi-label training."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize
from scipy.special import expit
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits

from capstext.data.corpus import Corpus
from capstext.data.labels import Answer
from capstext.nn.functional import margin_loss
from capstext.nn.paper.layers import LENGTH_SCALE
from capstext.outputs import output_of
from capstext.outputs.scores import HeldOut, Scores
from capstext.storage.manifest import Calibration, Manifest
from capstext.text.bags import Floats
from capstext.text.sequences import Doubles
from capstext.training.objectives.calibration import MAX_SCORES, WEIGHT_DEVIATION, log_bounds
from capstext.training.objectives.objective import LogitLoss, Objective
from capstext.training.objectives.targets import Targets, memberships, number_answers

# How far the offset that all labels share, and each label's own, are expected to stray from zero.
_SHARED_DEVIATION = 1.0
_OWN_DEVIATION = 0.3
_PRIOR_EXAMPLES = 20  # a label with this many held-out examples has half the say in its threshold
_LOWEST_THRESHOLD = 0.1


class Sigmoids(Objective):
    """Each label is a question of its own."""

    def targets(self, corpus: Corpus) -> Targets:
        answers = corpus.row_answers()
        distinct = list(dict.fromkeys(answers))
        table = memberships(distinct, self.manifest.labels).astype(np.float32)
        return Targets(number_answers(answers, distinct), table)

    def summed_loss(self, scores: Tensor, targets: Tensor) -> Tensor:
        if self.head.uses_margin_loss:
            return margin_loss(scores / LENGTH_SCALE, targets) * len(targets)
        smoothing = self.manifest.config.label_smoothing
        smoothed = targets * (1 - smoothing) + smoothing / scores.shape[1]
        logits = scores - self.head.even_score
        return binary_cross_entropy_with_logits(logits, smoothed, reduction="sum")

    def count_right(self, scores: Tensor, targets: Tensor) -> int:
        is_given = scores > self.head.even_score
        return int((is_given == targets.bool()).all(1).sum())

    def harden(self, targets: Tensor) -> Tensor:
        return targets.round()

    def soften(self, probabilities: Floats, temperature: float) -> Floats:
        return probabilities

    def with_usual_calibration(self) -> Manifest:
        config = self.manifest.config
        if self.manifest.has_row_votes:
            usual = Calibration(network=0.4, ngrams=2.0)
        elif config.linear_votes:
            usual = Calibration(network=0.7, ngrams=15.0)
        elif config.ngram_votes:
            usual = Calibration(network=0.7)
        else:
            usual = Calibration(network=1.0)
        offsets = np.full(len(self.manifest.labels), -usual.network * self.head.even_score)
        return _with_label_values(self.manifest.changed(calibration=usual), offsets=offsets)

    def calibrated(self, held_out: HeldOut) -> Manifest:
        truth = memberships(held_out.truth, self.manifest.labels)
        calibration, offsets = _fit_sigmoids(
            held_out.scores, truth, self.manifest.calibration, self.head.even_score
        )
        manifest = self.manifest.changed(calibration=calibration)
        return Sigmoids(_with_label_values(manifest, offsets=offsets)).with_decision_rule(held_out)

    def loss_of_logits(self, truth: Sequence[Answer | None]) -> LogitLoss:
        has_label = memberships(truth, self.manifest.labels)

        def loss(logits: Doubles) -> tuple[float, Doubles]:
            total = np.logaddexp(0, logits).sum() - logits[has_label].sum()
            return float(total), expit(logits) - has_label

        return loss

    def with_decision_rule(self, held_out: HeldOut) -> Manifest:
        truth = memberships(held_out.truth, self.manifest.labels)
        probabilities = output_of(self.manifest).probabilities(held_out.scores)
        return _with_label_values(self.manifest, thresholds=_thresholds(probabilities, truth))


def _with_label_values(manifest: Manifest, **arrays: Doubles) -> Manifest:
    """Replace the labels' offsets or thresholds."""
    assert manifest.multi_label
    entries = {name: tuple(values.tolist()) for name, values in arrays.items()}
    return manifest.changed(multi_label=manifest.multi_label.model_copy(update=entries))


def _fit_sigmoids(
    scores: Scores, truth: NDArray[np.bool_], usual: Calibration, even_score: float
) -> tuple[Calibration, Doubles]:
    """Fit the most probable weights of the two kinds of score, and offsets of the labels."""
    rows = slice(None, None, 1 + truth.size // MAX_SCORES)
    votes = np.zeros_like(scores.network) if scores.votes is None else scores.votes
    parts = np.stack([scores.network[rows] - even_score, votes[rows]], -1)
    parts = parts.astype(float)  # [rows, labels, 2]
    truth = truth[rows]
    labels = truth.shape[1]

    # The fitted values are the two weights' logarithms, a shared offset, and each label's own.
    prior = np.r_[np.log([usual.network, usual.ngrams]), np.zeros(1 + labels)]
    deviations = np.r_[[WEIGHT_DEVIATION] * 2, _SHARED_DEVIATION, [_OWN_DEVIATION] * labels]

    def cost_and_gradient(values: Doubles) -> tuple[float, Doubles]:
        weights = np.exp(values[:2])
        logits = parts @ weights + values[2] + values[3:]
        negative_log_likelihood = np.logaddexp(0, logits).sum() - logits[truth].sum()
        errors = expit(logits) - truth
        weight_slopes = weights * np.einsum("rl,rlp->p", errors, parts)
        slopes = np.r_[weight_slopes, errors.sum(), errors.sum(0)]
        strays = (values - prior) / deviations
        return float(negative_log_likelihood + strays @ strays / 2), slopes + strays / deviations

    unbounded = [(None, None)] * (1 + labels)
    bounds = [*log_bounds(prior[:2]), *unbounded]
    values = minimize(cost_and_gradient, prior, jac=True, bounds=bounds).x
    network, ngrams = np.exp(values[:2]).tolist()
    offsets = values[2] + values[3:] - network * even_score
    return Calibration(network=network, ngrams=ngrams), offsets


def _thresholds(probabilities: Floats, truth: NDArray[np.bool_]) -> Doubles:
    """Choose thresholds. For calibrated probabilities, F1 is highest at half that highest F1.

    This is far steadier than the best cut of a few dev examples. Micro F1 wants the same threshold
    for all labels and macro F1 each label's own, so a label's is the mean of the two.
    """
    overall_f1 = _best_f1(probabilities.ravel(), truth.ravel())
    label_f1s = np.array(list(map(_best_f1, probabilities.T, truth.T)))
    counts = truth.sum(0)
    trust = counts / (counts + _PRIOR_EXAMPLES)
    label_f1s = trust * label_f1s + (1 - trust) * overall_f1
    thresholds: Doubles = np.maximum((label_f1s + overall_f1) / 4, _LOWEST_THRESHOLD)
    return thresholds


def _best_f1(probabilities: Floats, truth: NDArray[np.bool_]) -> float:
    """Return the F1 of the best cut, from two arrays of [rows]."""
    right = truth[np.argsort(-probabilities, kind="stable")].cumsum()
    predicted = np.arange(1, len(right) + 1)
    return float((2 * right / (predicted + right[-1])).max())
