"""Make a table of records, whose keys are its columns, and records of a table."""

import pickle
import tempfile
import weakref
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from typing import Any

from capstext.data.values import is_too_deep, plain, too_deep
from capstext.formats.tables.table import SAMPLE_SIZE, WIDE, Cells, SparseRow, Table, peek

Record = dict[str, Any]  # A JSON object, whose values can be anything.


def table_from_records(
    name: str, records: Iterable[tuple[int, object]], unit: str, *, every_key: bool = False
) -> Table:
    """Make a table of numbered records.

    Of a stream, only the first ones name the columns, unless `every_key` has it read to its end.
    """
    rest: Iterable[tuple[int, object]]
    if isinstance(records, list):
        keys = _keys(records)
        rest = records
    elif every_key:
        keys, rest = _spooled(name, records, unit)
    else:
        head, rest = peek(records)
        keys = _keys(head)
    spellings: dict[str, str] = {}
    for key in keys:
        spellings.setdefault(key.casefold(), key)
    columns = list(spellings.values()) or ["text"]
    places = {key.casefold(): place for place, key in enumerate(columns)}

    def cells(number: int, record: Any) -> Cells:
        is_usual = type(record) is dict and list(record) == columns
        fields = record if is_usual else _fields(record)
        for cell in fields.values():
            if type(cell) in (list, dict) and is_too_deep(cell):
                raise too_deep(f"{name}, {unit} {number}")
        if is_usual:
            return list(map(plain, fields.values()))
        filled: dict[int, object] = {}
        for key, cell in fields.items():
            place = places.get(key.casefold())
            if place is not None and (place not in filled or key == columns[place]):
                filled[place] = plain(cell)
        row = SparseRow(filled, len(columns), None)
        return row if len(row) > WIDE else list(row)

    rows = ((number, cells(number, record)) for number, record in rest)
    late = frozenset(key for key in columns if keys.get(key, 0) >= SAMPLE_SIZE)
    return Table(name=name, columns=columns, rows=rows, unit=unit, late=late)


def _keys(records: Iterable[tuple[int, object]]) -> dict[str, int]:
    """Return each key, with the count of the records that come before its first."""
    keys: dict[str, int] = {}
    for count, (_, record) in enumerate(records):
        for key in _fields(record):
            keys.setdefault(key, count)
    return keys


def _spooled(
    name: str, records: Iterable[tuple[int, object]], unit: str
) -> tuple[dict[str, int], Iterator[tuple[int, object]]]:
    """Return all the keys of a stream, and the stream again, which waits on disk meanwhile."""
    spool = tempfile.TemporaryFile()  # noqa: SIM115

    def saved() -> Iterator[tuple[int, object]]:
        for number, record in records:
            try:
                pickle.dump((number, record), spool)
            except RecursionError:
                raise too_deep(f"{name}, {unit} {number}") from None
            yield number, record

    def loaded() -> Iterator[tuple[int, object]]:
        spool.seek(0)
        while spool.peek(1):
            yield pickle.load(spool)

    again = loaded()
    weakref.finalize(again, spool.close)  # The rows may never be read.
    return _keys(saved()), again


def _fields(record: object) -> Record:
    if isinstance(record, Mapping):
        return {str(key).strip(): cell for key, cell in record.items()}
    if not isinstance(record, list):
        return {"text": record}
    if record and all(isinstance(word, dict) for word in record):  # A sentence of words.
        keys = dict.fromkeys(key for word in record for key in word)
        return {key: [word.get(key) for word in record] for key in keys}
    if _are_tagged_words(record):
        return {"tokens": [word[0] for word in record], "tags": [word[-1] for word in record]}
    return {str(column): cell for column, cell in enumerate(record, 1)}


def _are_tagged_words(record: list[object]) -> bool:
    """Tell whether this is a sentence of [word, tag] pairs, and not [words, tags]."""
    pairs = [pair for pair in record if isinstance(pair, list) and len(pair) == 2]
    if not pairs or len(pairs) < len(record):
        return False
    if not all(isinstance(part, str) for pair in pairs for part in pair):
        return False
    return len(pairs) != 2 or (pairs[0][1].isupper() and not pairs[1][0].isupper())


def records_of(table: Table) -> Iterator[tuple[int, Record]]:
    """Yield each row that is not an empty line, by column name."""
    return ((n, dict(zip(table.columns, cells, strict=True))) for n, cells in table.rows if cells)


def first_records(table: Table) -> list[Record]:
    """Return the table's sample by column name. The rows stay in the stream."""
    return [dict(zip(table.columns, cells, strict=True)) for cells in table.sample() if cells]


def with_records(
    table: Table, records: Iterable[tuple[int, Record]], *, every_key: bool = False
) -> Table:
    """Return the table with other columns and rows, which are those of these records."""
    made = table_from_records(table.name, records, table.unit, every_key=every_key)
    return replace(
        table,
        columns=made.columns,
        rows=made.rows,
    )
