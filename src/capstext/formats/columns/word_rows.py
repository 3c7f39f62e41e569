"""Recognise a table with a word in each row, and find where its sentences end."""

from capstext.formats.columns.candidates import Candidates
from capstext.formats.columns.chosen import ChosenColumns
from capstext.formats.columns.column import Column
from capstext.formats.columns.tags import likeliest_tags
from capstext.formats.parsing.names import LABEL_NAMES, TAG_NAMES, TEXT_NAMES, WORD_NAMES


def word_rows(given: Candidates) -> ChosenColumns | None:
    """Choose the columns if each row is a word, and otherwise return None."""
    filled = [c for c in given.free() if c.values and not c.lists]
    named = [c for c in filled if c.named(WORD_NAMES) and not c.numeric]
    rest = [c for c in filled if c not in named + given.texts]
    sentence_ids = _sentence_ids(given, rest, beside_words=bool(named))
    others = [c for c in filled if c not in sentence_ids]
    word = _word_column(given, named, others)
    if word is None or word.words >= 1.5:
        return None
    others = [c for c in others if c is not word and not c.is_id]
    if not named and not given.texts and any(c.words >= 2 for c in others):
        return None
    task = given.guidance.task
    names_tags = any(c.named(TAG_NAMES) and c.key != "label" for c in others)
    is_running_text = (
        given.is_one_run and not sentence_ids and word.has_stops() and not word.named(TEXT_NAMES)
    )
    if sentence_ids or given.has_breaks or is_running_text:
        if not task and word.named(TEXT_NAMES) and not (sentence_ids or names_tags):
            return None
    else:  # Without sentence boundaries, these may as well be texts of one word each.
        is_column_file = bool(others) and not any(given.table.columns)
        if not (given.has_answers or named or is_column_file):
            return None
        has_entities = any(c.span_types and c.distinct > 2 and all(c.span_types) for c in others)
        if not (task or (named and names_tags) or has_entities):
            return None
    hinted = given.hinted(given.guidance.hints.tag_column, word)
    tag = given.label or hinted or likeliest_tags(others)
    numbers = (c.index for c in filled if c.is_id and c is not tag and c.counts_words())
    word_number = next(numbers, None)
    return ChosenColumns(
        "word",
        [word.index],
        tag.index if tag else None,
        sentence_ids=tuple(c.index for c in sentence_ids),
        word_number=word_number,
        ends_at_stops=is_running_text and word_number is None,
    )


def _word_column(given: Candidates, named: list[Column], free: list[Column]) -> Column | None:
    """Prefer the user's column, then the model's, then one named for words, then the first."""
    unnamed = [c for c in free if not c.is_mostly_numbers() and not c.is_id]
    unnamed = [c for c in unnamed if not c.named(LABEL_NAMES | TAG_NAMES)]
    unnamed = [c for c in unnamed if not c.holds_entities()] or unnamed
    trained = [given.hinted(name) for name in given.guidance.hints.text_columns]
    hinted = [c for c in named + unnamed if c in trained]
    return next(iter(given.texts or hinted or named or unnamed), None)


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
