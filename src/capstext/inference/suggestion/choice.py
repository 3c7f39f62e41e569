"""Choose the texts that are most worth labelling next."""

import logging
from bisect import bisect_left
from collections.abc import Iterable
from typing import NamedTuple

from capstext.data.inputs import Input
from capstext.data.values import plain
from capstext.errors import CapstextError
from capstext.inference.pipeline import Pipeline
from capstext.inference.suggestion.pool import new_texts, sample_of, with_progress
from capstext.inference.suggestion.shortlist import SHORTLIST, Candidate, shortlist
from capstext.inference.suggestion.variety import of_uncovered_themes, varied
from capstext.outputs.output import Fields

logger = logging.getLogger(__name__)

MAX_COUNT = 5000


class Suggestion(NamedTuple):
    source: Input
    place: int  # among the pool's texts, from 0
    fields: Fields  # as `predict` gives them
    file: str | None  # if the pool has several
    row: int


def choose(pipeline: Pipeline, pool: Iterable[Input], count: int) -> list[Suggestion]:
    """Choose texts that the model is unsure of, that differ, and that are on its topics.

    A theme that no label covers gets its share of the choice too, unlike stray texts. The pool is
    read once, and only a shortlist and a sample of it are kept in memory. The best come first.
    """
    count = plain(count)
    if type(count) is not int or not 0 < count <= MAX_COUNT:
        raise CapstextError(f"The count must be from 1 to {MAX_COUNT:,}, not {count!r}.")
    texts = new_texts(pipeline, pool)
    if pipeline.scorer.transformer:
        sample = sample_of(texts, count, seed=pipeline.manifest.examples)
        texts = with_progress(sample)
    waiting, survey = shortlist(pipeline, texts, SHORTLIST * count)
    if not waiting:
        raise CapstextError(
            "The pool is blank, or holds no text that the model has not learned from already. "
            "Name one with new, unlabelled texts."
        )
    uncovered = of_uncovered_themes(pipeline, survey, count)
    taken = {candidate.key for candidate in uncovered}
    waiting = [candidate for candidate in waiting if candidate.key not in taken]
    chosen = _interleaved(varied(waiting, count - len(uncovered)), uncovered)
    if len(chosen) < count:
        logger.warning("Only %d of the pool's texts are new, and differ.", len(chosen))

    predictions = pipeline.annotate([candidate.source for candidate in chosen])
    parts = getattr(pool, "parts", [])  # of an opened folder, known now that it has been read
    suggestions = []
    for candidate, fields in zip(chosen, predictions, strict=True):
        file, row = _where(candidate, parts)
        suggestions.append(Suggestion(candidate.source, candidate.place, fields, file, row))
    return suggestions


def text_of(source: Input) -> str:
    return source.text or " ".join(source.tokens)


def _where(chosen: Candidate, parts: list[tuple[int, str]]) -> tuple[str | None, int]:
    """Return a text's file and its row in that.

    If several files make up the pool, `parts` has the number of rows before each, and its name.
    """
    source = chosen.source
    row = source.row or chosen.place + 1
    if not parts:
        document = source.place.document if source.place else None
        return document, row
    rows_before, file = parts[bisect_left(parts, (row, "")) - 1]
    return file, row - rows_before


def _interleaved(*rankings: list[Candidate]) -> list[Candidate]:
    """Merge rankings evenly, for whoever labels only the first rows of the sheet."""
    places = (
        ((place + 0.5) / len(ranking), candidate)
        for ranking in rankings
        for place, candidate in enumerate(ranking)
    )
    return [candidate for _, candidate in sorted(places, key=lambda pair: pair[0])]
