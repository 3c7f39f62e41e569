"""A workbook from Excel or LibreOffice gives the table on one of its sheets."""

import logging
from collections.abc import Iterable
from dataclasses import replace
from xml.etree.ElementTree import ParseError

from capstext.data.values import plain
from capstext.errors import CapstextError
from capstext.formats.parsing.header import TITLE_ROWS, table_from_grid
from capstext.formats.parsing.names import count_known_names
from capstext.formats.parsing.sheets import without_gaps
from capstext.formats.sources.containers import UNPACKING_FAULTS, WORKBOOK_SUFFIXES
from capstext.formats.sources.source import Format, Source
from capstext.formats.tables.table import Row, Table

logger = logging.getLogger(__name__)

SIGNATURES = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")


def _read(source: Source) -> Table:
    from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum

    name, sheet, asked = source.name, source.guidance.options.sheet, source.guidance.column_names
    try:
        stream, moved = without_gaps(name, source.seekable())
        book = CalamineWorkbook.from_filelike(stream)
        if sheet is None:
            names = [s.name for s in book.sheets_metadata if s.visible == SheetVisibleEnum.Visible]
        else:
            names = [_find_sheet(name, book.sheet_names, sheet)]
        grids = {n: book.get_sheet_by_name(n).to_python(skip_empty_area=False) for n in names}
    except (CalamineError, *UNPACKING_FAULTS, ParseError, KeyError) as error:
        raise CapstextError(
            f"{name} is not a readable Excel workbook ({error}). "
            "Save it again as .xlsx without a password, or as CSV."
        ) from None

    if not grids:
        raise CapstextError(f"{name} has no visible sheet. Give --sheet a hidden one's name.")

    def promise(sheet_name: str) -> tuple[int, bool, bool]:
        # A cover or notes sheet may come before the data.
        grid = grids[sheet_name]
        known = max((count_known_names(row, asked) for row in grid[:TITLE_ROWS]), default=0)
        return min(known, 2), len(grid) > 1 and len(grid[0]) > 1, bool(grid)

    chosen = max(grids, key=promise)
    if sum(map(bool, grids.values())) > 1:
        logger.info("%s: reading sheet %r; --sheet chooses among %s.", name, chosen, names)
    rows: Iterable[Row] = enumerate((list(map(plain, row)) for row in grids[chosen]), 1)
    if own := moved.get(chosen):
        rows = ((own.get(number, number), cells) for number, cells in rows)
    return replace(table_from_grid(name, rows, asked, "row"), sheet=chosen)


def _find_sheet(name: str, sheets: list[str], asked: str) -> str:
    for sheet in sheets:
        if sheet.strip().casefold() == asked.strip().casefold():
            return sheet
    if asked.isdecimal() and 1 <= int(asked) <= len(sheets):
        return sheets[int(asked) - 1]
    raise CapstextError(f"{name} has no sheet {asked!r}. Give --sheet one of: {', '.join(sheets)}.")


EXCEL = Format(
    "excel", WORKBOOK_SUFFIXES, lambda source: source.signature.startswith(SIGNATURES), _read
)
