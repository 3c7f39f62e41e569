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
from typing import TYPE_CHECKING, BinaryIO

from capstext.errors import CapstextError
from capstext.formats.cells.formulas import guarded
from capstext.formats.tables.table import Cells

if TYPE_CHECKING:
    from xlsxwriter import Workbook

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

    with TemporaryDirectory() as scratch:
        settings = {"constant_memory": True, "tmpdir": scratch, "remove_timezone": True}
        # XlsxWriter leaves a file that fails half open, to complain again when it is collected.
        whole = Path(scratch, "book.xlsx")
        try:
            with Workbook(whole, settings) as book:
                yield _Sheet(book, name, title, widths).append
        except XlsxFileError as error:
            raise _too_big(name, f"cannot finish the workbook ({error})") from None
        with whole.open("rb") as finished:
            shutil.copyfileobj(finished, file)


class _Sheet:
    """A worksheet under a frozen header. `name` is that of its file, for messages."""

    def __init__(self, book: "Workbook", name: str, title: str, widths: Sequence[int]) -> None:
        self._name = name
        self._row = 0
        self._sheet = book.add_worksheet(title)
        for column, width in enumerate(widths):
            self._sheet.set_column(column, column, width)
        self._sheet.freeze_panes(1, 0)
        self._day = book.add_format({"num_format": "yyyy-mm-dd"})
        self._moment = book.add_format({"num_format": "yyyy-mm-dd hh:mm:ss"})

    def append(self, rows: Iterable[Cells]) -> None:
        for cells in rows:
            if self._row == EXCEL_ROWS or len(cells) > EXCEL_COLUMNS:
                limit = f"{EXCEL_ROWS:,} rows of {EXCEL_COLUMNS:,} cells"
                raise _too_big(self._name, f"Excel holds {limit} at most")
            for column, cell in enumerate(cells):
                self._write_cell(column, cell)
            self._row += 1

    def _write_cell(self, column: int, cell: object) -> None:
        if isinstance(cell, int | float) and abs(cell) < 1e15:
            self._sheet.write(self._row, column, cell)
        elif isinstance(cell, date) and cell.year >= 1900:
            style = self._moment if isinstance(cell, datetime) else self._day
            self._sheet.write_datetime(self._row, column, cell, style)
        else:
            self._write_text(column, _as_text(cell))

    def _write_text(self, column: int, text: str) -> None:
        if _excel_length(text) > EXCEL_CELL_LENGTH:
            limit = f"{EXCEL_CELL_LENGTH:,} characters a cell, where an emoji counts as two"
            raise _too_big(self._name, f"row {self._row + 1} is over Excel's {limit}")
        if text.startswith("<r>") and text.endswith("</r>"):
            # XlsxWriter would copy such a string into the file as its own markup.
            self._sheet.write_rich_string(self._row, column, text[0], text[1], text[2:])
        elif text:
            escaped = text.encode(errors="backslashreplace").decode()
            self._sheet.write_string(self._row, column, escaped)


def _too_big(name: str, what: str) -> CapstextError:
    return CapstextError(f"{name}: {what}. Write to a .csv or .jsonl file instead.")
