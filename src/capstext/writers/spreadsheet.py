"""Write rows as CSV or as an Excel workbook, in which no text becomes a formula."""

import csv
import io
import json
import shutil
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from datetime import date, datetime
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import BinaryIO

from capstext.errors import CapstextError
from capstext.formats.cells.formulas import guarded
from capstext.formats.tables.table import Cells

EXCEL_ROWS = 1_048_576
EXCEL_COLUMNS = 16_384
EXCEL_CELL_LENGTH = 32_767


def distinct_names(columns: Sequence[str]) -> list[str]:
    """Make keys of column names, of which some may be missing or the same."""
    taken = set(columns)
    names: dict[str, None] = {}  # an ordered set
    for number, column in enumerate(columns, 1):
        name = column
        if not column or column in names:
            # Repeats are numbered as pandas does it, which the readers know.
            stem, first = (f"{column}.", 1) if column else ("column_", number)
            numbered = (f"{stem}{n}" for n in count(first))
            name = next(each for each in numbered if each not in taken)
        taken.add(name)
        names[name] = None
    return list(names)


def _as_text(cell: object) -> str:
    if isinstance(cell, list | dict):
        return json.dumps(cell, ensure_ascii=False, default=str)
    return "" if cell is None else str(cell)


def _excel_length(text: str) -> int:
    """Count UTF-16 units, as Excel does. A lone surrogate is written as its escape."""
    return len(text.encode("utf-16-le", "backslashreplace")) // 2


def csv_text(rows: Iterable[Cells], separator: str) -> str:
    buffer = io.StringIO()
    writer = csv.writer(buffer, delimiter=separator)
    for cells in rows:
        writer.writerow([guarded(cell if type(cell) is str else _as_text(cell)) for cell in cells])
    return buffer.getvalue()


@contextmanager
def excel_sheet(
    file: BinaryIO, name: str, title: str = "predictions", widths: Sequence[int] = ()
) -> Iterator[Callable[[Iterable[Cells]], None]]:
    """Provide a function that appends rows to a workbook, which is kept on disk as it grows."""
    from xlsxwriter import Workbook
    from xlsxwriter.exceptions import XlsxFileError

    row = 0

    def too_big(what: str) -> CapstextError:
        return CapstextError(f"{name}: {what}. Write to a .csv or .jsonl file instead.")

    def write_cell(column: int, cell: object) -> None:
        if isinstance(cell, int | float) and abs(cell) < 1e15:
            sheet.write(row, column, cell)
        elif isinstance(cell, date) and cell.year >= 1900:
            sheet.write_datetime(row, column, cell, moment if isinstance(cell, datetime) else day)
        else:
            write_text(column, _as_text(cell))

    def write_text(column: int, text: str) -> None:
        if _excel_length(text) > EXCEL_CELL_LENGTH:
            limit = f"{EXCEL_CELL_LENGTH:,} characters a cell, where an emoji counts as two"
            raise too_big(f"row {row + 1} is over Excel's {limit}")
        if text.startswith("<r>") and text.endswith("</r>"):
            # XlsxWriter would copy such a string into the file as its own markup.
            sheet.write_rich_string(row, column, text[0], text[1], text[2:])
        elif text:
            sheet.write_string(row, column, text.encode(errors="backslashreplace").decode())

    def append(rows: Iterable[Cells]) -> None:
        nonlocal row
        for cells in rows:
            if row == EXCEL_ROWS or len(cells) > EXCEL_COLUMNS:
                raise too_big(f"Excel holds {EXCEL_ROWS:,} rows of {EXCEL_COLUMNS:,} cells at most")
            for column, cell in enumerate(cells):
                write_cell(column, cell)
            row += 1

    with TemporaryDirectory() as scratch:
        settings = {"constant_memory": True, "tmpdir": scratch, "remove_timezone": True}
        # XlsxWriter leaves a file that fails half open, to complain again when it is collected.
        whole = Path(scratch, "book.xlsx")
        try:
            with Workbook(whole, settings) as book:
                sheet = book.add_worksheet(title)
                for column, width in enumerate(widths):
                    sheet.set_column(column, column, width)
                sheet.freeze_panes(1, 0)
                day = book.add_format({"num_format": "yyyy-mm-dd"})
                moment = book.add_format({"num_format": "yyyy-mm-dd hh:mm:ss"})
                yield append
        except XlsxFileError as error:
            raise too_big(f"cannot finish the workbook ({error})") from None
        with whole.open("rb") as finished:
            shutil.copyfileobj(finished, file)
