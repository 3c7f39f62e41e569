"""One model's table of labels, or of kinds of span, and what each is confused with."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from heapq import nlargest
from typing import NamedTuple

from capstext.data.labels import Answer, Label
from capstext.metrics import LabelScores
from capstext.report.cases import Case
from capstext.report.scored_model import ScoredModel
from capstext.text.spans import spans_of

MAX_LABEL_ROWS = 2000


@dataclass
class Mistakes:
    """A label's errors in one direction."""

    rows: int = 0
    # The labels on the other side of those errors. The empty set stands for no label.
    others: Counter[Answer] = field(default_factory=Counter)


class LabelRow(NamedTuple):
    name: Label
    scores: LabelScores
    error_count: int  # rows in which it was missed, or wrongly given
    missed: Mistakes
    extra: Mistakes
    errors: list[int]  # the places of its errors in the page's list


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

    def involved(labels: Iterable[Label]) -> set[Label]:
        return {row_names[label] for label in labels if label in row_names}

    counts = Counter(
        name for missed, extra in model.errors.values() for name in involved(missed + extra)
    )
    places = defaultdict(list)
    for place, case in enumerate(errors):
        for name in involved(case.faults.missed + case.faults.extra):
            places[name].append(place)
    missed = _mistakes(model.errors.values(), row_names)
    extra = _mistakes((faults[::-1] for faults in model.errors.values()), row_names)
    return [
        LabelRow(name, each, counts[name], missed[name], extra[name], places[name])
        for name, each in scores.items()
    ]


def _mistakes(
    errors: Iterable[Sequence[tuple[Label, ...]]], row_names: dict[Label, Label]
) -> dict[Label, Mistakes]:
    """For each label on the first side of these errors, count those on the second."""
    mistakes: defaultdict[Label, Mistakes] = defaultdict(Mistakes)
    for labels, others in errors:
        for name in (row_names[label] for label in labels if label in row_names):
            # Within one kind of span, only the whole tag says what went wrong.
            other_names: list[Answer] = [
                other if row_names.get(other) == name else row_names.get(other, other)
                for other in others
            ]
            mistakes[name].rows += 1
            mistakes[name].others.update(other_names or [()])
    return mistakes
