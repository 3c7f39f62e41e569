"""Write a list of entries: as a table to read, JSON Lines, or a sheet to fill in."""

import json
import sys
from collections.abc import Iterable, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, Self

from capstext.errors import CapstextError
from capstext.formats.tables.table import Cells
from capstext.storage.atomic_write import atomic_write, check_writable
from capstext.writers.json_lines import safe_json
from capstext.writers.predictions import SUFFIX_FORMATS, UNWRITABLE_SUFFIXES
from capstext.writers.rendering import emit_text
from capstext.writers.spreadsheet import csv_text, excel_sheet

ListFormat = Literal["table", "jsonl", "csv"]

_WIDEST_COLUMN = 80  # of a workbook, in characters


@dataclass(frozen=True)
class Listing:
    """Where a list will go, which is checked before the work that makes it."""

    format: str
    out: Path | None
    bom: bool = False

    @classmethod
    def to(
        cls, out: Path | None, format: str | None, sources: Iterable[Path], bom: bool = False
    ) -> Self:
        suffix = out.suffix.lower() if out else ""
        if suffix in UNWRITABLE_SUFFIXES or (suffix == ".xlsx" and format not in (None, "csv")):
            raise CapstextError(
                f"Cannot write {format or 'the list'} to {out}. End the name in .csv, .tsv, .xlsx "
                "or .jsonl, and leave out --format."
            )
        if out:
            check_writable(out, sources)
        usual = "table" if out is None and sys.stdout.isatty() else "jsonl"
        format = format or SUFFIX_FORMATS.get(suffix, usual)
        if bom and (format != "csv" or suffix == ".xlsx"):
            raise CapstextError("--bom is for CSV and TSV. Pass --format csv, or leave it out.")
        return cls(format, out, bom)

    def write_text(self, text: str) -> None:
        with ExitStack() as stack:
            file = stack.enter_context(atomic_write(self.out, None)) if self.out else None
            marked_text = "\ufeff" + text if self.bom else text
            emit_text(marked_text, file, for_people=self.format == "table")

    def write_json(self, entries: Iterable[Mapping[str, object]]) -> None:
        lines = (json.dumps(entry, ensure_ascii=False, default=str) + "\n" for entry in entries)
        self.write_text(safe_json("".join(lines)))

    def write_sheet(self, rows: Sequence[Cells], title: str) -> None:
        """Write rows, of which the first is the header, as CSV, TSV or a workbook."""
        suffix = self.out.suffix.lower() if self.out else ""
        if not (self.out and suffix == ".xlsx"):
            self.write_text(csv_text(rows, "\t" if suffix == ".tsv" else ","))
            return
        widths = [0] * max(map(len, rows), default=0)
        for cells in rows:
            for place, cell in enumerate(cells):
                widths[place] = min(max(widths[place], len(str(cell)) + 2), _WIDEST_COLUMN)
        with (
            atomic_write(self.out, None) as file,
            excel_sheet(file, str(self.out), title, widths) as append,
        ):
            append(rows)


def sheet_rows(
    entries: Iterable[Mapping[str, object]], columns: Sequence[str], joint: str
) -> list[Cells]:
    """Lay entries out under a header. `joint` goes between the items of a list."""

    def cell(value: object) -> object:
        return joint.join(map(str, value)) if isinstance(value, list) else value

    return [columns, *([cell(entry.get(name)) for name in columns] for entry in entries)]
