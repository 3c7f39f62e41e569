"""One model's tables: its labels, their confusions, and what a threshold would do."""

from collections import Counter
from collections.abc import Collection, Sequence
from heapq import nlargest
from typing import NamedTuple

import numpy as np

from capstext.data.labels import Label, members
from capstext.metrics import LabelScores
from capstext.report.cases import Case
from capstext.report.scored_model import ScoredModel
from capstext.text.spans import spans_of

MAX_LABEL_ROWS = 2000
_MAX_MATRIX_LABELS = 100
_THRESHOLDS = 0, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 0.95, 0.99


class LabelRow(NamedTuple):
    name: Label
    scores: LabelScores
    labels: tuple[Label, ...]  # that it stands for: itself, or the tags of a kind of span
    errors: int  # rows in which one of those was missed, or wrongly given
    is_listed: bool  # whether the page has any of those rows


class Confusions(NamedTuple):
    labels: list[Label]  # of the matrix
    counts: Counter[tuple[Label, Label]]  # by true and predicted label
    listed: list[tuple[Label, Label]]  # the errors of which the page has a row, commonest first


class Threshold(NamedTuple):
    min_confidence: float
    coverage: float
    accuracy: float | None
    wrong: int


def label_rows(model: ScoredModel, errors: Sequence[Case]) -> list[LabelRow]:
    """List the labels. Of very many, those with the most rows are kept."""
    scores = model.scores.per_label
    kept = set(nlargest(MAX_LABEL_ROWS, scores, key=lambda label: scores[label].count))
    row_names = {label: label for label in scores if label in kept}
    return _label_rows(model, errors, row_names, {label: scores[label] for label in row_names})


def span_rows(model: ScoredModel, errors: Sequence[Case]) -> list[LabelRow]:
    scores = model.scores.per_span_label
    if not scores:
        return []
    tags = model.scores.per_label
    row_names: dict[Label, Label] = {
        tag: span.label for tag in tags for span in spans_of([str(tag)])
    }
    return _label_rows(model, errors, row_names, dict(scores.items()))


def _label_rows(
    model: ScoredModel,
    errors: Sequence[Case],
    row_names: dict[Label, Label],
    scores: dict[Label, LabelScores],
) -> list[LabelRow]:
    """Make a row for each entry of `scores`. `row_names` gives each label's row."""

    def involved(missed: Collection[Label], extra: Collection[Label]) -> set[Label]:
        return {row_names[label] for label in (*missed, *extra) if label in row_names}

    counts = Counter(name for faults in model.errors.values() for name in involved(*faults))
    listed = {name for case in errors for name in involved(*case.faults)}
    labels: dict[Label, list[Label]] = {name: [] for name in scores}
    for label, name in row_names.items():
        labels[name].append(label)
    return [
        LabelRow(name, each, tuple(labels[name]), counts[name], name in listed)
        for name, each in scores.items()
    ]


def confusions(model: ScoredModel, errors: Sequence[Case]) -> Confusions:
    """Count the pairs of labels. The matrix keeps the labels that are in most errors."""
    if model.label_sets:
        return Confusions([], Counter(), [])
    counts = Counter(
        (members(true)[0], members(guess)[0])
        for true, guess in zip(model.truth, model.guesses, strict=True)
    )
    involved = Counter(label for missed, extra in model.errors.values() for label in missed + extra)
    labels = model.scores.per_label
    kept = set(nlargest(_MAX_MATRIX_LABELS, labels, key=involved.__getitem__))
    pairs = dict.fromkeys((members(case.truth)[0], members(case.guess)[0]) for case in errors)
    listed = sorted(pairs, key=counts.__getitem__, reverse=True)
    return Confusions([label for label in labels if label in kept], counts, listed)


def thresholds(model: ScoredModel) -> list[Threshold]:
    """Say what each `--min-confidence` would do, as `evaluate` does for a few."""
    confidences, are_right = model.given_labels()
    if model.label_sets:  # a text is answered as long as its surest label is kept
        surest = np.array([max(given.values(), default=-1) for given in model.label_sets])
    else:
        surest = confidences
    rows = []
    for threshold in _THRESHOLDS:
        kept_are_right = are_right[confidences >= threshold]
        row = Threshold(
            min_confidence=threshold,
            coverage=float((surest >= threshold).mean()),
            accuracy=float(kept_are_right.mean()) if len(kept_are_right) else None,
            wrong=int((~kept_are_right).sum()),
        )
        rows.append(row)
    return rows
