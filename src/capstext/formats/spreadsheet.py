"""This module writes inputs beside their predictions, as CSV or Excel without formulas."""

import csv
import io
import json
import re
import shutil
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from datetime import date, datetime
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, BinaryIO

from capstext.config import Task
from capstext.data.inputs import Input
from capstext.errors import CapstextError
from capstext.formats.inputs import Inputs
from capstext.formats.labels import separator_to_write
from capstext.formats.table import Cells

Prediction = Mapping[str, Any]

FORMULA = re.compile(r"[\t\r]|\s*[-+=@]")
SIGNED_NUMBER = re.compile(r"[-+]([0-9]+([.,][0-9]*)?|\.[0-9]+)([eE][-+]?[0-9]+)?")
# Numbers that Excel shows as they were written, unlike 007, 1.50 or a 16-digit id.
EXACT_NUMBER = re.compile(r"(?=.{1,15}\Z)(0|-?[1-9][0-9]*|-?(0|[1-9][0-9]*)\.[0-9]*[1-9])")
EXCEL_ROWS, EXCEL_COLUMNS, EXCEL_CELL_LENGTH = 1_048_576, 16_384, 32_767


class Grid:
    """A grid turns chunks of predictions into rows, of which the very first is the header."""

    def __init__(self, inputs: Inputs, task: Task) -> None:
        self.inputs, self.task = inputs, task
        self.separator = separator_to_write(inputs.hints)
        self.started = False
        self.sentences = 0

    def rows(
        self, chunk: list[tuple[Input, Prediction]], *, numbers: bool = False
    ) -> Iterator[Cells]:
        """Yield a chunk's rows. With `numbers`, input cells that spell a number become one."""
        if not self.started:
            self.started = True
            yield self._header(chunk[0][1] if chunk else {})
        for record, prediction in chunk:
            for cells, added in zip(record.rows, self._added(prediction), strict=True):
                yield [*(map(_as_number, cells) if numbers else cells), *added]

    def _header(self, first: Prediction) -> list[str]:
        hints, per_word = self.inputs.hints, self.inputs.row_per_word
        if self.task == "classify":
            plural = "s" if hints.label_set else ""
            added = [f"predicted_label{plural}", f"confidence{plural}"]
            for rank in range(1, len(first.get("top", ())) + 1):
                added += [f"label_{rank}", f"confidence_{rank}"]
            added += ["novelty"] * ("novelty" in first)
        else:
            plural = "" if per_word else "s"
            joint = hints.more_tag_columns and [hints.tag_column, *hints.more_tag_columns]
            tags = [f"predicted_{name}" for name in joint or [f"tag{plural}"]]
            lead = "sentence_number" if per_word else "predicted_tokens"
            added = [lead, *tags, f"confidence{plural}"]
        names = self.inputs.columns
        if not any(names):
            names = [f"column_{number}" for number in range(1, len(names) + 1)]
        taken = {name.casefold() for name in names}
        while taken.intersection(added):
            added = [f"new_{name}" for name in added]
        return [*names, *added]

    def _added(self, prediction: Prediction) -> list[Cells]:
        if self.task == "classify":
            guesses = [prediction, *prediction.get("top", ())]
            cells = [cell for guess in guesses for cell in self._label_cells(guess)]
            return [[*cells, prediction["novelty"]] if "novelty" in prediction else cells]
        confidences = [round(confidence, 6) for confidence in prediction["confidences"]]
        columns = prediction.get("columns", {"tag": prediction["tags"]}).values()
        if not self.inputs.row_per_word:
            lists = prediction["tokens"], *columns, confidences
            return [[" ".join("_" if x is None else str(x) for x in items) for items in lists]]
        self.sentences += 1
        return [(self.sentences, *cells) for cells in zip(*columns, confidences, strict=True)]

    def _label_cells(self, guess: Prediction) -> Cells:
        if "labels" not in guess:
            return guess["label"], round(guess["confidence"], 6)
        labels = self.separator.join(map(str, guess["labels"]))
        return labels, " ".join(map(str, guess["confidences"]))


def distinct_names(columns: Sequence[str]) -> list[str]:
    """Make keys of column names, of which some may be missing or the same."""
    taken, names = set(columns), dict[str, None]()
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


def _as_number(cell: str) -> str | float:
    return float(cell) if EXACT_NUMBER.fullmatch(cell) else cell


def _as_text(cell: Any) -> str:
    if isinstance(cell, list | dict):
        return json.dumps(cell, ensure_ascii=False, default=str)
    return "" if cell is None else str(cell)


def _excel_length(text: str) -> int:
    """Count UTF-16 units, as Excel does. A lone surrogate is written as its escape."""
    return len(text.encode("utf-16-le", "backslashreplace")) // 2


def csv_text(rows: Iterable[Cells], separator: str) -> str:
    def inert(cell: Any) -> str:
        text = cell if type(cell) is str else _as_text(cell)
        return "'" + text if FORMULA.match(text) and not SIGNED_NUMBER.fullmatch(text) else text

    buffer = io.StringIO()
    writer = csv.writer(buffer, delimiter=separator)
    writer.writerows(map(inert, cells) for cells in rows)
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

    def write_cell(column: int, cell: Any) -> None:
        if isinstance(cell, int | float) and abs(cell) < 1e15:
            sheet.write(row, column, cell)
        elif isinstance(cell, date) and cell.year >= 1900:
            sheet.write_datetime(row, column, cell, moment if isinstance(cell, datetime) else day)
        elif _excel_length(text := _as_text(cell)) > EXCEL_CELL_LENGTH:
            limit = f"{EXCEL_CELL_LENGTH:,} characters a cell, where an emoji counts as two"
            raise too_big(f"row {row + 1} is over Excel's {limit}")
        elif text.startswith("<r>") and text.endswith("</r>"):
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
