"""One model's tables: its labels, their confusions, and what a threshold would do."""

from collections import Counter
from collections.abc import Collection, Sequence
from heapq import nlargest
from typing import NamedTuple

import numpy as np

from capstext.data.labels import Label, members
from capstext.metrics import LabelScores
from capstext.report.cases import Case
from capstext.report.subject import Subject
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


def label_rows(subject: Subject, errors: Sequence[Case]) -> list[LabelRow]:
    """List the labels. Of very many, those with the most rows are kept."""
    scores = subject.scores.per_label
    kept = set(nlargest(MAX_LABEL_ROWS, scores, key=lambda label: scores[label].count))
    groups = {label: label for label in scores if label in kept}
    return _rows(subject, errors, groups, {label: scores[label] for label in groups})


def span_rows(subject: Subject, errors: Sequence[Case]) -> list[LabelRow]:
    if not (scores := subject.scores.per_span_label):
        return []
    tags = subject.scores.per_label
    groups: dict[Label, Label] = {tag: span.label for tag in tags for span in spans_of([str(tag)])}
    return _rows(subject, errors, groups, dict(scores.items()))


def _rows(
    subject: Subject,
    errors: Sequence[Case],
    groups: dict[Label, Label],
    scores: dict[Label, LabelScores],
) -> list[LabelRow]:
    """Make a row for each entry of `scores`. `groups` names the row that a label belongs to."""

    def involved(missed: Collection[Label], extra: Collection[Label]) -> set[Label]:
        return {groups[label] for label in (*missed, *extra) if label in groups}

    counts = Counter(name for faults in subject.errors.values() for name in involved(*faults))
    listed = {name for case in errors for name in involved(*case.faults)}
    labels: dict[Label, list[Label]] = {name: [] for name in scores}
    for label, name in groups.items():
        labels[name].append(label)
    return [
        LabelRow(name, each, tuple(labels[name]), counts[name], name in listed)
        for name, each in scores.items()
    ]


def confusions(subject: Subject, errors: Sequence[Case]) -> Confusions:
    """Count the pairs of labels. The matrix keeps the labels that are in most errors."""
    if subject.sets:
        return Confusions([], Counter(), [])
    counts = Counter(zip(subject.truth, subject.guesses, strict=True))
    involved = Counter(
        label for missed, extra in subject.errors.values() for label in missed + extra
    )
    labels = subject.scores.per_label
    kept = set(nlargest(_MAX_MATRIX_LABELS, labels, key=involved.__getitem__))
    pairs = dict.fromkeys((members(case.truth)[0], members(case.guess)[0]) for case in errors)
    listed = sorted(pairs, key=counts.__getitem__, reverse=True)
    return Confusions([label for label in labels if label in kept], counts, listed)


def thresholds(subject: Subject) -> list[Threshold]:
    """Say what each `--min-confidence` would do, as `evaluate` does for a few."""
    confidences, right = subject.claims()
    surest = np.array([max(given.values(), default=-1) for given in subject.sets] or confidences)
    rows = []
    for least in _THRESHOLDS:
        kept = right[confidences >= least]
        accuracy = float(kept.mean()) if len(kept) else None
        rows.append(Threshold(least, float((surest >= least).mean()), accuracy, int((~kept).sum())))
    return rows
