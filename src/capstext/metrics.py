"""Scores of predictions against true labels."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from heapq import nlargest
from statistics import fmean, stdev
from typing import Any

import numpy as np
from numpy.typing import NDArray

CALIBRATION_BINS = 15


@dataclass(frozen=True)
class LabelScores:
    precision: float
    recall: float
    f1: float
    count: int


@dataclass(frozen=True, kw_only=True)
class Evaluation:
    """Scores over `count` texts or tagged words. Shares run from 0 to 1."""

    count: int
    accuracy: float
    macro_f1: float
    per_label: dict[str | int, LabelScores]
    confusion: dict[str | int, dict[str | int, int]]  # true label -> predicted label -> count
    calibration_error: float
    majority_baseline: float  # the accuracy of always answering the commonest training label
    unseen_count: int | None = None  # taggers: words that the training data does not hold
    unseen_accuracy: float | None = None
    shuffled_accuracy: float | None = None  # with each text's words in random order

    def to_dict(self) -> dict[str, Any]:
        return asdict(self)


def commonest_confusions(result: Evaluation, most: int) -> list[tuple[str | int, str | int, int]]:
    """The true label, the predicted one, and how often."""
    errors = (
        (true, guess, count)
        for true, row in result.confusion.items()
        for guess, count in row.items()
        if count and guess != true
    )
    return nlargest(most, errors, key=lambda error: error[2])


def score(
    truth: Sequence[str | int],
    predicted: Sequence[str | int],
    confidences: NDArray[np.floating],
    *,
    majority: str | int,
    unseen: NDArray[np.bool_] | None = None,
) -> Evaluation:
    """Compare two label sequences. Macro F1 covers every label that occurs in either."""
    pairs = Counter(zip(truth, predicted, strict=True))
    true_counts, predicted_counts = Counter(truth), Counter(predicted)
    labels = sorted(true_counts | predicted_counts, key=label_order)
    per_label = {
        label: LabelScores(
            precision=pairs[label, label] / max(predicted_counts[label], 1),
            recall=pairs[label, label] / max(true_counts[label], 1),
            f1=2 * pairs[label, label] / (true_counts[label] + predicted_counts[label]),
            count=true_counts[label],
        )
        for label in labels
    }
    correct = np.array([a == b for a, b in zip(truth, predicted, strict=True)])
    return Evaluation(
        count=len(truth),
        accuracy=float(correct.mean()),
        macro_f1=fmean(scores.f1 for scores in per_label.values()),
        per_label=per_label,
        confusion={true: {guess: pairs[true, guess] for guess in labels} for true in labels},
        calibration_error=calibration_error(confidences, correct),
        majority_baseline=true_counts[majority] / len(truth),
        unseen_count=None if unseen is None else int(unseen.sum()),
        unseen_accuracy=float(correct[unseen].mean())
        if unseen is not None and unseen.any()
        else None,
    )


def label_order(label: str | int) -> tuple[bool, str | int]:
    """A sort key that puts numbers first, in numeric order, and then text."""
    return isinstance(label, str), label


def confidence_bins(confidences: NDArray[np.floating]) -> NDArray[np.intp]:
    return np.minimum((confidences * CALIBRATION_BINS).astype(np.intp), CALIBRATION_BINS - 1)


def calibration_error(confidences: NDArray[np.floating], correct: NDArray[np.bool_]) -> float:
    """The gap between confidence and accuracy, averaged over equal-width confidence bins."""
    gaps = np.bincount(
        confidence_bins(confidences), weights=confidences.astype(np.float64) - correct
    )
    return float(np.abs(gaps).sum() / len(correct))


def fold_interval(accuracies: Sequence[float], count: int, t: float) -> tuple[float, float]:
    """An interval for the mean accuracy of folds that hold `count` examples in all.

    `t` is Student's 97.5% quantile for the folds. Folds that happen to agree would make his
    interval too narrow, so it is widened to Wilson's interval where that reaches further.
    """
    mean = fmean(accuracies)
    spread = t * stdev(accuracies) / math.sqrt(len(accuracies))
    z = 1.96
    shrink = 1 + z * z / count
    centre = (mean + z * z / (2 * count)) / shrink
    wilson = z * math.sqrt(mean * (1 - mean) / count + (z / (2 * count)) ** 2) / shrink
    low, high = min(mean - spread, centre - wilson), max(mean + spread, centre + wilson)
    return max(low, 0.0), min(high, 1.0)
