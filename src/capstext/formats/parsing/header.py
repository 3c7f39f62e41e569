"""Find the header in a grid of cells, and make a table of the rows under it."""

import logging
import re
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, field, replace
from itertools import pairwise, zip_longest
from statistics import mean

from capstext.errors import CapstextError
from capstext.formats.guidance import Guidance
from capstext.formats.parsing.header_row import has_row_names, header_position, recurs
from capstext.formats.parsing.margins import (
    TITLE_ROWS,
    Footers,
    count_titles,
    left_out,
)
from capstext.formats.parsing.names import (
    count_known_names,
    name_key,
    word_count,
)
from capstext.formats.parsing.overflow import Overflow
from capstext.formats.parsing.subheaders import count_subheaders
from capstext.formats.tables.table import (
    WIDE,
    Cells,
    Row,
    SpacedCells,
    SparseRow,
    Table,
    cell_text,
    is_blank,
    peek,
)

logger = logging.getLogger(__name__)


_RULE = re.compile(r"[-=:+ ]{3,}")  # What Markdown and SQL consoles draw under a header.


@dataclass(frozen=True)
class Header:
    names: list[str]  # Those of a table without a header are all empty.
    last_row: int = 0  # The number of the last row above the data.
    comment_column: int | None = None  # A `#` in this column makes a row a comment.
    # Whether a row that may be a footer is kept, unless it surely is one.
    keeps_rows: bool = field(default=True, compare=False)
    warnings: tuple[str, ...] = ()  # About titles, for whoever reads the table by this header.

    def describe(self) -> dict[str, str | int]:
        return {"header_row": self.last_row if any(self.names) else "none"}

    def table(self, name: str, rows: Iterable[Row], unit: str, *, may_overflow: bool) -> Table:
        """`may_overflow` says that a separator in an unquoted text would make one more cell."""
        head, rows = peek(_without_comments(rows, self.comment_column))
        table = Table(name=name, columns=self.names, rows=(), unit=unit, from_grid=True)
        for warning in self.warnings:
            logger.warning("%s: %s", name, warning)
        sample = [row for row in head if row[0] > self.last_row]
        overflow = None
        if may_overflow:
            overflow = Overflow(self.names, [cells for _, cells in _filled(sample)])
        below = (row for row in rows if row[0] > self.last_row)
        data = Footers(table, sample, keeps_rows=self.keeps_rows).left_out_of(below)
        table.rows = _fit(table, data, overflow)
        return table


def find_header(name: str, rows: Iterable[Row], guidance: Guidance) -> Header:
    """Find the header of rows that may start with a title."""
    comments, filled = _first_rows(rows)
    header = _header_of(name, filled, guidance.column_names) if filled else Header([""])
    if len(header.names) > 1:
        header = _moved_down(header, [row for row in filled if row[0] > header.last_row], guidance)
    elif len(filled) > 1:
        _refuse_undivided(name, filled[0][1][0], guidance)
    return replace(header, comment_column=comments, keeps_rows=not guidance.needs_labels)


def _refuse_undivided(name: str, first: str, guidance: Guidance) -> None:
    """Refuse a CSV that a spreadsheet opened with another separator, and saved as one column."""
    names = re.split(r"[,;](?! )", first)
    if count_known_names(names, guidance.column_names) > 1:
        raise CapstextError(
            f"{name} has all its columns in one: {first[:60]!r}. Use the file as it was exported, "
            "or divide the column with a spreadsheet's Text to Columns."
        )


def _moved_down(header: Header, below: list[tuple[int, list[str]]], guidance: Guidance) -> Header:
    """Pass a rule under the header. If no known name shows where the data starts, pass titles."""
    if any(header.names) and below and _is_rule(below[0][1], header.names):
        return replace(header, last_row=below[0][0])
    if count_known_names(header.names, guidance.column_names):
        return header
    count, warnings = count_titles(below, keeps_rows=not guidance.needs_labels)
    header = replace(header, warnings=(*header.warnings, *warnings))
    if not count:
        return header
    grid = [cells for _, cells in below[count:]]
    if not any(header.names) and header_position(grid, ()) == 0:
        return Header(grid[0], below[count][0], warnings=header.warnings[:1])
    return replace(header, last_row=below[count][0] - 1)


def _is_rule(cells: list[str], names: list[str]) -> bool:
    """A rule runs under every name, so a text of dashes beside a blank cell is none."""
    filled = list(filter(None, cells))
    is_whole = len(cells) == 1 or len(filled) >= sum(map(bool, names))
    return is_whole and all(map(_RULE.fullmatch, filled))


def _header_of(name: str, filled: list[tuple[int, list[str]]], asked: Collection[str]) -> Header:
    grid = [cells for _, cells in filled]
    position = header_position(grid, asked)
    top = position or 0
    more = _count_more_headers(grid[top], grid[top + 1 :], position, asked)
    if more:
        logger.info("%s: the header has %d rows.", name, more + 1)
    if _is_numbering(grid[0]):
        return Header([""] * len(grid[0]), filled[0][0])
    if more:
        return Header(_merged(grid[top], grid[top + 1], asked), filled[top + more][0])
    if position is not None:
        unnamed = [""] if has_row_names(grid[position], grid[position + 1 :]) else []
        return Header(unnamed + grid[position], filled[position][0])
    if position := _lone_name_under_title(filled, asked):
        return Header(grid[position], filled[position][0])
    return _without_names(grid, _last_title_row(filled) or _title_above_words(filled))


def _without_names(grid: list[list[str]], last_title_row: int) -> Header:
    warnings = (left_out(grid[0], "a title"),) if last_title_row else ()
    return Header(_no_names(grid), last_title_row, warnings=warnings)


def _lone_name_under_title(rows: list[tuple[int, list[str]]], asked: Collection[str]) -> int | None:
    """Find the name of a single column of prose. Unless a title is set apart, it may be a text."""
    if len(rows) < 3 or any(len(cells) > 1 for _, cells in rows):
        return None
    texts = [cells[0] for _, cells in rows]
    keys = {"text", *(name_key(name) for name in asked if not name.isdecimal())}
    places = [place for place, text in enumerate(texts) if name_key(text[:80]) in keys]
    if len(places) != 1 or not 0 < places[0] <= min(3, len(rows) // 2 - 1):
        return None
    (place,) = places
    has_gap = rows[place][0] > rows[place - 1][0] + texts[place - 1].count("\n") + 1
    is_set_apart = has_gap or all(text.startswith("#") for text in texts[:place])
    return place if is_set_apart and mean(map(word_count, texts[place + 1 :])) >= 3 else None


def find_header_of_words(rows: Iterable[Row], asked: Collection[str]) -> Header:
    """In a column file a column's name is also an ordinary word, so a header takes two of them."""
    comments, filled = _first_rows(rows)
    grid = [cells for _, cells in filled]
    position = header_position(grid, asked)
    if position is None or count_known_names(grid[position], asked) < 2:
        if last_row := _above_numbered_words(filled):
            return Header(_no_names(grid), last_row, comments)
        return replace(_without_names(grid, _title_above_words(filled)), comment_column=comments)
    return Header(grid[position], filled[position][0], comments)


def _first_rows(rows: Iterable[Row]) -> tuple[int | None, list[tuple[int, list[str]]]]:
    """Return the column that marks comments, and the first rows that are no comment nor blank."""
    head, rows = peek(rows)
    comment_column = _comment_column(head)
    head, _ = peek(_without_comments(rows, comment_column))
    return comment_column, _filled(head)


def _filled(rows: list[Row]) -> list[tuple[int, list[str]]]:
    return [(number, _texts(cells)) for number, cells in rows if not is_blank(cells)]


def _texts(cells: Cells) -> list[str]:
    texts = map(cell_text, cells)
    return SpacedCells(texts) if isinstance(cells, SpacedCells) else list(texts)


def _without_comments(rows: Iterable[Row], column: int | None) -> Iterable[Row]:
    if column is None:
        return rows
    return (row for row in rows if not cell_text(row[1][column : column + 1]).startswith("#"))


def _no_names(grid: list[list[str]]) -> list[str]:
    """Return an empty name for each cell of the commonest width, or the widest of equals."""
    widths = [len(cells) for cells in grid] or [1]
    return [""] * max(sorted(set(widths), reverse=True), key=widths.count)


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


def _title_above_words(rows: list[tuple[int, list[str]]]) -> int:
    """Return the first line if it stands apart and has too many words for a row, or else 0."""
    if len(rows) < 3:
        return 0
    (number, cells), (next_number, _) = rows[:2]
    widths = {len(each) for _, each in rows[1:]}
    is_unlike = len(cells) not in widths and word_count(" ".join(cells)) > max(widths) > 1
    return number if is_unlike and next_number > number + 1 else 0


def _last_title_row(rows: list[tuple[int, list[str]]]) -> int:
    """Return the last line of a title and any gap, above texts without a header, or else 0.

    A title fills only its first cell, as no row under it does.
    """
    are_lone = [bool(cells[0]) and not any(cells[1:]) for _, cells in rows]
    count = sum(are_lone)
    below = [cells for _, cells in rows[count:]]
    if not 0 < count <= min(TITLE_ROWS, len(below) // 3) or not all(are_lone[:count]):
        return 0
    are_prose = [mean(map(word_count, cells)) >= 3 for cells in zip(*below, strict=False)]
    number, last = rows[count - 1]
    # A text whose label is blank also fills only its first cell, but it has the others.
    above_data = rows[count][0] - 1
    is_set_apart = len(last) == 1 or above_data > number + last[0].count("\n")
    return above_data if any(are_prose if is_set_apart else are_prose[1:]) else 0


def _count_more_headers(
    top: list[str], below: list[list[str]], position: int | None, asked: Collection[str]
) -> int:
    """Count the header rows under the first, which may not have been known for one until now."""
    count = count_subheaders(top, below)
    if position is None:
        if not count:
            return 0
        is_header = header_position([top, *below[count:]], asked) == 0
        return count if is_header or count_subheaders([], [top, *below[count:]]) else 0
    if below and count_known_names(below[0], asked) > max(1, count_known_names(top, asked)):
        names_again = all(word_count(cell) <= 2 for cell in below[0])
        if names_again and not recurs(below[0], below[1:]):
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
        yield number, cells
