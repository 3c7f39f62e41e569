"""Scores of predictions against true labels."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from statistics import fmean
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from capstext.number_metrics import NumberScores
from capstext.text.limits import MAX_LABELS
from capstext.text.spans import Span, spans_of

_Confidences = NDArray[np.floating]
_Label = TypeVar("_Label", bound=str | int)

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
        return cls(
            precision=right / max(predicted, 1),
            recall=right / max(true, 1),
            f1=2 * right / max(true + predicted, 1),
            count=true,
        )


@dataclass(frozen=True)
class Coverage:
    """The share of inputs that are answered at `min_confidence`, and the accuracy on those."""

    min_confidence: float
    coverage: float
    accuracy: float | None


@dataclass(frozen=True, kw_only=True)
class Evaluation:
    """Scores on labelled data. Shares run from 0 to 1, and a score that does not apply is None.

    Attributes:
        count: How many texts or tagged words were scored.
        accuracy: The share that is right. A text with several labels needs all of them right.
        macro_f1: The mean F1 of the labels that are true or predicted at least once.
        per_label: Each label's `precision`, `recall`, `f1` and `count`.
        confusion: The count for each true label, and within it for each predicted label.
        calibration_error: The mean gap between confidence and accuracy.
        majority_baseline: The accuracy of always answering the commonest training label.
        coverage: At each `min_confidence`, the `coverage` and the `accuracy` of the answers.
        unseen_count: For a tagger, how many of the words the training data does not hold.
        unseen_accuracy: The accuracy on those.
        known_accuracy: The accuracy on the other words.
        shuffled_accuracy: The accuracy with each text's words in random order, if asked for.
        micro_f1: For texts with several labels, the F1 over all their labels.
        span_precision: For tags that mark spans, the share of found spans that match exactly.
        span_recall: The share of true spans that are found.
        span_f1: The harmonic mean of those two.
        per_span_label: The same scores for each kind of span.
        per_column: For a tagger of several columns, each column's accuracy.
        per_column_known: The same, on words that the training data holds.
        per_column_unseen: The same, on the other words.
        uas: For a parser, the share of words with the right head.
        las: The share with the right head and relation, whatever its subtype.
        per_relation: Each relation's scores, which count an arc if its head is right too.
        arc_calibration_error: The mean gap between the arcs' confidence and their accuracy.
        raw: From a treebank's raw text, the F1 of tokens, sentences and so on, if asked for.
        number: The scores of a model of numbers, which `to_dict` gives in place of all but `count`.

    Examples:
        >>> import capstext
        >>> model = capstext.load("messages")
        >>> scores = model.evaluate(["I forgot my password"], ["account"])
        >>> scores.per_label["account"].recall
        1.0
        >>> scores.to_dict()["count"]
        1
    """

    count: int
    accuracy: float
    macro_f1: float
    per_label: dict[str | int, LabelScores]
    confusion: dict[str | int, dict[str | int, int]]
    calibration_error: float
    majority_baseline: float
    coverage: list[Coverage]
    unseen_count: int | None = None
    unseen_accuracy: float | None = None
    shuffled_accuracy: float | None = None
    micro_f1: float | None = None
    span_precision: float | None = None
    span_recall: float | None = None
    span_f1: float | None = None
    per_span_label: dict[str, LabelScores] | None = None
    per_column: dict[str, float] | None = None
    known_accuracy: float | None = None
    per_column_known: dict[str, float] | None = None
    per_column_unseen: dict[str, float] | None = None
    raw: dict[str, float] | None = None
    uas: float | None = None
    las: float | None = None
    per_relation: dict[str, LabelScores] | None = None
    arc_calibration_error: float | None = None
    number: NumberScores | None = None  # a model of numbers has these in place of all the others

    @classmethod
    def of_numbers(cls, count: int, scores: NumberScores) -> "Evaluation":
        return cls(
            count=count,
            accuracy=0.0,
            macro_f1=0.0,
            per_label={},
            confusion={},
            calibration_error=0.0,
            majority_baseline=0.0,
            coverage=[],
            number=scores,
        )

    def to_dict(self) -> dict[str, Any]:
        if self.number:
            return {"count": self.count, **asdict(self.number)}
        return {name: value for name, value in asdict(self).items() if name != "number"}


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
    per_label = scores_per_label(right, predicted_counts, true_counts)
    correct = np.array([true == guess for true, guess in zip(truth, predicted, strict=True)], bool)
    confusion = {}
    if len(per_label) <= 2 * MAX_LABELS:  # it grows with their square
        confusion = {true: {guess: pairs[true, guess] for guess in per_label} for true in per_label}
    return Evaluation(
        count=len(truth),
        accuracy=float(correct.mean()),
        macro_f1=fmean(scores.f1 for scores in per_label.values()),
        per_label=per_label,
        confusion=confusion,
        calibration_error=calibration_error(confidences, correct),
        majority_baseline=true_counts[majority] / len(truth),
        coverage=coverage(confidences, correct, min_confidence, confidences),
        unseen_count=None if unseen is None else int(unseen.sum()),
        unseen_accuracy=None if unseen is None else _accuracy(correct[unseen]),
        known_accuracy=None if unseen is None else _accuracy(correct[~unseen]),
    )


def scores_per_label(
    right: Counter[_Label], predicted: Counter[_Label], true: Counter[_Label]
) -> dict[_Label, LabelScores]:
    """Score each label, from how often it was rightly predicted, predicted, and true."""
    labels = sorted(true | predicted, key=label_order)
    return {label: LabelScores.of(right[label], predicted[label], true[label]) for label in labels}


def _accuracy(correct: NDArray[np.bool_]) -> float | None:
    return float(correct.mean()) if len(correct) else None


def coverage(
    confidences: _Confidences, correct: NDArray[np.bool_], asked: float | None, surest: _Confidences
) -> list[Coverage]:
    """Tabulate accuracy at the usual thresholds, and at any that the user `asked` for.

    `surest` holds each input's highest confidence.
    """
    thresholds = set(_USUAL_MIN_CONFIDENCES)
    if asked:
        thresholds.add(asked)
    rows = []
    for threshold in sorted(thresholds):
        answered = float((surest >= threshold).mean())
        rows.append(Coverage(threshold, answered, _accuracy(correct[confidences >= threshold])))
    return rows


def with_span_scores(
    result: Evaluation, truth: Iterable[Sequence[str]], predicted: Iterable[Sequence[str]]
) -> Evaluation:
    """Add scores over whole spans. Both sides hold a list of tags for each sentence."""
    true_spans = _numbered_spans(truth)
    predicted_spans = _numbered_spans(predicted)
    right_spans = true_spans & predicted_spans
    overall = LabelScores.of(len(right_spans), len(predicted_spans), len(true_spans))
    per_label = scores_per_label(
        right=Counter(span.label for _, span in right_spans),
        predicted=Counter(span.label for _, span in predicted_spans),
        true=Counter(span.label for _, span in true_spans),
    )
    return replace(
        result,
        span_precision=overall.precision,
        span_recall=overall.recall,
        span_f1=overall.f1,
        per_span_label=dict(sorted(per_label.items())),
    )


def _numbered_spans(sentences: Iterable[Sequence[str]]) -> set[tuple[int, Span]]:
    return {(number, span) for number, tags in enumerate(sentences) for span in spans_of(tags)}


def with_column_scores(
    result: Evaluation, right: Mapping[str, _Confidences], unseen: NDArray[np.bool_] | None
) -> Evaluation:
    """Add each column's accuracy, given 1 or 0 for each word, or NaN for one that is not scored."""
    if not right:
        return result
    result = replace(result, per_column=_column_accuracies(right, slice(None)))
    if unseen is None:
        return result
    return replace(
        result,
        per_column_known=_column_accuracies(right, ~unseen),
        per_column_unseen=_column_accuracies(right, unseen),
    )


def _column_accuracies(
    right: Mapping[str, _Confidences], rows: slice | NDArray[np.bool_]
) -> dict[str, float]:
    accuracies = {}
    for name, column in right.items():
        marks = column[rows]
        scored = marks[~np.isnan(marks)]
        if len(scored):
            accuracies[name] = float(scored.mean(dtype=float))
    return accuracies


def label_order(label: str | int) -> tuple[int, int, str]:
    """Return a sort key that puts numbers first, in numeric order, and then text."""
    if not isinstance(label, str) or (label.isdecimal() and len(label) < 19):
        return 0, int(label), str(label)
    return 1, 0, label


def confidence_bins(confidences: _Confidences) -> NDArray[np.intp]:
    return np.minimum((confidences * CALIBRATION_BINS).astype(np.intp), CALIBRATION_BINS - 1)


def calibration_error(confidences: _Confidences, correct: NDArray[np.bool_]) -> float:
    """Average the gap between confidence and accuracy over equal-width confidence bins."""
    gaps = np.bincount(confidence_bins(confidences), confidences.astype(np.float64) - correct)
    return float(np.abs(gaps).sum() / max(len(correct), 1))
