"""Tell a header from the data under it, by its names or else by its looks."""

import re
from collections import Counter
from collections.abc import Collection
from statistics import mean

from capstext.formats.parsing.margins import (
    TITLE_ROWS,
    is_dated_title,
)
from capstext.formats.parsing.names import (
    TEXT_NAMES,
    count_known_names,
    is_number,
    name_key,
    name_words,
    word_count,
)
from capstext.formats.parsing.subheaders import qualtrics_header
from capstext.text.cell_numbers import is_missing

_NAME = re.compile(r"[^\W\d][\w-]*( \w+)?")  # One or two words, without a sentence's punctuation.
_LABEL_NUMBERS = re.compile(r"\[?\d+([,;| ]+\d+)+\]?")  # A set of labels, such as 3,7,10.
_ENOUGH_TEXTS = 8


def header_position(rows: list[list[str]], asked: Collection[str]) -> int | None:
    """Find the header by its names, or else as a first full row that is unlike the others."""
    position = qualtrics_header(rows[:TITLE_ROWS])
    if position is not None:
        return position
    sizes = [sum(map(bool, cells)) for cells in rows]  # each row's count of filled cells
    usual_size = max(set(sizes), key=sizes.count, default=0)
    position = _row_of_known_names(rows, sizes, usual_size, asked)
    if position is not None:
        return position
    for position, cells in enumerate(rows[:TITLE_ROWS]):
        below = rows[position + 1 :]
        if sizes[position] >= max(2, usual_size - 1) and not _is_title(cells, below, usual_size):
            return position if _differs_from_data(cells, below) else None
    if rows and usual_size == 1:
        only_cell = max(rows[0])  # the others are empty
        return 0 if _names_a_lone_column(only_cell) else None
    return None


def _is_title(cells: list[str], below: list[list[str]], usual_size: int) -> bool:
    """Tell a title that holds the separator from a header, which names each column."""
    is_narrow = len(cells) < usual_size and not has_row_names(cells, below)
    return (is_narrow or is_dated_title(cells)) and not recurs(cells, below)


def _row_of_known_names(
    rows: list[list[str]], sizes: list[int], usual_size: int, asked: Collection[str]
) -> int | None:
    for position, cells in enumerate(rows[:TITLE_ROWS]):
        known = count_known_names(cells, asked)
        has_several = known > 1
        # A header may leave one column without a name, if its other names vouch for it.
        least_size = usual_size - 1 if has_several else usual_size
        if not known or sizes[position] < least_size:
            continue
        if has_several and known == sizes[position]:
            return position
        is_under_title = all(size < sizes[position] for size in sizes[:position])
        if (has_several or is_under_title) and not recurs(cells, rows[position + 1 :]):
            return position
    return None


def _names_a_lone_column(cell: str) -> bool:
    """Only a name of two words, such as `review_text`, is surely not the first text."""
    words = name_words(cell)
    if len(words) != 2 or word_count(cell) > 3 or not cell[-1].isalnum():
        return False
    return "text" in words or (" " not in cell and not TEXT_NAMES.isdisjoint(words))


def recurs(cells: list[str], below: list[list[str]]) -> bool:
    """Tell whether the row holds a value of its column, as data does and a header does not.

    A column of labels may be named after one of them, so a name above the texts overrules that.
    """
    return not _names_prose(cells, below) and any(
        mine and mine.casefold() == theirs.casefold()
        for row in below
        if row != cells
        for mine, theirs in zip(cells, row, strict=False)
    )


def _names_prose(cells: list[str], below: list[list[str]]) -> bool:
    """Tell whether one of the cells is a name, which no text of its column could be taken for."""
    if not all(map(_NAME.fullmatch, filter(None, cells))):
        return False
    for column, cell in enumerate(cells):
        lengths = [word_count(row[column]) for row in below if len(row) > column and row[column]]
        if not cell or not lengths or mean(lengths) < 3:
            continue
        if name_key(cell) in TEXT_NAMES:
            return True
        is_shortest = min(lengths) > word_count(cell) and mean(lengths) >= 3 * word_count(cell)
        if is_shortest and len(lengths) >= _ENOUGH_TEXTS:
            return True
    return False


def _differs_from_data(cells: list[str], below: list[list[str]]) -> bool:
    if recurs(cells, below) or any(is_number(x) or _LABEL_NUMBERS.fullmatch(x) for x in cells):
        return False
    heads_prose = heads_classes = is_odd_one_out = has_text_name = False
    for column, cell in enumerate(cells):
        values = [row[column] for row in below if len(row) > column and row[column]]
        if cell and values:
            if all(map(is_number, values)) and not is_missing(cell):
                return True
            words = mean(map(word_count, values))
            names_text = words >= 2 and not TEXT_NAMES.isdisjoint(name_words(cell)[-1:])
            has_text_name |= names_text
            if names_text or word_count(cell) * 2 <= words:
                heads_prose = True
            counts = list(Counter(values).values())
            # Where many labels occur once, one more is no sign of a header.
            if len(counts) * 2 <= len(values) and counts.count(1) <= max(1, len(values) / 20):
                heads_classes = True
            # Every value of the column recurs, but for this one.
            if len(values) >= 6 and min(counts) >= 3:
                is_odd_one_out = True
    # Beside nothing but a rare label, three words are likelier a text than a name.
    most_words = 2 if len(cells) == 2 and not (heads_classes or has_text_name) else 3
    short = all(word_count(cell) <= most_words for cell in cells)
    brief = heads_classes and all(word_count(cell) <= 6 for cell in cells)
    return (short and (is_odd_one_out or heads_prose)) or (heads_prose and brief)


def has_row_names(names: list[str], below: list[list[str]]) -> bool:
    """Tell whether each row starts with a number that the header has no cell for, as R writes."""
    are_numbered = all(len(cells) == len(names) + 1 and cells[0].isdecimal() for cells in below)
    are_distinct = len({cells[0] for cells in below if cells[-1]}) == len(below) > 1
    return are_numbered and are_distinct and all(word_count(name) <= 3 for name in names)
