"""Rows that a caller gives as bare cells, and not as a table."""

from collections.abc import Mapping
from dataclasses import replace

from capstext.data.corpus import Corpus
from capstext.data.values import plain
from capstext.errors import CapstextError, nearest_name
from capstext.storage.manifest import Manifest
from capstext.text.fielded import FieldedText
from capstext.text.printable import some_of


def with_cells_as_rows(given: list[object], manifest: Manifest) -> list[object]:
    """Turn tuples, with a cell for each of the model's columns in its order, into records."""
    assert manifest.rows
    columns = manifest.rows.columns
    if len(columns) == 1 or not any(isinstance(plain(item), list | tuple) for item in given):
        return given
    records: list[object] = []
    for number, cells in enumerate(map(plain, given), 1):
        if not isinstance(cells, list | tuple) or len(cells) != len(columns):
            raise CapstextError(
                f"Input {number} must have a cell for each of the model's columns, in this order: "
                f"{some_of(columns, 30)}."
            )
        records.append(dict(zip(columns, cells, strict=True)))
    return records


def with_clean_rows(corpus: Corpus, manifest: Manifest) -> Corpus:
    """Leave out of each row what the model does."""
    if not (manifest.rows and manifest.rows.cleaning):
        return corpus
    reading = manifest.rows.reading()
    rows = map(reading.row_of, corpus.texts())
    cleaned = [FieldedText.of(reading.fields_of(row), row.features) for row in rows]
    return replace(corpus, inputs=list(cleaned))


def record_of(text: str | None, cells: Mapping[str, str], manifest: Manifest) -> dict[str, str]:
    """Make one row of a bare `text`, for its main field, and of cells by their columns' names."""
    if not manifest.rows or len(manifest.rows.columns) == 1:
        raise CapstextError("--field is for a model of several columns. Give this one --text.")
    record = dict.fromkeys(manifest.rows.columns, "")
    record[manifest.rows.fields[manifest.rows.main_field]] = text or ""
    by_folded = {column.casefold(): column for column in record}
    for name, cell in cells.items():
        if name.casefold() not in by_folded:
            raise CapstextError(
                f"The model has no column {name!r}.{nearest_name(name, record)} "
                f"It has {some_of(list(record), 30)}."
            )
        record[by_folded[name.casefold()]] = cell
    return record
