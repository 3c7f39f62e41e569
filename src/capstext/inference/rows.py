"""Rows that a caller gives as bare cells, and not as a table."""

from dataclasses import replace

from capstext.data.corpus import Corpus
from capstext.data.values import plain
from capstext.errors import CapstextError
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
