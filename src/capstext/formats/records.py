"""This module makes a table of records, whose keys are its columns, and records of a table."""

import logging
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

from capstext.data.values import is_too_deep, plain, too_deep
from capstext.formats.table import WIDE, Cells, SparseRow, Table, peek

logger = logging.getLogger(__name__)

Record = dict[str, Any]


def table_from_records(name: str, records: Iterable[tuple[int, Any]], unit: str) -> Table:
    """Make a table of numbered records. Of a stream, only the first ones name the columns."""
    head, rest = (records, records) if isinstance(records, list) else peek(records)
    spellings: dict[str, str] = {}
    for key in dict.fromkeys(key for _, record in head for key in _fields(record)):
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
        filled: dict[int, Any] = {}
        for key, cell in fields.items():
            place = places.get(key.casefold())
            if place is not None and (place not in filled or key == columns[place]):
                filled[place] = plain(cell)
        row = SparseRow(filled, len(columns), None)
        return row if len(row) > WIDE else list(row)

    rows = ((number, cells(number, record)) for number, record in rest)
    return Table(name=name, columns=columns, rows=rows, unit=unit)


def _fields(record: Any) -> Record:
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


def _are_tagged_words(record: list[Any]) -> bool:
    """Tell whether this is a sentence of [word, tag] pairs, and not [words, tags]."""
    if not record or not all(isinstance(pair, list) and len(pair) == 2 for pair in record):
        return False
    is_text = all(isinstance(part, str) for pair in record for part in pair)
    return is_text and (len(record) != 2 or (record[0][1].isupper() and not record[1][0].isupper()))


def records_of(table: Table) -> Iterator[tuple[int, Record]]:
    """Yield each row that is not an empty line, by column name."""
    return ((n, dict(zip(table.columns, cells, strict=True))) for n, cells in table.rows if cells)


def with_records(table: Table, records: Iterable[tuple[int, Record]], **changes: Any) -> Table:
    """Return the table with other columns and rows, which are those of these records."""
    made = table_from_records(table.name, records, table.unit)
    return replace(table, columns=made.columns, rows=made.rows, **changes)


class Votes:
    """Votes settle the answers that several annotators gave, and count the disputes."""

    def __init__(self) -> None:
        self._disputes: Counter[str] = Counter()

    def settle(self, question: str, answers: Sequence[Any]) -> Any:
        """Return the commonest answer, the first of equals, or None if there is none."""
        if len(answers) < 2:
            return answers[0] if answers else None
        keys = [repr(sorted(map(repr, a)) if isinstance(a, list) else a) for a in answers]
        self._disputes[question] += len(set(keys)) > 1
        return answers[keys.index(Counter(keys).most_common(1)[0][0])]

    def report(self, name: str) -> None:
        for question, count in (+self._disputes).items():
            logger.warning(
                "%s: annotators disagree about %s on %d of the texts. The commonest answer is "
                "used, or the first of equals.",
                name,
                question,
                count,
            )
