"""Find a row's fields, such as a subject and a body, or a pair of sentences."""

import re

from capstext.data.corpus import UnusedColumns
from capstext.errors import NoLabelsError
from capstext.formats.columns.answers import label_column
from capstext.formats.columns.candidates import Candidates
from capstext.formats.columns.chosen import ChosenColumns
from capstext.formats.columns.column import Column
from capstext.formats.parsing.names import FIELD_NAMES, LABEL_NAMES, NO_FIELD_WORDS

_MEMBER_OF_A_PAIR = re.compile(r"(.+?)(?:[12ab]|left|right|pair)")
_DIGITS = re.compile(r"\d+")
_PROSE_WORDS = 4  # on average, in a column whose name does not say that it is prose
_MAX_CATEGORIES = 20


def usual_fields(given: Candidates) -> list[Column]:
    """List the columns of prose that have usual names, or none if the table has only one."""
    if given.guidance.task == "tag" or given.guidance.hints.text_columns:
        return []
    if not (given.has_answers or given.guidance.keeps_unlabelled) or given.table.text_tag:
        return []
    free = [c for c in given.free() if c.values and not c.lists and not c.is_id]
    if any(c.key for c in given.columns):
        fields = [c for c in free if _is_named_as_a_field(c) and _is_prose(c)]
        if any(c.leaf == "text" for c in fields):  # beside it, a comment is an annotator's
            fields = [c for c in fields if not c.name_words & {"comment", "comments"}]
    else:
        fields = [c for c in free if _is_plain_prose(c)]
    fields = [c for place, c in enumerate(fields) if not _repeats_any(c, fields[:place])]
    if any(tags.is_aligned_with(field) for field in fields for tags in given.columns):
        return []  # a tagger reads one column
    others = [c for c in given.free(*fields) if c.values and not c.is_id]
    if given.has_answers and not (given.label or others):
        return []  # one of them is the label
    if len(fields) < 2:
        return []
    return _without_answers(given, fields) if given.has_answers else fields


def _without_answers(given: Candidates, fields: list[Column]) -> list[Column]:
    """Leave out prose that is the label itself, or that spells it out."""
    if not any(field.repeats for field in fields):
        return fields
    chosen = ChosenColumns("text", [field.index for field in fields], None)
    try:
        label = label_column(given, chosen, given.free(*fields))
    except NoLabelsError:
        return []
    has_decimals = label.numeric and not all(map(str.isdecimal, label.values))
    if not (given.label or label.names_answers() or label.repeats or has_decimals):
        return []  # all that is left is an id or the like
    targets = [label, *given.other_labels]
    return [c for c in fields if not any(_spells_out(c, target) for target in targets)]


def _spells_out(field: Column, target: Column) -> bool:
    """Tell whether each label always has the same cell, as in a column that describes it."""
    pairs = {pair for pair in zip(target.cells, field.cells, strict=True) if all(pair)}
    labels = {label for label, _ in pairs}
    return target.repeats and field.repeats and field.distinct > 1 and len(pairs) == len(labels) > 1


def _is_named_as_a_field(column: Column) -> bool:
    if column.name_words & (LABEL_NAMES | NO_FIELD_WORDS) or column.is_predicted:
        return False
    member = _MEMBER_OF_A_PAIR.fullmatch(column.leaf)
    if member and member[1] in {*FIELD_NAMES, "sent", "s", "q"}:
        return True
    # Only the last word says what a column is: `ticket_subject`, but not `text_language`.
    return column.leaf in FIELD_NAMES or column.last_word in FIELD_NAMES


def _is_prose(column: Column) -> bool:
    if column.numeric or column.holds_no_words():
        return False
    if len({_DIGITS.sub("", value) for value in column.values}) == 1:  # as in `Sentence: 12`
        return False
    return column.words >= 1.5 or column.distinct > _MAX_CATEGORIES


def _is_plain_prose(column: Column) -> bool:
    is_varied = column.distinct > _MAX_CATEGORIES or not column.repeats
    return column.words >= _PROSE_WORDS and is_varied and not column.holds_no_words()


def _repeats_any(column: Column, others: list[Column]) -> bool:
    return any(column.cells == other.cells for other in others)


def unused_columns(given: Candidates, chosen: ChosenColumns) -> UnusedColumns:
    """Find the prose that is not read, and the columns that might serve as features."""
    if chosen.row != "text" or given.guidance.hints.task:
        return UnusedColumns()
    used = [given.columns[place] for place in (*chosen.texts, *chosen.tags)]
    unused = [
        c for c in given.free(*used) if c.values and not (c.is_id or c.lists or c.is_predicted)
    ]
    prose = [c for c in unused if _is_plain_prose(c) or (c.named(FIELD_NAMES) and _is_prose(c))]
    likely = [c for c in unused if c not in prose and _could_be_a_feature(c)]
    return UnusedColumns(
        prose=tuple(given.table.reference(c.index) for c in prose),
        likely_features=tuple(given.table.reference(c.index) for c in likely),
    )


def _could_be_a_feature(column: Column) -> bool:
    if column.distinct < 2 or column.names_answers():
        return False
    is_counter = column.distinct == len(column.values) and all(map(str.isdecimal, column.values))
    return not is_counter if column.numeric else column.repeats
