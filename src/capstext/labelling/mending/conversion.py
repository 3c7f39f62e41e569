"""Write a mended table in another format, with all its rows and columns."""

import csv
import io
import json
from collections.abc import Iterable
from pathlib import Path

from capstext.formats.tables.table import Cells, is_blank
from capstext.labelling.listing import Listing
from capstext.labelling.mending import arrow, json_files, workbook
from capstext.labelling.mending.changes import CannotMend, Edits, Original
from capstext.writers.spreadsheet import distinct_names

SUFFIXES = (".csv", ".tsv", ".xlsx", ".jsonl")
_DELIMITED = ("csv", "tsv", "declared-separator")
_CHECKS = {
    "excel": workbook.check_results,
    "parquet": arrow.check_bytes,
    "arrow": arrow.check_bytes,
}


def convert(
    original: Original, parts: Iterable[Original], edits: Edits, out: Path, bom: bool
) -> None:
    """`parts` are the files that the table was read from."""
    format = original.table.format
    suffix = out.suffix.lower()
    if format == "conllu":
        raise CannotMend(f"a {suffix} file cannot hold a treebank's comments and token ranges")
    if format == "word-columns" and suffix == ".jsonl":
        raise CannotMend("JSON Lines has no blank rows to end the sentences")
    if format in _CHECKS:
        for part in parts:
            _CHECKS[format](part)
    names = original.table.columns
    rows: list[Cells] = [
        [edits.get(number, {}).get(place, cell) for place, cell in enumerate(cells)]
        for number, cells in original.table.rows
    ]
    keys = distinct_names(names)
    if format == "json" and original.source.tree is None:
        records = _json_records(original, edits)
        names = list(dict.fromkeys(key for record in records for key in record))
        rows = [[record.get(name) for name in names] for record in records]
    else:
        records = [dict(zip(keys, cells, strict=False)) for cells in rows if not is_blank(cells)]
    has_names = any(name and not name.isdecimal() for name in names)
    grid = [names, *rows] if has_names else rows
    if suffix == ".jsonl":
        Listing("jsonl", out).write_json(records)
    elif format in _DELIMITED and suffix != ".xlsx":
        # These cells were in such a file already. Guarding them as formulas would change the texts.
        text = io.StringIO()
        writer = csv.writer(text, delimiter="\t" if suffix == ".tsv" else ",")
        writer.writerows(map(_spelled, cells) for cells in grid)
        Listing("csv", out, bom).write_text(text.getvalue())
    else:
        Listing("csv", out, bom).write_sheet(grid, "data")


def _json_records(original: Original, edits: Edits) -> list[dict[str, object]]:
    records = json_files.exact_records(original)
    for row, cells in edits.items():
        keys = {key.strip().casefold(): key for key in records[row]}
        for place, value in cells.items():
            name = original.table.columns[place]
            records[row][name if name in records[row] else keys.get(name.casefold(), name)] = value
    return list(records.values())


def _spelled(cell: object) -> object:
    return json.dumps(cell, ensure_ascii=False) if isinstance(cell, list | dict) else cell
