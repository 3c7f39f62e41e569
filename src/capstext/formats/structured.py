"""Formats that mark their own cells: JSON, Excel, Parquet, folders and data frames."""

import io
import json
import logging
from collections.abc import Collection, Iterable, Iterator
from pathlib import Path
from typing import Any

from capstext.errors import CapstextError
from capstext.formats.decoding import read_lines
from capstext.formats.header import TITLE_ROWS, WORD_NAMES, count_known_names, table_from_grid
from capstext.formats.table import SAMPLE_SIZE, Row, Table, peek, plain

logger = logging.getLogger(__name__)


def read_json(lines: Iterable[str], name: str) -> Table:
    """JSON Lines, or one JSON document that holds a list of records."""
    head, lines = peek(lines)
    filled = [line.strip() for line in head if line.strip()]
    if len(filled) > 1 and (is_json(filled[0]) or filled[0][0] + filled[0][-1] == "{}"):
        records = (
            (number, _parse(line, name, number))
            for number, line in enumerate(lines, 1)
            if line.strip()
        )
        return table_from_records(name, records, "line")
    document = _parse("\n".join(lines), name, 1) if filled else []
    return table_from_records(name, enumerate(_records(document), 1), "record")


def _records(document: Any) -> list[Any]:
    """The records of a list, a wrapped list, a dict of columns, or a single record."""
    if not isinstance(document, dict):
        return document if isinstance(document, list) else [document]
    values = list(document.values())
    nested = [v for v in values if v and isinstance(v, list) and isinstance(v[0], dict)]
    if len(nested) == 1 and "text" not in document:
        return nested[0]
    if values and all(isinstance(v, dict) for v in values):  # As pandas saves a frame.
        return [{key: column.get(row) for key, column in document.items()} for row in values[0]]
    parallel = all(isinstance(v, list) and len(v) == len(values[0]) for v in values)
    if values and parallel and WORD_NAMES.isdisjoint(document):
        return [dict(zip(document, row, strict=True)) for row in zip(*values, strict=True)]
    return [document]


def is_json(text: str) -> bool:
    try:
        json.loads(text)
    except (ValueError, RecursionError):
        return False
    return True


def _parse(text: str, name: str, first_line: int) -> Any:
    try:
        return json.loads(text, strict=False)
    except (ValueError, RecursionError) as error:
        line = first_line + getattr(error, "lineno", 1) - 1
        raise CapstextError(
            f"{name}, line {line}: not valid JSON ({getattr(error, 'msg', error)}). "
            'Write one object per line, such as {"text": "...", "label": "..."}.'
        ) from None


def table_from_records(name: str, records: Iterable[tuple[int, Any]], unit: str) -> Table:
    def fields(record: Any) -> dict[str, Any]:
        if isinstance(record, list):
            return {str(column): cell for column, cell in enumerate(record, 1)}
        if isinstance(record, dict):
            return {str(key).strip(): cell for key, cell in record.items()}
        return {"text": record}

    def cells(record: dict[str, Any]) -> list[Any]:
        folded = {key.casefold(): cell for key, cell in record.items()}
        return [plain(record.get(key, folded.get(key.casefold()))) for key in columns]

    head, objects = peek((number, fields(record)) for number, record in records)
    spellings: dict[str, str] = {}
    for _, record in head:
        for key in record:
            spellings.setdefault(key.casefold(), key)
    columns = list(spellings.values()) or ["text"]
    rows = ((number, cells(record)) for number, record in objects)
    return Table(name=name, columns=columns, rows=rows, unit=unit)


def read_excel(
    stream: io.BufferedIOBase, name: str, sheet: str | None, asked: Collection[str]
) -> Table:
    from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum

    try:
        book = CalamineWorkbook.from_filelike(stream)
        if sheet is None:
            names = [s.name for s in book.sheets_metadata if s.visible == SheetVisibleEnum.Visible]
        else:
            names = [_find_sheet(name, book.sheet_names, sheet)]
        grids = {n: book.get_sheet_by_name(n).to_python(skip_empty_area=False) for n in names}
    except CalamineError as error:
        raise CapstextError(
            f"{name} is not a readable Excel workbook ({error}). "
            "Save it again as .xlsx without a password, or as CSV."
        ) from None

    def promise(sheet_name: str) -> tuple[int, bool, bool]:
        # A cover or notes sheet may come before the data.
        grid = grids[sheet_name]
        known = max((count_known_names(row, asked) for row in grid[:TITLE_ROWS]), default=0)
        return min(known, 2), len(grid) > 1 and len(grid[0]) > 1, bool(grid)

    chosen = max(grids, key=promise)
    if sum(map(bool, grids.values())) > 1:
        logger.info("%s: reading sheet %r; --sheet chooses among %s.", name, chosen, names)
    rows = ((number, list(map(plain, row))) for number, row in enumerate(grids[chosen], 1))
    return table_from_grid(name, rows, asked, "row")


def _find_sheet(name: str, sheets: list[str], asked: str) -> str:
    for sheet in sheets:
        if sheet.strip().casefold() == asked.strip().casefold():
            return sheet
    if asked.isdecimal() and 1 <= int(asked) <= len(sheets):
        return sheets[int(asked) - 1]
    raise CapstextError(f"{name} has no sheet {asked!r}. Give --sheet one of: {', '.join(sheets)}.")


def read_parquet(stream: io.BufferedIOBase, name: str) -> Table:
    import pyarrow
    import pyarrow.parquet

    def header_and_rows() -> Iterator[Any]:
        try:
            file = pyarrow.parquet.ParquetFile(stream)
            yield file.schema_arrow.names
            for batch in file.iter_batches(SAMPLE_SIZE):
                columns = (map(plain, column.to_pylist()) for column in batch.columns)
                yield from zip(*columns, strict=True)
        except (pyarrow.ArrowException, OSError, ValueError) as error:
            raise CapstextError(
                f"{name} is not a readable Parquet file ({error}). Export or download it again."
            ) from None

    rows = header_and_rows()
    return Table(name=name, columns=next(rows), rows=enumerate(rows, 1), unit="row")


def read_folder(folder: Path, encoding: str | None) -> Table:
    """One text per file, labelled by the subfolder that holds it."""

    def rows() -> Iterator[Row]:
        paths = (path.relative_to(folder) for path in sorted(folder.rglob("*")) if path.is_file())
        for number, path in enumerate(paths, 1):
            hidden = any(part.startswith((".", "__MACOSX")) for part in path.parts)
            if hidden or path.name.casefold() in ("thumbs.db", "desktop.ini"):
                continue
            try:
                with (folder / path).open("rb") as stream:
                    text = "\n".join(read_lines(stream, str(folder / path), encoding))
            except OSError as error:
                raise unreadable(folder / path, error) from None
            yield number, (str(path), path.parts[0] if path.parent.name else "", text)

    columns = ["file", "label", "text"]
    return Table(name=str(folder), columns=columns, rows=rows(), unit="file", fixed=True)


def read_frame(frame: Any) -> Table:
    """A pandas, Polars or Arrow table, or a dict of columns, without importing any of them."""
    names = list(getattr(frame, "column_names", getattr(frame, "columns", frame)))
    if len(set(names)) < len(names):
        raise CapstextError(f"The data frame repeats a column name: {names}. Rename one.")
    columns = [as_list(frame[name], f"column {name!r}") for name in names]
    if len({len(column) for column in columns}) > 1:
        raise CapstextError("The columns differ in length. Give each one value per example.")
    return Table(
        name="the data frame",
        columns=[str(name).strip() for name in names],
        rows=enumerate(zip(*columns, strict=True), 1),
        unit="row",
    )


def as_list(values: Any, what: str) -> list[Any]:
    if hasattr(values, "to_pylist"):
        values = values.to_pylist()
    elif hasattr(values, "tolist"):
        values = values.tolist()
    if isinstance(values, str | bytes | dict | set) or not isinstance(values, Iterable):
        raise CapstextError(
            f"Expected a list for {what}, but got a {type(values).__name__}. "
            "Pass a list with one item per example."
        )
    return [plain(value) for value in values]


def unreadable(path: Path, error: OSError) -> CapstextError:
    return CapstextError(
        f"Cannot read {path}: {error.strerror or error}. Check the path and its permissions."
    )
