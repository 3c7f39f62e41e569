"""The rows worth reading: errors, a few right answers, and the least confident."""

from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from typing import NamedTuple

import numpy as np

from capstext.data.labels import Answer, Label
from capstext.report.shading import Shaded, shaded_rows
from capstext.report.subject import Faults, LabelPair, Subject, in_turns

_SUREST_ERRORS, _ENOUGH_ERRORS, _MAX_KINDS = 100, 1000, 2000
_MAX_RIGHT, _RIGHT_PER_LABEL = 200, 10
_LEAST_CONFIDENT = 50


class Case(NamedTuple):
    place: str
    truth: Answer
    guess: Answer
    confidence: float
    text: Shaded

    @property
    def faults(self) -> Faults:
        return Faults.of(self.truth, self.guess)


def errors(subject: Subject) -> list[Case]:
    """List the surest errors, one of each kind, and then more of each kind in turn."""
    counts, firsts = Counter[LabelPair](), dict[LabelPair, int]()
    for row, faults in subject.errors.items():
        for kind in _kinds(faults, is_set=bool(subject.sets)):
            counts[kind] += 1
            firsts.setdefault(kind, row)
    rows = dict.fromkeys(list(subject.errors)[:_SUREST_ERRORS])
    # If the kinds are too many, each true label keeps its commonest.
    commonest = in_turns((firsts[kind] for kind, _ in counts.most_common()), subject.truth)
    rows |= dict.fromkeys(commonest[:_MAX_KINDS])
    more = [row for row in in_turns(subject.errors, subject.errors) if row not in rows]
    cases = _cases(subject, [*rows, *more[: max(_ENOUGH_ERRORS - len(rows), 0)]])
    return sorted(cases, key=lambda case: -case.confidence)


def _kinds(faults: Faults, *, is_set: bool) -> Iterator[LabelPair]:
    """Yield the cell of the confusion matrix. A set has none, so each label counts by itself."""
    if is_set:
        yield from ((label, None) for label in faults.missed)
        yield from ((None, label) for label in faults.extra)
    else:
        yield faults.missed[0], faults.extra[0]


def right_answers(subject: Subject, labels: Collection[Label]) -> list[Case]:
    """List the first few of each of these labels, for the diagonal of the confusion matrix."""
    per_label, counts = min(_MAX_RIGHT // max(len(labels), 1), _RIGHT_PER_LABEL), Counter[Label]()
    rows = []
    for row in np.flatnonzero(subject.right).tolist():
        if (label := subject.truth[row]) in labels and counts[label] < per_label:
            counts[label] += 1
            rows.append(row)
    return _cases(subject, in_turns(rows, subject.truth))


def least_confident(subject: Subject) -> list[Case]:
    order = np.argsort(subject.confidences, kind="stable")
    return _cases(subject, order[:_LEAST_CONFIDENT].tolist())


def _cases(subject: Subject, rows: Iterable[int]) -> list[Case]:
    truth, guesses = subject.truth, subject.guesses
    return [
        Case(subject.place(row), truth[row], guesses[row], float(subject.confidences[row]), text)
        for row, text in shaded_rows(subject, {row: guesses[row] for row in rows}).items()
    ]
