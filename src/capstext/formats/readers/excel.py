"""A workbook from Excel or LibreOffice gives the table on one of its sheets."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from xml.etree.ElementTree import ParseError

from capstext.data.values import plain
from capstext.errors import CapstextError, nearest_name
from capstext.formats.parsing.header import Header, find_header
from capstext.formats.parsing.margins import TITLE_ROWS
from capstext.formats.parsing.merged_cells import Merge, with_merged_cells
from capstext.formats.parsing.names import count_known_names
from capstext.formats.parsing.sheets import without_gaps
from capstext.formats.readers.format import Dialect, Format
from capstext.formats.sources.containers import UNPACKING_FAULTS, WORKBOOK_SUFFIXES
from capstext.formats.sources.source import Source
from capstext.formats.tables.table import Cells, Row, Table

logger = logging.getLogger(__name__)

SIGNATURES = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")


class _Workbook:
    """An opened workbook, which loads each sheet once."""

    def __init__(self, source: Source) -> None:
        from python_calamine import CalamineWorkbook, SheetVisibleEnum

        self._name = source.name
        self._grids: dict[str, list[Cells]] = {}
        self.merges: dict[str, list[Merge]] = {}  # of each loaded sheet, those of several rows
        with self._reading():
            stream, self._moved_rows = without_gaps(source.name, source.seekable())
            self._book = CalamineWorkbook.from_filelike(stream)
        self.sheets = self._book.sheet_names
        described = self._book.sheets_metadata
        self.visible = [each.name for each in described if each.visible == SheetVisibleEnum.Visible]

    def grid(self, sheet: str) -> list[Cells]:
        if sheet not in self._grids:
            with self._reading():
                self._load(sheet)
        return self._grids[sheet]

    def _load(self, sheet: str) -> None:
        from python_calamine import MergedCellsNotSupported

        try:
            loaded = self._book.get_sheet_by_name(sheet, load_merged_cells=True)
            ranges = loaded.merged_cell_ranges
        except MergedCellsNotSupported:  # in .ods
            loaded, ranges = self._book.get_sheet_by_name(sheet, load_merged_cells=False), []
        self._grids[sheet] = list(loaded.to_python(skip_empty_area=False))
        merges = (Merge(top + 1, bottom + 1, left) for (top, left), (bottom, _) in ranges)
        self.merges[sheet] = [each for each in merges if each.last_row > each.first_row]

    def rows(self, sheet: str) -> Iterator[Row]:
        """Stream a sheet's rows under their own numbers."""
        numbers = self._moved_rows.get(sheet, {})
        numbered = enumerate(self.grid(sheet), 1)
        return ((numbers.get(n, n), list(map(plain, cells))) for n, cells in numbered)

    def keep_only(self, sheet: str) -> None:
        self._grids = {sheet: self.grid(sheet)}

    @contextmanager
    def _reading(self) -> Iterator[None]:
        from python_calamine import CalamineError

        try:
            yield
        except (CalamineError, *UNPACKING_FAULTS, ParseError, KeyError) as error:
            raise CapstextError(
                f"{self._name} is not a readable Excel workbook ({error}). "
                "Save it again as .xlsx without a password, or as CSV."
            ) from None


@dataclass(frozen=True)
class _Sheet(Dialect):
    name: str
    header: Header

    def read(self, source: Source) -> Table:
        book = source.once(_Workbook)
        rows = book.rows(self.name)
        if merges := [x for x in book.merges[self.name] if x.first_row > self.header.last_row]:
            rows = with_merged_cells(rows, merges)
        table = self.header.table(source.name, rows, "row", may_overflow=False)
        return replace(table, sheet=self.name)

    def without_header(self) -> Dialect:
        return replace(self, header=Header([""] * len(self.header.names)))

    def describe(self) -> dict[str, str | int]:
        return {"sheet": self.name, **self.header.describe()}


def _detect(source: Source) -> _Sheet:
    book = source.once(_Workbook)
    asked = source.guidance.options.sheet
    if asked is None:
        sheet = _likeliest_sheet(source, book)
    else:
        sheet = _find_sheet(source.name, book.sheets, asked)
    book.keep_only(sheet)
    return _Sheet(sheet, find_header(source.name, book.rows(sheet), source.guidance))


def _likeliest_sheet(source: Source, book: _Workbook) -> str:
    """Prefer a sheet with a header, since a cover or notes may come before the data."""
    if not book.visible:
        raise CapstextError(
            f"{source.name} has no visible sheet. Give --sheet a hidden one's name."
        )

    def promise(sheet: str) -> tuple[int, bool, bool]:
        grid = book.grid(sheet)
        counts = (count_known_names(row, source.guidance.column_names) for row in grid[:TITLE_ROWS])
        is_table = len(grid) > 1 and len(grid[0]) > 1
        return min(max(counts, default=0), 2), is_table, bool(grid)

    chosen = max(book.visible, key=promise)
    if sum(bool(book.grid(sheet)) for sheet in book.visible) > 1:
        message = "%s: reading sheet %r; --sheet chooses among %s."
        logger.info(message, source.name, chosen, book.visible)
    return chosen


def _find_sheet(name: str, sheets: list[str], asked: str) -> str:
    for sheet in sheets:
        if sheet.strip().casefold() == asked.strip().casefold():
            return sheet
    if asked.isdecimal() and 1 <= int(asked) <= len(sheets):
        return sheets[int(asked) - 1]
    raise CapstextError(
        f"{name} has no sheet {asked!r}.{nearest_name(asked, sheets)} "
        f"Give --sheet one of: {', '.join(sheets)}."
    )


EXCEL = Format(
    "excel", WORKBOOK_SUFFIXES, lambda source: source.signature.startswith(SIGNATURES), _detect
)
