"""The rows worth reading: errors, a few right answers, and the least confident."""

from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from itertools import islice
from typing import NamedTuple

import numpy as np

from capstext.data.labels import Answer, Label
from capstext.report.scored_model import Faults, LabelPair, ScoredModel, round_robin
from capstext.report.shading import Shaded, shaded_rows

_SUREST_ERRORS = 100  # are always listed
_MAX_CONFUSIONS = 2000  # get an example each
_ENOUGH_ERRORS = 1000  # the list is filled up to this many
_MAX_RIGHT = 200
_RIGHT_PER_LABEL = 10
_LEAST_CONFIDENT = 50


class Case(NamedTuple):
    """One row, as a list on the page shows it."""

    row: int
    place: str
    truth: Answer
    guess: Answer
    confidence: float
    text: Shaded
    whole: str  # where `text` is cut

    @property
    def faults(self) -> Faults:
        return Faults.of(self.truth, self.guess)


def errors(model: ScoredModel) -> list[Case]:
    """List the surest errors, one of each confusion, and then more of each in turn."""
    counts: Counter[LabelPair] = Counter()
    surest_rows: dict[LabelPair, int] = {}
    for row, faults in model.errors.items():
        for confusion in _confusions(faults, is_set=bool(model.label_sets)):
            counts[confusion] += 1
            surest_rows.setdefault(confusion, row)
    commonest_first = (surest_rows[confusion] for confusion, _ in counts.most_common())
    # If the confusions are too many, each true label keeps its commonest.
    one_of_each = round_robin(commonest_first, model.truth)[:_MAX_CONFUSIONS]
    chosen = dict.fromkeys([*islice(model.errors, _SUREST_ERRORS), *one_of_each])
    others = [row for row in round_robin(model.errors, groups=model.errors) if row not in chosen]
    room = max(_ENOUGH_ERRORS - len(chosen), 0)
    return sorted(_cases(model, [*chosen, *others[:room]]), key=lambda case: -case.confidence)


def _confusions(faults: Faults, *, is_set: bool) -> Iterator[LabelPair]:
    """Yield the cell of the confusion matrix. A set has none, so each label counts by itself."""
    if is_set:
        yield from ((label, None) for label in faults.missed)
        yield from ((None, label) for label in faults.extra)
    else:
        yield faults.missed[0], faults.extra[0]


def right_answers(model: ScoredModel, labels: Collection[Label]) -> list[Case]:
    """List the first few of each of these labels, for the diagonal of the confusion matrix."""
    per_label = min(_MAX_RIGHT // max(len(labels), 1), _RIGHT_PER_LABEL)
    counts: Counter[Answer] = Counter()
    rows = []
    for row in np.flatnonzero(model.is_right).tolist():
        label = model.truth[row]
        if label in labels and counts[label] < per_label:
            counts[label] += 1
            rows.append(row)
    return _cases(model, round_robin(rows, model.truth))


def places_by_label(listed: Iterable[Case]) -> dict[Answer, list[int]]:
    """Say where in a list each true label's cases stand."""
    places: dict[Answer, list[int]] = {}
    for place, case in enumerate(listed):
        places.setdefault(case.truth, []).append(place)
    return places


def least_confident(model: ScoredModel) -> list[Case]:
    order = np.argsort(model.confidences, kind="stable")
    return _cases(model, order[:_LEAST_CONFIDENT].tolist())


def _cases(model: ScoredModel, rows: Iterable[int]) -> list[Case]:
    texts = shaded_rows(model, {row: model.guesses[row] for row in rows})
    return [
        Case(
            row=row,
            place=model.place(row),
            truth=model.truth[row],
            guess=model.guesses[row],
            confidence=float(model.confidences[row]),
            text=text,
            whole=model.whole(row, text.html),
        )
        for row, text in texts.items()
    ]
