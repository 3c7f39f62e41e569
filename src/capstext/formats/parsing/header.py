"""This module knows the usual column names, and finds the header in a grid of cells."""

import logging
import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from itertools import pairwise, zip_longest
from statistics import mean

from capstext.errors import CapstextError
from capstext.formats.parsing.names import (
    TEXT_NAMES,
    count_known_names,
    is_number,
    name_key,
    name_words,
    word_count,
)
from capstext.formats.parsing.overflow import Overflow
from capstext.formats.parsing.subheaders import count_subheaders, qualtrics_header
from capstext.formats.tables.table import (
    WIDE,
    Row,
    SparseRow,
    Table,
    cell_text,
    is_blank,
    peek,
)

logger = logging.getLogger(__name__)


TITLE_ROWS = 12
_NAME = re.compile(r"[^\W\d][\w-]*( \w+)?")  # One or two words, without a sentence's punctuation.
_ENOUGH_TEXTS = 8


def table_from_grid(
    name: str, rows: Iterable[Row], asked: Collection[str], unit: str = "line", words: bool = False
) -> Table:
    """Make a table from rows that may start with a title and a header.

    In a column file of `words`, a column name is also an ordinary word, so a header takes two.
    """
    head, rows = peek(rows)
    if (place := _comment_column(head)) is not None:
        signs = slice(place, place + 1)
        head, rows = peek(row for row in rows if not cell_text(row[1][signs]).startswith("#"))
    filled = [(n, [cell_text(cell) for cell in cells]) for n, cells in head if not is_blank(cells)]
    position = _find_header([cells for _, cells in filled], asked)
    if words and position is not None and count_known_names(filled[position][1], asked) < 2:
        position = None
    below = [cells for _, cells in filled[(position or 0) + 1 :]]
    more = (
        0
        if words or not filled
        else _count_more_headers(filled[position or 0][1], below, position, asked)
    )
    if more:
        logger.info("%s: the header has %d rows.", name, more + 1)
        position = position or 0
        start, columns = filled[position + more][0], _merged(filled[position][1], below[0], asked)
    elif position is None:
        widths = [len(cells) for _, cells in filled] or [1]
        columns = [""] * max(sorted(set(widths), reverse=True), key=widths.count)
        start = _above_numbered_words(filled) if words else 0
    else:
        start, columns = filled[position]
    if filled and not words and _is_numbering(filled[0][1]):
        start, columns = filled[0][0], [""] * len(filled[0][1])
    table = Table(name=name, columns=columns, rows=(), unit=unit, from_grid=True)
    data = [cells for number, cells in filled if number > start]
    overflow = Overflow(columns, data) if unit == "line" and not words else None
    table.rows = _fit(table, (row for row in rows if row[0] > start), overflow)
    return table


def _comment_column(rows: list[Row]) -> int | None:
    """Find the column of word numbers that has a `#` above nearly every sentence, if one has."""
    for place in range(min(max((len(cells) for _, cells in rows), default=0), 12)):
        numbers = [cell_text(cells[place]) if place < len(cells) else "" for _, cells in rows]
        above = [before for before, number in pairwise(["", *numbers]) if number == "1"]
        counts_on = 2 * list(pairwise(numbers)).count(("1", "2")) > len(above)
        if counts_on and sum(cell.startswith("#") for cell in above) > max(1, 0.8 * len(above)):
            return place
    return None


def _above_numbered_words(rows: list[tuple[int, list[str]]]) -> int:
    """Return the last line of a title or header above words that are all numbered, or else 0."""
    unnumbered = [place for place, (_, cells) in enumerate(rows) if not cells[0].isdecimal()]
    is_top = unnumbered in ([0], [0, 1]) and len(rows) > 10
    return rows[unnumbered[-1]][0] if is_top and rows[len(unnumbered)][1][0] == "1" else 0


def _count_more_headers(
    top: list[str], below: list[list[str]], position: int | None, asked: Collection[str]
) -> int:
    """Count the header rows under the first, which may not have been known for one until now."""
    count = count_subheaders(top, below)
    if position is None:
        is_header = count and _find_header([top, *below[count:]], asked) == 0
        return count if is_header or (count and count_subheaders([], [top, *below[count:]])) else 0
    if below and count_known_names(below[0], asked) > max(1, count_known_names(top, asked)):
        names_again = all(word_count(cell) <= 2 for cell in below[0])
        if names_again and not _recurs(below[0], below[1:]):
            return 1
    return count


def _merged(top: list[str], second: list[str], asked: Collection[str]) -> list[str]:
    """Name the columns from two header rows. A name stands for the empty ones after it."""
    if count_known_names(second, asked) > max(1, count_known_names(top, asked)):
        return [lower or upper for upper, lower in zip_longest(top, second, fillvalue="")]
    names: list[str] = []
    for upper, lower in zip_longest(top, second, fillvalue=""):
        is_choice = lower and not lower.startswith("Other")  # "Other" has the person's own words.
        names.append(upper or (names[-1] if names and is_choice else lower))
    return names


def _is_numbering(cells: list[str]) -> bool:
    """Tell whether the row is the `0,1` that pandas writes above columns without names."""
    names = cells if cells[0] else cells[1:]
    return len(names) > 1 and names == [str(number) for number in range(len(names))]


def _fit(table: Table, rows: Iterable[Row], overflow: Overflow | None) -> Iterator[Row]:
    width = len(table.columns)
    named = overflow.named if overflow else width
    for number, cells in rows:
        if len(cells) > named and (
            not is_blank(cells[width:]) or (overflow and overflow.has_shifted(cells))
        ):
            raise CapstextError(
                f"{table.where(number)}: {len(cells)} cells, but the table has {named} "
                "columns. Put double quotes around a text that holds the separator."
            )
        if cells and len(cells) + WIDE < width:
            cells = SparseRow(dict(enumerate(cells)), width, "")
        elif cells and len(cells) != width:
            cells = [*cells[:width], *[""] * (width - len(cells))]
        # Files that were joined repeat their header.
        if width == 1 or cells != table.columns or not any(cells):
            yield number, cells


def _find_header(rows: list[list[str]], asked: Collection[str]) -> int | None:
    if (position := qualtrics_header(rows[:TITLE_ROWS])) is not None:
        return position
    sizes = [sum(map(bool, cells)) for cells in rows]
    usual = max(set(sizes), key=sizes.count, default=0)
    for position, cells in enumerate(rows[:TITLE_ROWS]):
        known = count_known_names(cells, asked)
        under_title = all(size < sizes[position] for size in sizes[:position])
        if known and sizes[position] >= usual - 1 and (known > 1 or sizes[position] >= usual):
            below = rows[position + 1 :]
            only_names = known > 1 and known == sizes[position]
            if only_names or ((known > 1 or under_title) and not _recurs(cells, below)):
                return position
    for position, cells in enumerate(rows[:TITLE_ROWS]):
        if sizes[position] >= max(2, usual - 1):
            return position if _differs_from_data(cells, rows[position + 1 :]) else None
    if rows and usual == 1 and word_count(first := max(rows[0])) <= 3:
        # One column: only a name such as `review_text` is surely not the first text.
        words = name_words(first)
        named = "text" in words or (" " not in first and TEXT_NAMES.intersection(words))
        return 0 if named and first[-1].isalnum() and len(words) == 2 else None
    return None


def _recurs(cells: list[str], below: list[list[str]]) -> bool:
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
    if _recurs(cells, below) or any(is_number(cell) for cell in cells):
        return False
    prose = categories = alone = False
    for column, cell in enumerate(cells):
        values = [row[column] for row in below if len(row) > column and row[column]]
        if cell and values:
            if all(map(is_number, values)):
                return True
            words = mean(map(word_count, values))
            prose |= word_count(cell) * 2 <= words
            prose |= words >= 2 and bool(TEXT_NAMES.intersection(name_words(cell)[-1:]))
            categories |= len(set(values)) * 2 <= len(values)
            # Every value of the column recurs, but for this one.
            alone |= len(values) >= 6 and min(Counter(values).values()) >= 3
    short = all(word_count(cell) <= 3 for cell in cells)
    brief = categories and all(word_count(cell) <= 6 for cell in cells)
    return (short and (alone or prose)) or (prose and brief)
