"""Rows shaded for the two labels that are at issue."""

from collections.abc import Iterable, Iterator, Mapping
from typing import NamedTuple

from markupsafe import Markup

from capstext.data.labels import Answer, Label
from capstext.report import excerpts
from capstext.report.scored_model import Faults, LabelPair, ScoredModel
from capstext.scoring.explanation.results import Explanation

_MAX_WORDS = 20_000  # in one list; a shaded word takes ten times the room of a plain one


class Shaded(NamedTuple):
    """A text, and the label that each of its colours speaks for.

    If only one colour has a label, the other speaks against it. If neither has, the text is plain.
    """

    html: Markup
    blue: Label | float | None = None
    orange: Label | float | None = None


def shaded_rows(model: ScoredModel, answers: Mapping[int, Answer]) -> dict[int, Shaded]:
    """Shade each row blue for a wrong answer, and orange for the truth.

    A right answer is set against the runner-up. The last rows stay plain if there are many.
    """
    at_issue = {row: _labels_at_issue(model, row, answers[row]) for row in _fitting(model, answers)}
    to_explain: dict[int, LabelPair] = {
        row: (missed, None) if extra is None else (extra, missed)
        for row, (extra, missed) in at_issue.items()
    }
    explanations = model.explanations(to_explain)
    texts = {}
    for row in answers:
        if row in explanations:
            texts[row] = _shaded(explanations[row], *at_issue[row])
        else:
            texts[row] = Shaded(model.plain(row))
    return texts


def _fitting(model: ScoredModel, rows: Iterable[int]) -> Iterator[int]:
    """Yield rows until their excerpts hold as many words as a list may shade."""
    words, fields = 0, len(model.manifest.rows.fields) if model.manifest.rows else 1
    for row in rows:
        words += excerpts.word_count(model.lengths[row], model.tokens[row], fields)
        if words > _MAX_WORDS:
            return
        yield row


def _labels_at_issue(model: ScoredModel, row: int, answer: Answer) -> LabelPair:
    """Return one of the model's labels that is wrongly in the answer, and one that it lacks."""
    faults = Faults.of(model.truth[row], answer)
    extra = next((label for label in faults.extra if label in model.label_numbers), None)
    missed = next((label for label in faults.missed if label in model.label_numbers), None)
    return extra, missed


def _shaded(explanation: Explanation, extra: Label | None, missed: Label | None) -> Shaded:
    is_one_label = (extra is None) != (missed is None)
    if is_one_label:
        sign = 1 if missed is None else -1  # words for a missed label are orange
        figures = [sign * word.contribution for word in explanation.words]
        return Shaded(excerpts.shaded(explanation, figures), blue=extra, orange=missed)
    contrasts = [word.contrast for word in explanation.words]
    html = excerpts.shaded(explanation, contrasts)
    return Shaded(html, blue=explanation.label, orange=explanation.against)
