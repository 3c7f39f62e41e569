"""Tell the titles above a table's data, and the totals and footers under it, from the data.

Such a line may have as many cells as a row, so only a row that is unlike the others is suspected,
and then its signs are counted. To lose a row is worse than to keep a title, so a line that is
written as the rows are needs two signs in its own cells. Any other needs one sign in training, and
two if it is to be predicted. A suspect is always named in a warning.
"""

import logging
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from enum import Enum, auto
from functools import cached_property
from itertools import islice, pairwise, takewhile
from statistics import fmean

from capstext.formats.parsing.names import word_count
from capstext.formats.parsing.repeated_headers import RepeatedHeader
from capstext.formats.parsing.subheaders import is_typed
from capstext.formats.tables.table import WIDE, Cells, Row, SpacedCells, Table, cell_text, is_blank
from capstext.text.cell_numbers import is_missing, number_in

logger = logging.getLogger(__name__)

TITLE_ROWS = 12  # The most rows that a title or a footer takes up.
_MOSTLY = 0.7
_FEWEST_ROWS = 4  # With fewer, no row is unlike the others.
_PROSE_WORDS = 3
_ROWS_HELD = 100  # Rows are passed on in runs, which is quicker than one by one.
_YEAR = re.compile(r"\b(19|20)\d\d\b")
_TOTAL = re.compile(
    r"((grand |sub)?total[es]?( rows| records| tickets)?|sum|average|mean|count"
    r"|(gesamt)?(summe|ergebnis)|gesamt|mittelwert|total g[eé]n[eé]ral|totaal):?( [\d.,]+)?"
    r"|\(?\d+ rows?( affected| selected)?[.)]?",
    re.IGNORECASE,
)


class _Sign(Enum):
    CLASH = auto()  # A cell is of another kind than its column, as a date among labels is.
    DATED = auto()  # It is a few words with a year.
    TOTAL = auto()  # It is a word such as `Total`, with numbers.
    GAP = auto()  # A blank line divides it from the data.
    HEADER = auto()  # The header comes again under it.


_AROUND = frozenset({_Sign.GAP, _Sign.HEADER})  # The signs that a real row may have by chance.


class _Column:
    """What one column's values are like. The `inner` ones are far from the table's ends."""

    def __init__(self, values: list[str], inner: list[str]) -> None:
        self._counts = Counter(value.casefold() for value in values)
        recurring = [value for value in values if self.knows(value)]
        self._usual = {*recurring, *inner}
        self.has_classes = len(recurring) > _MOSTLY * len(values)
        self.has_rare_classes = not all(map(self.knows, inner))
        self.has_numbers = sum(map(_is_number_or_date, inner)) > _MOSTLY * len(inner)
        self.has_prose = bool(inner) and fmean(map(word_count, inner)) >= _PROSE_WORDS
        self._inner = inner

    @cached_property
    def _numbers(self) -> list[float]:
        return [abs(number) for number in map(number_in, self._inner) if number is not None]

    def is_dwarfed_by(self, cell: str) -> bool:
        """Tell whether a cell is far beyond the column's numbers, as their sum or a year is."""
        if not (self.has_numbers and self._numbers):
            return False
        number = number_in(cell)
        return is_typed(cell) if number is None else abs(number) > 2 * max(self._numbers)

    def knows(self, cell: str) -> bool:
        return self._counts[cell.casefold()] > 1

    def clashes_with(self, cell: str) -> bool:
        if self.has_numbers:
            return not (_is_number_or_date(cell) or is_missing(cell))
        if not self.has_classes or self.knows(cell):
            return False
        has_strange_digits = _has_digits(cell) and not any(map(_has_digits, self._usual))
        return has_strange_digits or word_count(cell) > max(2, *map(word_count, self._usual))


class _Body:
    """The filled rows of a table, with any titles and footers still among them."""

    def __init__(self, rows: Sequence[Row]) -> None:
        self._rows = rows
        edge = min(TITLE_ROWS, len(rows) // 4)
        self._inside = slice(edge, len(rows) - edge)

    @cached_property
    def _grid(self) -> list[list[str]]:
        return [_texts(cells) for _, cells in self._rows]

    @cached_property
    def _inner(self) -> list[list[str]]:
        return self._grid[self._inside]

    @cached_property
    def _has_gaps(self) -> bool:
        gaps = sum(map(_has_gap, pairwise(self._rows[self._inside])))
        return gaps > 1 + len(self._rows) // 100

    @cached_property
    def _columns(self) -> list[_Column]:
        def values(grid: list[list[str]], place: int) -> list[str]:
            return [cells[place] for cells in grid if place < len(cells) and cells[place]]

        places = range(max(map(len, self._inner), default=0))
        return [_Column(values(self._grid, n), values(self._inner, n)) for n in places]

    @cached_property
    def _has_spaces(self) -> bool:
        inner = self._rows[self._inside]
        return 2 * sum(isinstance(cells, SpacedCells) for _, cells in inner) > len(inner)

    @cached_property
    def _fewest_cells(self) -> int:
        return min((sum(map(bool, cells)) for cells in self._inner), default=0)

    def is_regular(self, row: Row) -> bool:
        """Tell whether a line is written as the rows are, whatever its cells say."""
        cells = _texts(row[1])
        if isinstance(row[1], SpacedCells) and not self._has_spaces:
            return False
        is_caption = cells[0].endswith(":") and word_count(cells[0]) <= 2  # as `Exported on:`
        fits = sum(map(bool, cells)) >= self._fewest_cells and not any(cells[len(self._columns) :])
        return fits and not is_caption

    def are_enough(self, row: Row, signs: set[_Sign], *, keeps_rows: bool) -> bool:
        if self.is_regular(row):
            return len(signs if _Sign.TOTAL in signs else signs - _AROUND) >= 2
        return len(signs) >= (2 if keeps_rows else 1)

    def sets_apart(self, above: Row, below: Row) -> bool:
        return _has_gap((above, below)) and not self._has_gaps

    def signs(self, row: Row) -> set[_Sign] | None:
        """List a row's own signs of being no data, or return None if it is like the others."""
        cells = _texts(row[1])
        if len(self._rows) < _FEWEST_ROWS or len(self._columns) < 2:
            return None
        if self._has_usual_classes(cells):
            return None
        filled = self._filled(cells)
        is_total, is_regular = _is_total(cells), self.is_regular(row)
        # Any row may have an outlier, so that counts only with another ground for doubt.
        doubted = [(c, x) for c, x in filled if is_total or not is_regular or _YEAR.search(x)]
        outliers = [(column, cell) for column, cell in doubted if column.is_dwarfed_by(cell)]
        clashes = len(outliers) + sum(column.clashes_with(cell) for column, cell in filled)
        signs = {_Sign.CLASH} if clashes else set()
        if is_total:
            return signs | {_Sign.TOTAL}
        # A row's own id or date outweighs an odd label.
        numbers = sum(
            c.has_numbers and not c.has_classes and _is_number_or_date(x)
            for c, x in filled
            if (c, x) not in outliers
        )
        if numbers >= max(clashes, 1):
            return None
        if is_dated_title(cells):
            has_new_class = not is_regular and any(column.has_classes for column, _ in filled)
            signs |= {_Sign.DATED, _Sign.CLASH} if has_new_class else {_Sign.DATED}
        return signs if signs or self._stands_out(cells) else None

    def _filled(self, cells: list[str]) -> list[tuple[_Column, str]]:
        return [(column, cell) for column, cell in zip(self._columns, cells, strict=False) if cell]

    def _has_usual_classes(self, cells: list[str]) -> bool:
        if len(cells) > len(self._columns):  # A separator in its text may have moved its label.
            return any(c.has_classes and any(map(c.knows, cells)) for c in self._columns)
        known = [column.knows(cell) for column, cell in self._filled(cells) if column.has_classes]
        return any(known) and 2 * sum(known) >= len(known)

    def _stands_out(self, cells: list[str]) -> bool:
        """Tell whether, among texts, it alone has a class of its own, or only one cell."""
        if not any(column.has_prose for column in self._columns):
            return False
        if _is_lone(cells):
            return not any(map(_is_lone, self._inner))
        return any(c.has_classes and not c.has_rare_classes for c, _ in self._filled(cells))


def is_dated_title(cells: list[str]) -> bool:
    """Tell whether a row could be a title such as `Support tickets, March 2026`, cut at commas."""
    filled = list(filter(None, cells))
    is_short = 1 < len(filled) <= 3 and all(word_count(cell) <= 3 for cell in filled)
    return is_short and any(map(_YEAR.search, filled))


def count_titles(rows: Sequence[Row], *, keeps_rows: bool) -> tuple[int, list[str]]:
    """Count the titles at the top of filled rows, and word the warnings about them."""
    body = _Body(rows)
    count = suspects = 0
    seen: set[_Sign] = set()
    for row, below in pairwise(rows[: min(TITLE_ROWS, len(rows) // 3) + 1]):
        signs = body.signs(row)
        if signs is None:
            break
        if body.sets_apart(row, below):
            signs.add(_Sign.GAP)
        suspects += 1
        if not body.is_regular(row):  # The lines of a title bear each other out.
            seen |= signs
            signs = seen if signs else signs
        if body.are_enough(row, signs, keeps_rows=keeps_rows):
            count = suspects  # All above a title is title too.
    warnings = [left_out(rows[0][1], "a title")] if count else []
    doubtful = [cells for _, cells in rows[count:suspects] if not _is_lone(_texts(cells))]
    return count, warnings + [_kept(cells, "a title") for cells in doubtful[:1]]


class Footers:
    """Finds what follows the data, at a table's end or where the next of joined files begins."""

    def __init__(self, table: Table, head: list[Row], *, keeps_rows: bool) -> None:
        """`head` is the first rows under the table's header."""
        self._table = table
        self._is_header = RepeatedHeader(table, head).is_in
        first_file = takewhile(lambda row: not self._is_header(row), head)
        self._sample = [row for row in first_file if not is_blank(row[1])]
        self._body = _Body(self._sample)
        self._keeps_rows = keeps_rows
        self._warned: set[bool] = set()  # Once of a row that is left out, and once of one kept.

    def left_out_of(self, rows: Iterable[Row]) -> Iterator[Row]:
        """Stream the rows, without footers and repeated headers. The last few are held back."""
        held: list[Row] = []
        most = _ROWS_HELD
        for row in rows:
            if self._is_header(row):
                yield from self._without_footer(held, {_Sign.HEADER})
                held = []
                continue
            held.append(row)
            if len(held) > most:
                start = next(iter(_last_filled(held)), len(held))
                yield from held[:start]
                del held[:start]
                most = 2 * len(held) + _ROWS_HELD
        yield from self._without_footer(held, set())

    def _without_footer(self, last: list[Row], given: set[_Sign]) -> list[Row]:
        filled = [last[place] for place in _last_filled(last)]
        for place, (above, row) in enumerate(pairwise(filled), 1):
            gap = {_Sign.GAP} if self._body.sets_apart(above, row) else set()
            # New labels are added at a file's end, so an odd cell alone starts no footer.
            if not (given or gap or _is_total(_texts(row[1]))):
                continue
            if any(self._body.signs(each) is None for each in filled[place:]):
                continue
            # A long file may have labels at its end that its first rows lack.
            body = _Body([each for each in self._sample if each[0] < filled[0][0]] + filled)
            if None in map(body.signs, filled[place:]):
                continue
            is_sure = self._is_sure(body, row, gap | given)
            self._warn(row, is_left_out=is_sure)
            if is_sure:  # A blank line takes its place, since a sentence may end there.
                kept = [each for each in last if each[0] <= above[0]] + [(row[0], ())]
                return kept + self._rows_under_footer(body, filled[place + 1 :])
        return last

    def _is_sure(self, body: _Body, row: Row, around: set[_Sign]) -> bool:
        signs = around.union(body.signs(row) or ())
        return body.are_enough(row, signs, keeps_rows=self._keeps_rows)

    def _rows_under_footer(self, body: _Body, suspects: list[Row]) -> list[Row]:
        """Keep those that may be rows with new labels, which were added under a note or a total."""
        regular = filter(body.is_regular, suspects)
        rows = [row for row in regular if not self._is_sure(body, row, {_Sign.GAP})]
        for row in rows[:1]:
            self._warn(row, is_left_out=False)
        return rows

    def _warn(self, row: Row, *, is_left_out: bool) -> None:
        if is_left_out not in self._warned:
            self._warned.add(is_left_out)
            wording = left_out if is_left_out else _kept
            message = wording(row[1], "a title, total or footer")
            logger.warning("%s: %s", self._table.where(row[0]), message)


def _last_filled(rows: list[Row]) -> list[int]:
    """Return the places of the rows that may be a footer, and of the one above them."""
    places = (place for place in reversed(range(len(rows))) if not is_blank(rows[place][1]))
    return sorted(islice(places, TITLE_ROWS + 1))


def left_out(cells: Cells, kind: str) -> str:
    return f"{_shown(cells)!r} is taken for {kind}, and left out."


def _kept(cells: Cells, kind: str) -> str:
    return f"{_shown(cells)!r} is read as a row. If it is {kind}, delete it."


def _shown(cells: Cells) -> str:
    return ", ".join(filter(None, _texts(cells)))[:60]


def _texts(cells: Cells) -> list[str]:
    return list(map(cell_text, cells[:WIDE]))


def _has_gap(pair: tuple[Row, Row]) -> bool:
    (above, cells), (below, _) = pair
    line_breaks = sum(cell.count("\n") for cell in cells if isinstance(cell, str))
    return below > above + line_breaks + 1


def _is_lone(cells: list[str]) -> bool:
    return sum(map(bool, cells)) == 1


def _is_total(cells: list[str]) -> bool:
    words = [cell for cell in cells if cell and not _is_number_or_date(cell)]
    if len(words) != 1 or not _TOTAL.fullmatch(words[0]):
        return False
    return any(map(_has_digits, cells))


def _is_number_or_date(cell: str) -> bool:
    return is_typed(cell) or number_in(cell) is not None


def _has_digits(cell: str) -> bool:
    return any(map(str.isdecimal, cell))
