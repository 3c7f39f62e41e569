"""Which labels a model takes for which: as wholes, and in each column of a tagger's tags."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from functools import cache
from heapq import nlargest
from typing import NamedTuple

from capstext.data.columns import split_tag
from capstext.data.labels import Answer, Label, members
from capstext.metrics import label_order
from capstext.report.cases import Case
from capstext.report.scored_model import ScoredModel

_MAX_MATRIX_LABELS = 100
_MAX_MATRIX_VALUES = 30  # of a column, as a model may have several

Confusion = tuple[Label, Label]  # a true label, and the predicted one


class Confusions(NamedTuple):
    column: str | None  # None for whole labels
    totals: Counter[Label]  # of each true label, or 0 for one that is only predicted
    counts: Counter[Confusion]
    error_count: int
    labels: list[Label]  # of the matrix: those that are in most errors
    # For each error of which the page has examples, commonest first, their places in its list.
    errors: dict[Confusion, list[int]]


def of_labels(model: ScoredModel, errors: Sequence[Case]) -> Confusions | None:
    if model.label_sets:
        return None
    counts = Counter(map(_confusion, model.truth, model.guesses))
    listed = [_confusion(case.truth, case.guess) for case in errors]
    return _confusions(None, counts, listed, _MAX_MATRIX_LABELS)


def of_columns(model: ScoredModel, errors: Sequence[Case]) -> list[Confusions]:
    """Count each column's confusions, if the model's labels join several."""
    names = model.manifest.label_columns
    if len(names) < 2:
        return []
    values_of = cache(lambda tag: split_tag(str(tag), names))
    unfilled = model.held_out.unfilled  # [the corpus's rows, columns]

    def in_column(row: int, place: int) -> Confusion | None:
        if unfilled is not None and unfilled[model.corpus_rows[row], place]:
            return None
        return values_of(model.truth[row])[place], values_of(model.guesses[row])[place]

    columns = []
    for place, name in enumerate(names):
        counts = Counter(filter(None, (in_column(row, place) for row in range(len(model.truth)))))
        listed = [in_column(case.row, place) for case in errors]
        if counts:
            columns.append(_confusions(name, counts, listed, _MAX_MATRIX_VALUES))
    return columns


def _confusion(truth: Answer, guess: Answer) -> Confusion:
    return members(truth)[0], members(guess)[0]


def _confusions(
    column: str | None, counts: Counter[Confusion], listed: Sequence[Confusion | None], most: int
) -> Confusions:
    totals: Counter[Label] = Counter()
    missed: Counter[Label] = Counter()
    extra: Counter[Label] = Counter()
    for (truth, guess), count in counts.items():
        totals[truth] += count
        totals.setdefault(guess, 0)
        if truth != guess:
            missed[truth] += count
            extra[guess] += count
    in_order = sorted(totals, key=label_order)
    kept = set(nlargest(most, in_order, key=lambda label: missed[label] + extra[label]))

    places: defaultdict[Confusion, list[int]] = defaultdict(list)
    for place, confusion in enumerate(listed):
        if confusion and confusion[0] != confusion[1]:
            places[confusion].append(place)
    return Confusions(
        column=column,
        totals=totals,
        counts=counts,
        error_count=missed.total(),
        labels=[label for label in in_order if label in kept],
        errors={pair: places[pair] for pair in sorted(places, key=lambda pair: -counts[pair])},
    )
