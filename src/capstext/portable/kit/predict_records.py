"""Read records, and take a model's columns out of them: section 6 of README.md."""

import csv
import json
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import chain
from types import SimpleNamespace
from typing import Any

import numpy as np

from .predict_files import Json
from .predict_rules import Rules

# A text; a record; or a list, of a row's cells if the model has several columns, or else of words.
Given = str | Mapping[str, object] | list[str]

DELIMITERS = ",", ";", "\t", "|"


def records_or_lines(stream: Iterable[bytes], settings: Json, flags: list[str]) -> Iterator[Given]:
    lines: Iterator[str] = (line.decode("utf-8-sig") for line in stream)
    has_records = "--csv" in flags or "--jsonl" in flags
    if has_records and settings["task"] == "tag":
        raise ValueError("A tagger takes a sentence on each line, and no records.")
    if not (has_records or settings.get("needs_records")):
        return lines
    first = next(lines, "")
    lines = chain([first], lines)
    if "--jsonl" in flags or (not has_records and first.lstrip().startswith(("{", "["))):
        return (json.loads(line) for line in lines if line.strip())
    return _csv_records(lines, [*settings["fields"], *settings["features"]])


def _csv_records(lines: Iterator[str], columns: list[str]) -> Iterator[Given]:
    """Read a table under its header. A model that knows only numbers of columns takes none."""
    first = next(lines, "")
    delimiter = max(DELIMITERS, key=lambda sign: len(next(csv.reader([first], delimiter=sign), [])))
    csv.field_size_limit(2**31 - 1)
    rows = filter(None, csv.reader(chain([first], lines), delimiter=delimiter))
    header = None if all(map(str.isdecimal, columns)) else next(rows, [])
    for cells in rows:
        names = header or [str(number) for number in range(1, len(cells) + 1)]
        yield dict(zip(names, [*cells, *[""] * len(names)], strict=False))


def text_in(given: Given, settings: Json, rules: Rules) -> str:
    """Take a classifier's columns out of a record, as a text that remembers them."""
    if isinstance(given, str):
        return given
    columns = [*settings["fields"], *settings["features"]]
    cells: Sequence[object]
    if isinstance(given, Mapping):
        by_key = {_key(name): cell for name, cell in given.items()}
        if missing := [name for name in columns if _key(name) not in by_key]:
            raise ValueError(f"The model reads a column {missing[0]!r}, which is missing.")
        cells = [given.get(name, by_key[_key(name)]) for name in columns]
    elif not settings["needs_records"]:
        return " ".join(given)
    elif len(given) != len(columns):
        raise ValueError(f"A row must have a cell for each of these: {', '.join(columns)}.")
    else:
        cells = given
    texts, fields = list(map(_cell_text, cells)), len(settings["fields"])
    row: str = rules.fielded.FieldedText.of(texts[:fields], texts[fields:])
    return row


def _key(name: object) -> str:
    """Return what `Customer Tier` and `customer_tier` have in common."""
    return "".join(filter(str.isalnum, str(name).casefold())) or str(name)


def _cell_text(cell: object) -> str:
    if isinstance(cell, list | tuple):
        return " ".join(map(_cell_text, cell))
    is_blank = cell is None or (isinstance(cell, float) and np.isnan(cell))
    return "" if is_blank else str(cell).strip()


def reading_of(rule: Json, rules: Rules) -> Any:
    return rules.row_reading.RowReading(
        fields=len(rule["fields"]),
        main_field=rule["main_field"],
        is_symmetric=rule["is_symmetric"],
        features=[SimpleNamespace(**feature) for feature in rule["features"]],
        cleaner=rule["cleaning"] and rules.cleaning.Cleaner(**rule["cleaning"]),
    )
