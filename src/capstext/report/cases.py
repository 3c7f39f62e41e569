"""The rows worth reading: confident errors, and doubts."""

from typing import NamedTuple

import numpy as np
from markupsafe import Markup

from capstext.data.labels import Answer, Label
from capstext.report.excerpts import plain, shaded
from capstext.report.subject import Subject, in_turns

_MAX_ERRORS, _MAX_DOUBTS = 300, 50


class Case(NamedTuple):
    place: str
    truth: Answer
    guess: Answer
    confidence: float
    against: Label | None  # the runner-up; None if the text is not shaded
    text: Markup


def confident_errors(subject: Subject) -> list[Case]:
    """List the surest errors. True labels take turns, so that the filter finds some for each."""
    order = np.argsort(-subject.confidences, kind="stable")
    errors: list[int] = order[~subject.right[order]].tolist()
    rows = dict.fromkeys([*errors[: _MAX_ERRORS // 2], *in_turns(errors, subject.truth)])
    kept = set(list(rows)[:_MAX_ERRORS])
    return _cases(subject, [row for row in errors if row in kept])


def least_confident(subject: Subject) -> list[Case]:
    return _cases(subject, np.argsort(subject.confidences, kind="stable")[:_MAX_DOUBTS].tolist())


def _cases(subject: Subject, rows: list[int]) -> list[Case]:
    explained = subject.explanations(rows)
    return [
        Case(
            subject.place(row),
            subject.truth[row],
            subject.guesses[row],
            float(subject.confidences[row]),
            explained[row].against if row in explained else None,
            shaded(explained[row]) if row in explained else plain(subject, row),
        )
        for row in rows
    ]
