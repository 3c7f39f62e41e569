"""Find the separator of CSV or TSV, and splits lines into cells."""

import csv
import re
from collections import deque
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import islice
from typing import NamedTuple

from capstext.errors import CapstextError
from capstext.formats.parsing.margins import TITLE_ROWS
from capstext.formats.parsing.names import count_known_names, word_count
from capstext.formats.tables.table import SpacedCells, is_blank
from capstext.text.limits import MAX_TEXT_BYTES

INSIDE_QUOTES = re.compile(r'(?:[^"]|"")*+')
QUOTED = re.compile(r'"(?:[^"]|"")*+"')
MAX_QUOTED_LINES = 1000
ENDS_A_SENTENCE = re.compile(r"^(and|or) |[.!?…][\"'”’)]*$")
THOUSANDS = re.compile(r"(?<![\d,])\d{1,3}(,\d{3})+(?![\d,])")
# A number with a decimal comma, which fills a cell between other separators.
_DECIMAL_CELL = re.compile(r"(?<=[;\t|])-?\d+,\d+(?=[;\t|]|$)|^-?\d+,\d+(?=[;\t|])")


Fields = Sequence[str]  # The cells of one row.


class SeparatorFit(NamedTuple):
    """This says how well a separator fits the first lines of a file."""

    separator: str
    names: int  # The most known column names in one of the top rows.
    fit: float  # The fraction of rows with the usual number of cells, if that is over one.
    tight: bool  # Most lines have it with no space after, as prose would not.
    rows: list[Fields]
    is_sure: bool  # The file has columns, whatever its cells look like.

    @property
    def is_tabbed(self) -> bool:
        return self.separator == "\t" and self.fit > 0.5


def best_separator_fit(
    head: list[str], asked: Collection[str], usual: str, is_table: bool
) -> SeparatorFit:
    def rank(each: SeparatorFit) -> tuple[int, float, bool, bool]:
        is_usual = each.separator in (usual, "\t")
        return min(each.names, 2), round(each.fit, 1), each.tight, is_usual

    separators = dict.fromkeys(usual + "\t,;|")
    return max((separator_fit(head, each, asked, is_table) for each in separators), key=rank)


def separator_fit(
    head: list[str], separator: str, asked: Collection[str], is_table: bool
) -> SeparatorFit:
    rows: list[Fields] = []
    # The sample may end inside quotes. A real fault comes up again in the reading.
    with suppress(CapstextError):
        rows.extend(cells for _, cells in split_rows(head, separator, "") if not is_blank(cells))
    widths = [len(cells) for cells in rows]
    fit = max((widths.count(w) / len(widths) for w in set(widths) if w > 1), default=0)
    lines = (THOUSANDS.sub("", _DECIMAL_CELL.sub("0", line)) for line in head)
    tight = sum(s.count(separator) > s.count(separator + " ") for s in lines) * 2 > len(rows)
    top = [cells for cells in rows[:TITLE_ROWS] if len(cells) > 1]
    is_regular_table = is_table and fit >= 0.9
    if not is_regular_table or len(rows) < 2:
        top = [cells for cells in top if not _is_sentence(cells, separator, head, rows)]
    names = max((count_known_names(cells, asked) for cells in top), default=0)
    names = names if names > 1 or fit > 0.5 else 0
    is_sure = names > 0 or is_regular_table
    return SeparatorFit(separator, names=names, fit=fit, tight=tight, rows=rows, is_sure=is_sure)


def _is_sentence(cells: Fields, separator: str, head: list[str], rows: list[Fields]) -> bool:
    """Tell whether a row is a sentence cut at its punctuation, and so cannot be a header."""
    if not any(f"{separator} {cells[-1]}" in line and cells[0] in line for line in head):
        return False
    heads_nothing = all(row == cells or len(row) < 2 for row in rows)
    return heads_nothing or any(word_count(c) > 3 or ENDS_A_SENTENCE.search(c) for c in cells)


def split_rows(lines: Iterable[str], separator: str, name: str) -> Iterator[tuple[int, Fields]]:
    return _tab_rows(lines) if separator == "\t" else _csv_rows(lines, separator, name)


def _csv_rows(lines: Iterable[str], separator: str, name: str) -> Iterator[tuple[int, Fields]]:
    csv.field_size_limit(max(csv.field_size_limit(), 2 * MAX_TEXT_BYTES))
    record: list[str] = []
    width = 0
    spaced = f"{separator} "

    def feed() -> Iterator[str]:
        for line in lines:
            if '\\"' in line and not record:
                line = _without_backslashes(line, separator, width)
            record.append(line + "\n")
            yield record[-1]

    number = 1
    try:
        for cells in csv.reader(feed(), delimiter=separator, skipinitialspace=True):
            if len(record) > 1 or (cells and cells[-1].endswith("\n")):
                # Loose quoting is harmless within a line, but across lines it swallows rows.
                list(csv.reader(record, delimiter=separator, skipinitialspace=True, strict=True))
            if len(cells) > 1:
                width = len(cells)
                if record[0].count(spaced) == width - 1 and '"' not in record[0]:
                    cells = SpacedCells(cells)
            elif cells and width and '"' in cells[0]:
                cells = _quoted_whole(cells[0], separator, width) or cells
            yield number, cells if cells != [""] else ()
            number += len(record)
            record.clear()
    except csv.Error:
        raise CapstextError(
            f"{name}, line {number}: a double quote opens a cell and is not closed. "
            'Close it, and write a quote inside the cell as "".'
        ) from None


def _without_backslashes(line: str, separator: str, width: int) -> str:
    """Double the quotes that Spark and MySQL escape, unless the line is valid CSV as it is."""
    if _strict_cells(line, separator):
        return line
    doubled = re.sub(r'\\(["\\])', lambda match: '""' if match[1] == '"' else match[1], line)
    count = len(_strict_cells(doubled, separator))
    if _strict_cells(line + '"', separator):  # It may be valid, with a cell that goes on below.
        is_row = count > 1 and width in (0, count) and f'\\""{separator} ' not in line
        return doubled if is_row else line
    return doubled if count else line


def _quoted_whole(cell: str, separator: str, width: int) -> list[str] | None:
    """Split a row that Excel, expecting another separator, saved again as one quoted cell."""
    cells = _strict_cells(cell, separator)
    is_prose = f"{separator} " in QUOTED.sub("", cell)
    return cells if len(cells) == width and not is_prose else None


def _strict_cells(line: str, separator: str) -> list[str]:
    """Split one row, or return no cells if its quoting is faulty."""
    try:
        return next(csv.reader([line], delimiter=separator, skipinitialspace=True, strict=True))
    except csv.Error:
        return []


def _tab_rows(lines: Iterable[str]) -> Iterator[tuple[int, Fields]]:
    """Split TSV lines. Not all programs quote cells, so only well-formed quoting counts."""
    source = iter(lines)
    ahead: deque[str] = deque()
    number = width = 0
    while True:
        line = ahead.popleft() if ahead else next(source, None)
        if line is None:
            return
        number += 1
        start = number
        cells = line.split("\t")
        quoted = _quoted_row(line, width, ahead, source) if '"' in line else None
        if quoted:
            cells, count = quoted
            number += count
        elif '"' in line:
            while count := _continuation(cells[-1], ahead, source):
                line = "\n".join([line, *(ahead.popleft() for _ in range(count))])
                number += count
                cells = line.split("\t")
            if len(cells) > width > 1:
                joined = re.findall(rf"(?:^|\t)({QUOTED.pattern}(?=\t|\Z)|[^\t]*)", line)
                cells = joined if len(joined) == width else cells
            cells = [c[1:-1].replace('""', '"') if QUOTED.fullmatch(c) else c for c in cells]
        if width < 2:
            width = len(cells)
        yield start, cells if line else ()


def _quoted_row(
    line: str, width: int, ahead: deque[str], source: Iterator[str]
) -> tuple[list[str], int] | None:
    """Return a row whose quoted cells hold tabs and line breaks, and its count of extra lines.

    Lines that mostly make whole rows by themselves are left alone: their quotes are characters.
    """
    if width < 2 or not (line.count('"') % 2 and re.search('(?:^|\t)"', line)):
        return None
    lines = [line]

    def feed() -> Iterator[str]:
        yield line + "\n"
        for following in _look_ahead(ahead, source):
            lines.append(following)
            yield following + "\n"

    try:
        cells = next(csv.reader(feed(), delimiter="\t", strict=True))
    except csv.Error:
        return None
    alone = [each.split("\t") for each in lines if each.strip()]
    whole = sum(len(own) == width and (width > 2 or all(own)) for own in alone)
    if len(cells) != width or 2 * whole > len(alone) or len(lines) == 1:
        return None
    for _ in lines[1:]:
        ahead.popleft()
    return cells, len(lines) - 1


def _continuation(cell: str, ahead: deque[str], source: Iterator[str]) -> int:
    """Count the extra lines of a quoted cell, or return 0 if its quote is only a character."""
    if len(cell) < 2 or cell[0] != '"' or not INSIDE_QUOTES.fullmatch(cell, 1):
        return 0
    for count, line in enumerate(_look_ahead(ahead, source), 1):
        part, tab, _ = line.partition("\t")
        if QUOTED.fullmatch('"' + part):
            return count
        if tab or not INSIDE_QUOTES.fullmatch(part):
            break
    return 0


def _look_ahead(ahead: deque[str], source: Iterator[str]) -> Iterator[str]:
    """Yield the next lines, and keep them in `ahead` to be read again."""
    yield from ahead
    for line in islice(source, MAX_QUOTED_LINES - len(ahead)):
        ahead.append(line)
        yield line
