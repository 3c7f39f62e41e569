"""Scores of predictions against true labels."""

import math
from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from heapq import nlargest
from itertools import chain
from statistics import fmean, stdev
from typing import Any

import numpy as np
from numpy.typing import NDArray

from capstext.text.limits import MAX_LABELS
from capstext.text.spans import spans_of

_Confidences = NDArray[np.floating]
_Counts = Counter[Any]  # by label

CALIBRATION_BINS = 15
_USUAL_MIN_CONFIDENCES = 0.5, 0.7, 0.8, 0.9, 0.95, 0.99


@dataclass(frozen=True)
class LabelScores:
    precision: float
    recall: float
    f1: float
    count: int

    @classmethod
    def of(cls, right: int, predicted: int, true: int) -> "LabelScores":
        f1 = 2 * right / max(true + predicted, 1)
        return cls(right / max(predicted, 1), right / max(true, 1), f1, true)


@dataclass(frozen=True)
class Coverage:
    """The share of inputs that are answered at a least confidence, and the accuracy on those."""

    min_confidence: float
    coverage: float
    accuracy: float | None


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
    coverage: list[Coverage]
    unseen_count: int | None = None  # taggers: words that the training data does not hold
    unseen_accuracy: float | None = None
    shuffled_accuracy: float | None = None  # with each text's words in random order
    micro_f1: float | None = None  # for multi-label data, where `accuracy` is of whole sets
    span_precision: float | None = None  # for tags that mark spans, which must match exactly
    span_recall: float | None = None
    span_f1: float | None = None
    per_span_label: dict[str, LabelScores] | None = None
    per_column: dict[str, float] | None = None  # for joint tags, each column's accuracy
    known_accuracy: float | None = None  # taggers: on the words that the training data holds
    per_column_known: dict[str, float] | None = None
    per_column_unseen: dict[str, float] | None = None
    raw: dict[str, float] | None = None  # from raw text, the F1 of tokens, sentences and so on

    def to_dict(self) -> dict[str, Any]:
        return asdict(self)


def headline(result: Any) -> list[list[str]]:
    """Name and format the main scores of an `Evaluation`, or of a saved model's validation."""
    scores = {
        "Accuracy" if result.micro_f1 is None else "Accuracy of whole sets": result.accuracy,
        "Micro F1": result.micro_f1,
        "Span F1": result.span_f1,
        **{f"Accuracy of {name}": each for name, each in (result.per_column or {}).items()},
        "Accuracy on unseen words": result.unseen_accuracy,
        "Accuracy, words shuffled": getattr(result, "shuffled_accuracy", None),
        "Macro F1": result.macro_f1,
    }
    return [
        *([name, f"{score:.1%}"] for name, score in scores.items() if score is not None),
        ["Calibration error", f"{result.calibration_error:.3f}"],
        ["Majority baseline", f"{result.majority_baseline:.1%}"],
    ]


def commonest_confusions(result: Evaluation, most: int) -> list[tuple[str | int, str | int, int]]:
    """List the commonest errors as the true label, the predicted one, and how often."""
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
    confidences: _Confidences,
    *,
    majority: str | int,
    unseen: NDArray[np.bool_] | None = None,
    min_confidence: float | None = None,
) -> Evaluation:
    """Compare two label sequences. Macro F1 covers every label that occurs in either."""
    pairs = Counter(zip(truth, predicted, strict=True))
    true_counts, predicted_counts = Counter(truth), Counter(predicted)
    right = Counter({label: pairs[label, label] for label in true_counts})
    per_label = _per_label(right, predicted_counts, true_counts)
    correct = np.array([a == b for a, b in zip(truth, predicted, strict=True)], bool)
    tabled = per_label if len(per_label) <= 2 * MAX_LABELS else {}  # the matrix is their square
    return Evaluation(
        count=len(truth),
        accuracy=float(correct.mean()),
        macro_f1=fmean(scores.f1 for scores in per_label.values()),
        per_label=per_label,
        confusion={true: {guess: pairs[true, guess] for guess in tabled} for true in tabled},
        calibration_error=calibration_error(confidences, correct),
        majority_baseline=true_counts[majority] / len(truth),
        coverage=coverage(confidences, correct, min_confidence, confidences),
        unseen_count=None if unseen is None else int(unseen.sum()),
        unseen_accuracy=None if unseen is None else _accuracy(correct[unseen]),
        known_accuracy=None if unseen is None else _accuracy(correct[~unseen]),
    )


def score_sets(
    truth: Sequence[Collection[str | int]],
    predicted: Sequence[Mapping[str | int, float]],
    *,
    majority: str | int,
    min_confidence: float | None = None,
) -> Evaluation:
    """Score multi-label data. Each prediction maps its labels to their probabilities."""
    pairs = list(zip(truth, predicted, strict=True))
    right = Counter(label for true, given in pairs for label in given if label in true)
    given_counts, true_counts = (Counter(chain.from_iterable(side)) for side in (predicted, truth))
    per_label = _per_label(right, given_counts, true_counts)
    confidences = np.array([each for given in predicted for each in given.values()])
    correct = np.array([label in true for true, given in pairs for label in given], bool)
    surest = np.array([max(given.values(), default=-1) for given in predicted])
    return Evaluation(
        count=len(truth),
        accuracy=fmean(set(true) == set(given) for true, given in pairs),
        micro_f1=LabelScores.of(right.total(), given_counts.total(), true_counts.total()).f1,
        macro_f1=fmean([scores.f1 for scores in per_label.values()] or [0]),
        per_label=per_label,
        confusion={},
        calibration_error=calibration_error(confidences, correct),
        majority_baseline=fmean(set(true) == {majority} for true in truth),
        coverage=coverage(confidences, correct, min_confidence, surest),
    )


def _per_label(right: _Counts, given: _Counts, true: _Counts) -> dict[Any, LabelScores]:
    labels = sorted(true | given, key=label_order)
    return {label: LabelScores.of(right[label], given[label], true[label]) for label in labels}


def _accuracy(correct: NDArray[np.bool_]) -> float | None:
    return float(correct.mean()) if len(correct) else None


def coverage(
    confidences: _Confidences, correct: NDArray[np.bool_], asked: float | None, surest: _Confidences
) -> list[Coverage]:
    """Tabulate accuracy by threshold. `surest` holds each input's highest confidence."""
    rows = []
    for least in sorted({*_USUAL_MIN_CONFIDENCES, asked or _USUAL_MIN_CONFIDENCES[0]}):
        accuracy = _accuracy(correct[confidences >= least])
        rows.append(Coverage(least, float((surest >= least).mean()), accuracy))
    return rows


def with_span_scores(
    result: Evaluation, truth: Iterable[Sequence[str]], predicted: Iterable[Sequence[str]]
) -> Evaluation:
    """Add scores over whole spans. Both sides hold a list of tags for each sentence."""
    true, found = (
        {(number, span) for number, tags in enumerate(sentences) for span in spans_of(tags)}
        for sentences in (truth, predicted)
    )
    counts = [Counter(span.label for _, span in spans) for spans in (true & found, found, true)]
    overall = LabelScores.of(*(count.total() for count in counts))
    return replace(
        result,
        span_precision=overall.precision,
        span_recall=overall.recall,
        span_f1=overall.f1,
        per_span_label=dict(sorted(_per_label(*counts).items())),
    )


def with_column_scores(
    result: Evaluation, right: Mapping[str, _Confidences], unseen: NDArray[np.bool_] | None
) -> Evaluation:
    """Add each column's accuracy, given 1 or 0 for each word, or NaN for one that is not scored."""

    def accuracies(rows: Any) -> dict[str, float]:
        scored = {name: own[rows][~np.isnan(own[rows])] for name, own in right.items()}
        return {name: float(own.mean(dtype=float)) for name, own in scored.items() if len(own)}

    if unseen is None:
        return replace(result, per_column=accuracies(...))
    known, others = accuracies(~unseen), accuracies(unseen)
    return replace(
        result, per_column=accuracies(...), per_column_known=known, per_column_unseen=others
    )


def label_order(label: str | int) -> tuple[bool, int, str]:
    """Return a sort key that puts numbers first, in numeric order, and then text."""
    is_number = not isinstance(label, str) or (label.isdecimal() and len(label) < 19)
    return not is_number, int(label) if is_number else 0, str(label)


def confidence_bins(confidences: _Confidences) -> NDArray[np.intp]:
    return np.minimum((confidences * CALIBRATION_BINS).astype(np.intp), CALIBRATION_BINS - 1)


def calibration_error(confidences: _Confidences, correct: NDArray[np.bool_]) -> float:
    """Average the gap between confidence and accuracy over equal-width confidence bins."""
    gaps = np.bincount(confidence_bins(confidences), confidences.astype(np.float64) - correct)
    return float(np.abs(gaps).sum() / max(len(correct), 1))


def fold_interval(accuracies: Sequence[float], count: int, t: float) -> tuple[float, float]:
    """Return an interval for the mean accuracy of folds that hold `count` examples in all.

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
