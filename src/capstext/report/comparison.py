"""Where models disagree."""

from collections.abc import Sequence
from itertools import combinations
from typing import NamedTuple

import numpy as np
from markupsafe import Markup
from scipy.special import bdtr

from capstext.data.labels import Answer
from capstext.report.excerpts import plain
from capstext.report.subject import Subject

_MAX_DISPUTES = 150


class Pair(NamedTuple):
    first: str
    second: str
    both: int  # the rows that both got right
    only_first: int
    only_second: int
    neither: int

    @property
    def p_value(self) -> float:
        return mcnemar(self.only_first, self.only_second)


class Guess(NamedTuple):
    guess: Answer
    confidence: float
    right: bool


class Dispute(NamedTuple):
    place: str
    truth: Answer
    text: Markup
    answers: list[Guess]  # one for each model


def mcnemar(only_first: int, only_second: int) -> float:
    """Test, exactly and two-sided, whether the disputed rows split as a fair coin would."""
    return min(2 * float(bdtr(min(only_first, only_second), only_first + only_second, 0.5)), 1)


def pairs(subjects: Sequence[Subject]) -> list[Pair]:
    return [
        Pair(a.name, b.name, *np.bincount(2 * ~a.right + ~b.right, minlength=4).tolist())
        for a, b in combinations(subjects, 2)
    ]


def disputes(subjects: Sequence[Subject]) -> tuple[int, list[Dispute]]:
    """Count the rows that only some models got right, and list the surest disputes."""
    right = np.stack([subject.right for subject in subjects])  # [models, rows]
    confidences = np.stack([subject.confidences for subject in subjects])
    strengths = np.minimum((confidences * right).max(0), (confidences * ~right).max(0))
    count = np.count_nonzero(strengths)
    return int(count), [
        Dispute(
            subjects[0].place(row),
            subjects[0].truth[row],
            plain(subjects[0], row),
            [Guess(s.guesses[row], float(s.confidences[row]), s.right[row]) for s in subjects],
        )
        for row in np.argsort(-strengths, kind="stable")[: min(count, _MAX_DISPUTES)].tolist()
    ]
