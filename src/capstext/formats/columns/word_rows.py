"""This module recognises a table with a word in each row, and finds where its sentences end."""

from dataclasses import replace

from capstext.formats.columns.candidates import Candidates
from capstext.formats.columns.chosen import ChosenColumns
from capstext.formats.columns.column import Column
from capstext.formats.columns.tags import likeliest_tags
from capstext.formats.parsing.names import LABEL_NAMES, TAG_NAMES, TEXT_NAMES, WORD_NAMES


def word_rows(given: Candidates) -> ChosenColumns | None:
    filled = [c for c in given.free() if c.values and not c.lists]
    named = [c for c in filled if c.named(WORD_NAMES) and not c.numeric]
    rest = [c for c in filled if c not in named + given.texts]
    sentence = _sentence_ids(given, rest, beside_words=bool(named))
    others = [c for c in filled if c not in sentence]
    unnamed = [c for c in others if not c.is_mostly_numbers() and not c.is_id]
    unnamed = [c for c in unnamed if not c.named(LABEL_NAMES | TAG_NAMES)]
    unnamed = [c for c in unnamed if not c.holds_entities()] or unnamed
    hinted = [given.hinted(name) for name in given.guidance.hints.text_columns]
    hinted_words = [c for c in named + unnamed if c in hinted]
    word = next(iter(given.texts or hinted_words or named or unnamed), None)
    if word is None or word.words >= 1.5:
        return None
    others = [c for c in others if c is not word and not c.is_id]
    if not named and not given.texts and any(c.words >= 2 for c in others):
        return None
    tags = [c for c in others if c.named(TAG_NAMES)]
    tagged = any(c.key != "label" for c in tags)
    is_running = (
        given.is_one_run and not sentence and word.has_stops() and not word.named(TEXT_NAMES)
    )
    if not (sentence or given.has_breaks or is_running):
        # Without sentence boundaries, these may as well be one-word texts to classify.
        headless = not any(given.table.columns)
        if given.guidance.predicting and not (named or (headless and others)):
            return None
        if (
            not given.guidance.task
            and not (named and tagged)
            and not any(c.span_types and c.distinct > 2 and all(c.span_types) for c in others)
        ):
            return None
    elif not given.guidance.task and word.named(TEXT_NAMES) and not (sentence or tagged):
        return None
    tag = given.label or given.hinted(given.guidance.hints.tag_column, word)
    tag = tag or likeliest_tags(others)
    if tag is None and not given.guidance.predicting:
        raise given.error("found no column of tags", "--tag-column")
    numbers = (c.index for c in filled if c.is_id and c is not tag and c.counts_words())
    ids, number = tuple(c.index for c in sentence), next(numbers, None)
    choice = ChosenColumns("word", [word.index], tag.index if tag else None, ids, number)
    return replace(choice, ends_at_stops=is_running and number is None)


def _sentence_ids(given: Candidates, columns: list[Column], *, beside_words: bool) -> list[Column]:
    """Return the columns whose value stays the same, or is empty, through each sentence."""

    def groups(column: Column) -> bool:
        if column.runs() != column.distinct or not column.has_long_runs():
            return False
        first = column.index == 0 and len(given.columns) > 2 and not given.has_breaks
        coded = column.numeric or (beside_words and not column.named(TAG_NAMES))
        return column.names_sentences() or column.is_id or (first and coded)

    found = [c for c in columns if groups(c) or (c.names_sentences() and (c.numeric or c.is_id))]
    return [c for c in found if c.has_long_runs()] or found[:1]
