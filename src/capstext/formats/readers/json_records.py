"""Records come as JSON Lines, or as one JSON document that holds a list of them."""

import json
import re
from collections.abc import Iterable
from typing import Any

from capstext.errors import CapstextError
from capstext.formats.parsing.header import (
    WORD_NAMES,
)
from capstext.formats.source import Format, Source
from capstext.formats.table import Table, peek, plain


def _matches(source: Source) -> bool:
    filled = source.filled
    start = "".join(line[:40] for line in filled[:3])
    if re.match(r'\[\s*\{\s*"', start):
        return True
    return bool(re.match(r'\{\s*"', start)) and (filled[0] == "{" or _is_json(filled[0]))


def _read(source: Source) -> Table:
    name, filled, lines = source.name, source.filled, source.lines()
    if len(filled) > 1 and (_is_json(filled[0]) or filled[0][0] + filled[0][-1] == "{}"):
        records = ((n, _parse(line, name, n)) for n, line in enumerate(lines, 1) if line.strip())
        return table_from_records(name, records, "line")
    document = _parse("\n".join(lines), name, 1) if filled else []
    return table_from_records(name, enumerate(_records(document), 1), "record")


def _records(document: Any) -> list[Any]:
    """Return the records of a list, a wrapped list, a dict of columns, or a single record."""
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


def _is_json(text: str) -> bool:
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
    for key in (key for _, record in head for key in record):
        spellings.setdefault(key.casefold(), key)
    columns = list(spellings.values()) or ["text"]
    rows = ((number, cells(record)) for number, record in objects)
    return Table(name=name, columns=columns, rows=rows, unit=unit)


JSON = Format("json", (".json", ".jsonl", ".ndjson"), _matches, _read)
