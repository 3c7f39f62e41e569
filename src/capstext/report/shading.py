"""Rows shaded for the two labels that are at issue."""

from collections.abc import Mapping
from itertools import accumulate
from typing import NamedTuple

from markupsafe import Markup

from capstext.data.labels import Answer, Label
from capstext.inference.explanation.results import Explanation
from capstext.report import excerpts
from capstext.report.subject import Faults, LabelPair, Subject

_MAX_WORDS = 20_000  # in one list; a shaded word takes ten times the room of a plain one


class Shaded(NamedTuple):
    """With one label, the other colour speaks against it. With neither, the text is plain."""

    html: Markup
    blue: Label | None = None
    orange: Label | None = None


def shaded_rows(subject: Subject, answers: Mapping[int, Answer]) -> dict[int, Shaded]:
    """Shade each row blue for a wrong answer, and orange for the truth.

    A right answer is set against the runner-up. The last rows stay plain if there are many.
    """
    sizes = (excerpts.word_count(subject.lengths[row], subject.tokens[row]) for row in answers)
    rows = [
        row for row, total in zip(answers, accumulate(sizes), strict=True) if total <= _MAX_WORDS
    ]
    disputed = {row: _disputed(subject, row, answers[row]) for row in rows}
    found = subject.explanations(
        {row: pair if pair[0] is not None else (pair[1], None) for row, pair in disputed.items()}
    )
    return {
        row: _shaded(found[row], *disputed[row])
        if row in found
        else Shaded(excerpts.plain(subject.corpus, subject.examples[row], subject.tokens[row]))
        for row in answers
    }


def _disputed(subject: Subject, row: int, answer: Answer) -> LabelPair:
    """Return one of the model's labels that is wrongly in the answer, and one that it lacks."""
    missed, extra = (
        next((label for label in side if label in subject.numbers), None)
        for side in Faults.of(subject.truth[row], answer)
    )
    return extra, missed


def _shaded(found: Explanation, extra: Label | None, missed: Label | None) -> Shaded:
    if (extra is None) == (missed is None):
        contrasts = [word.contrast for word in found.words]
        return Shaded(excerpts.shaded(found, contrasts), found.label, found.against)
    sign = 1 if missed is None else -1
    figures = [sign * word.contribution for word in found.words]
    return Shaded(excerpts.shaded(found, figures), extra, missed)
