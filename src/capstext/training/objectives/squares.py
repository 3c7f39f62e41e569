"""Learn a number for each row, by least squares."""

import math
from collections.abc import Sequence

import numpy as np
from scipy.special import stdtrit
from torch import Tensor

from capstext.data.corpus import Corpus
from capstext.data.labels import Answer
from capstext.outputs import output_of
from capstext.outputs.number import INTERVAL, deviations_in
from capstext.outputs.scores import HeldOut
from capstext.storage.manifest import Calibration, Manifest
from capstext.text.bags import Floats
from capstext.text.number_scale import Doubles, in_deviations
from capstext.training.objectives.calibration import deviation_of_weights, most_probable_weights
from capstext.training.objectives.objective import LogitLoss, Objective
from capstext.training.objectives.targets import Targets

_USUAL = Calibration(network=0.2, ngrams=0.85)
_SIDES = np.array([-0.5, 0.5])  # of `low` and `high`, whose difference is the number
_FARTHEST = 6.0  # deviations; a mistyped number is not to be all that is learned
_LEAST_SQUARE = 1e-6
_ROWS_OF_A_PART = 150  # of the scale, which has bounds of its own
_MAX_PARTS = 5


class Squares(Objective):
    def targets(self, corpus: Corpus) -> Targets:
        deviations = self._deviations(corpus.row_answers()).clip(-_FARTHEST, _FARTHEST)
        return Targets.of_probabilities(np.outer(deviations, _SIDES).astype(np.float32))

    def vote_targets(self, corpus: Corpus) -> Floats:
        table = self.targets(corpus).table
        assert table is not None
        return table

    def summed_loss(self, scores: Tensor, targets: Tensor) -> Tensor:
        return (scores.diff() - targets.diff()).square().sum()

    def count_right(self, scores: Tensor, targets: Tensor) -> int:
        """Count the rows that are on the right side of the mean."""
        return int((scores.argmax(1) == self.harden(targets)).sum())

    def harden(self, targets: Tensor) -> Tensor:
        return targets.argmax(1) if targets.ndim > 1 else targets

    def soften(self, probabilities: Floats, temperature: float) -> Floats:
        raise AssertionError("numbers are not taught")

    def with_usual_calibration(self) -> Manifest:
        return self.manifest.changed(calibration=_USUAL)

    def calibrated(self, held_out: HeldOut) -> Manifest:
        network, votes, _ = held_out.scores
        assert votes is not None
        parts = np.stack([network, votes], -1).astype(float)  # [rows, 2, parts]
        loss = self.loss_of_logits(held_out.truth)
        of_network, of_votes = most_probable_weights(
            lambda weights: loss(parts @ weights)[0],
            [_USUAL.network, _USUAL.ngrams],
            len(parts),
            deviation_of_weights(self.manifest),
        )
        calibration = Calibration(network=of_network, ngrams=of_votes)
        return Squares(self.manifest.changed(calibration=calibration)).with_decision_rule(held_out)

    def loss_of_logits(self, truth: Sequence[Answer | None]) -> LogitLoss:
        """Take the errors to be normal, with whichever variance suits them best."""
        wanted = self._deviations(truth).clip(-_FARTHEST, _FARTHEST)

        def loss(logits: Doubles) -> tuple[float, Doubles]:
            errors = deviations_in(logits) - wanted
            variance = float(np.square(errors).mean()) + _LEAST_SQUARE
            return len(errors) * math.log(variance) / 2, np.outer(errors / variance, 2 * _SIDES)

        return loss

    def with_decision_rule(self, held_out: HeldOut) -> Manifest:
        """Find the errors between which most of the held-out ones lie."""
        values = output_of(self.manifest).probabilities(held_out.scores)[:, 1]
        estimates = self._deviations(values.tolist())
        errors = self._deviations(held_out.truth) - estimates
        # Errors differ along the scale: near its ends, say, they can fall to one side only.
        count = min(max(len(errors) // _ROWS_OF_A_PART, 1), _MAX_PARTS)
        by_estimate = [
            (float(np.median(estimates[rows])), *_bounds_of(errors[rows]))
            for rows in np.array_split(estimates.argsort(kind="stable"), count)
        ]
        bounds = {"errors": _bounds_of(errors), "errors_by_estimate": tuple(by_estimate)}
        calibration = self.manifest.calibration.model_copy(update=bounds)
        return self.manifest.changed(calibration=calibration)

    def _deviations(self, numbers: Sequence[Answer | None]) -> Doubles:
        assert self.manifest.number
        return in_deviations(np.array(numbers, float), self.manifest.number)


def _bounds_of(errors: Doubles) -> tuple[float, float]:
    """Return the split conformal interval, or Student's where the errors are too few for it."""
    tail, count = (1 - INTERVAL) / 2, len(errors)
    if (count + 1) * tail < 2:
        size = math.sqrt(np.square(errors).mean() + 1 / (count + 1))
        reach = size * float(stdtrit(count, 1 - tail))
        return -reach, reach
    under, over = np.quantile(errors, [tail, 1 - tail], method="weibull")
    return min(float(under), 0.0), max(float(over), 0.0)
