"""Where models disagree. The models given here all have the same rows."""

from collections.abc import Sequence
from dataclasses import replace
from heapq import nlargest
from itertools import chain, combinations
from typing import Any, NamedTuple

import numpy as np
from scipy.special import bdtr

from capstext.data.labels import Answer, Label
from capstext.labelling.intervals import Estimate, difference_of
from capstext.metrics import LabelScores, headline
from capstext.report.shading import Shaded, shaded_rows
from capstext.report.subject import Subject
from capstext.report.tables import MAX_LABEL_ROWS
from capstext.text.bags import Integers

_MAX_DISPUTES = 150


class Pair(NamedTuple):
    first: str
    second: str
    change: tuple[str, Estimate] | None  # their main score, and the second's less the first's
    both: int  # the rows that both got right
    only_first: int
    only_second: int
    neither: int

    @property
    def p_value(self) -> float:
        return mcnemar(self.only_first, self.only_second)


class LabelComparison(NamedTuple):
    label: Label
    support: int
    f1s: list[float]  # one for each model


class Guess(NamedTuple):
    guess: Answer
    confidence: float
    right: bool
    text: Shaded


class Dispute(NamedTuple):
    place: str
    truth: Answer
    answers: list[Guess]  # one for each model


def mcnemar(only_first: int, only_second: int) -> float:
    """Test, exactly and two-sided, whether the disputed rows split as a fair coin would."""
    return min(2 * float(bdtr(min(only_first, only_second), only_first + only_second, 0.5)), 1)


def pairs(subjects: Sequence[Subject]) -> list[Pair]:
    tallies = {subject: subject.pipeline.output.tallies(subject.scored) for subject in subjects}
    return [
        Pair(
            a.name,
            b.name,
            _change(a, b, tallies),
            *np.bincount(2 * ~a.right + ~b.right, minlength=4).tolist(),
        )
        for a, b in combinations(subjects, 2)
    ]


def _change(
    a: Subject, b: Subject, tallies: dict[Subject, Integers]
) -> tuple[str, Estimate] | None:
    if (score := a.pipeline.output.score_name) != b.pipeline.output.score_name:
        return None
    return score, difference_of(tallies[b], tallies[a])


def headlines(subjects: Sequence[Subject]) -> dict[str, list[str]]:
    """Return each main score that any of the models has, with every model's figure."""
    scores = [replace(s.scores, shuffled_accuracy=s.shuffled_scores.accuracy) for s in subjects]
    figures = [{row[0]: row[1] for row in headline(each)} for each in scores]
    titles = dict.fromkeys(chain(*sorted(figures, key=len, reverse=True)))
    return {title: [each.get(title, "–") for each in figures] for title in titles}


def by_label(subjects: Sequence[Subject]) -> list[LabelComparison]:
    """Compare the models on each kind of span, or else each label, the widest gaps first."""
    have_spans = all(subject.scores.per_span_label for subject in subjects)
    tables: list[Any] = [
        s.scores.per_span_label if have_spans else s.scores.per_label for s in subjects
    ]
    absent = LabelScores.of(0, 0, 0)
    counts = {label: each.count for table in tables for label, each in table.items() if each.count}
    rows = [
        LabelComparison(label, count, [table.get(label, absent).f1 for table in tables])
        for label, count in counts.items()
    ]
    return nlargest(MAX_LABEL_ROWS, rows, key=lambda row: max(row.f1s) - min(row.f1s))


def disputes(subjects: Sequence[Subject]) -> tuple[int, list[Dispute]]:
    """Count the rows that only some models got right, and list the surest disputes."""
    right = np.stack([subject.right for subject in subjects])  # [models, rows]
    confidences = np.stack([subject.confidences for subject in subjects])
    strengths = np.minimum((confidences * right).max(0), (confidences * ~right).max(0))
    count = int(np.count_nonzero(strengths))
    rows = np.argsort(-strengths, kind="stable")[: min(count, _MAX_DISPUTES)].tolist()
    # A model that is right is shaded for the surest wrong answer, so that the two can be compared.
    surest = (confidences * ~right).argmax(0)
    texts = [
        shaded_rows(
            s, {row: (subjects[surest[row]] if s.right[row] else s).guesses[row] for row in rows}
        )
        for s in subjects
    ]
    return count, [
        Dispute(
            subjects[0].place(row),
            subjects[0].truth[row],
            [
                Guess(s.guesses[row], float(s.confidences[row]), s.right[row], shaded[row])
                for s, shaded in zip(subjects, texts, strict=True)
            ],
        )
        for row in rows
    ]
