"""Records come as JSON Lines, or as one JSON document that holds a list of them."""

import json
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass

from capstext.data.values import too_deep
from capstext.errors import CapstextError
from capstext.formats.guidance import Guidance
from capstext.formats.parsing.names import (
    KNOWN_NAMES,
    TAG_NAMES,
    TEXT_NAMES,
    WORD_NAMES,
    name_key,
    name_words,
    word_count,
)
from capstext.formats.readers.folder import are_splits
from capstext.formats.readers.format import Dialect, Format
from capstext.formats.sources.source import JSON_SUFFIXES, Source
from capstext.formats.tables.records import Record, table_from_records
from capstext.formats.tables.table import SAMPLE_SIZE, Item, Table, peek
from capstext.text.printable import some_of

_WRAPPERS = ("data", "rows", "records", "examples", "common_examples", "items", "results")
# Label Studio may save one task or one annotation in a file, whose lists are then not records.
_TASK = (("data", "annotations"), ("data", "completions"), ("task", "result"))
_DECODER = json.JSONDecoder(strict=False)
_SEAM = re.compile(r"[\s\ufeff]*")  # What stands between files that were joined.
_LINES_JUDGED = 5


def _matches(source: Source) -> bool:
    filled = source.filled
    start = "".join(line[:40] for line in filled[:3])
    if re.match(r'\[\s*(\[\s*)?\{\s*"', start):
        return True
    return bool(re.match(r'\{\s*"', start)) and (filled[0] == "{" or _is_json(filled[0]))


@dataclass(frozen=True)
class _JsonLines(Dialect):
    streams: bool = False  # Otherwise the records are all held in memory.
    every_key: bool = False  # Whether a stream is first read to its end, to find all its keys.

    def read(self, source: Source) -> Table:
        lines = enumerate(source.lines(), 1)
        records = ((n, _parse(line, source.name, n)) for n, line in lines if line.strip())
        if not self.streams:
            return table_from_records(source.name, list(records), "line")
        head, stream = peek(records)
        every_key = self.every_key or _awaits_a_key(head, source.guidance)
        return table_from_records(source.name, stream, "line", every_key=every_key)


def _awaits_a_key(head: Sequence[tuple[int, object]], guidance: Guidance) -> bool:
    """Tell whether the first records lack a needed column, which a later one may still have."""
    needed = set(map(name_key, guidance.needed_columns))
    if not needed or len(head) < SAMPLE_SIZE:
        return False
    names = {name for _, record in head for name in _key_names(record)}
    present = needed.intersection(map(name_key, names))
    # Records with none of a model's columns may be bare texts, which stream as they are.
    is_asked = guidance.options.text_columns or guidance.options.feature_columns
    return present != needed and bool(present or is_asked)


def _key_names(value: object, prefix: str = "", depth: int = 6) -> Iterator[str]:
    """Yield each key of nested objects, by itself and with its path."""
    if isinstance(value, dict) and depth:
        for key, inner in value.items():
            yield from (key, prefix + key)
            yield from _key_names(inner, f"{prefix}{key}.", depth - 1)


@dataclass(frozen=True)
class _JsonDocument(Dialect):
    chosen_list: str | None  # As --sheet names it, for a document that holds several.

    def read(self, source: Source) -> Table:
        text = "\n".join(source.lines())
        document = _parse_joined(text, source.name) if source.filled else []
        records = _records(document, source.name, self.chosen_list)
        return table_from_records(source.name, list(enumerate(records, 1)), "record")


def _detect(source: Source) -> Dialect:
    first = "".join(source.filled[:1])
    is_braced = first.startswith("{") and first.endswith("}")
    has_lines = len(source.filled) > 1 and (is_braced or _is_json(first))
    if has_lines and not _are_lists_of_texts(source.filled[:_LINES_JUDGED]):
        return _JsonLines()
    return _JsonDocument(source.guidance.options.sheet)


def _are_lists_of_texts(lines: list[str]) -> bool:
    """Tell arrays of records, joined one to a line, from sentences that list their words."""
    if not all(line.startswith("[") and _is_json(line) for line in lines):
        return False
    records = [record for line in lines for record in json.loads(line)]
    if all(isinstance(record, dict) for record in records):
        keys = {name_key(key) for record in records for key in record}
        if not keys.isdisjoint({*WORD_NAMES, "role"}):  # With roles, a line is one conversation.
            return False
        texts = list(map(_text_of, records))
    elif all(map(_is_row, records)):
        texts = [max(map(str, row), key=word_count) for row in records]
    else:
        return False
    return 2 * sum(word_count(text) >= 2 for text in texts) > len(texts) + 1


def _text_of(record: Record) -> str:
    """Return the string of a record that is named as a text, or else its longest."""
    inner = (value for value in record.values() if isinstance(value, dict))
    pairs = [pair for each in (record, *inner) for pair in each.items() if isinstance(pair[1], str)]
    named = [text for key, text in pairs if name_key(key) in TEXT_NAMES]
    return max(named or [text for _, text in pairs], key=word_count, default="")


def _detect_stream(source: Source) -> Dialect:
    dialect = _detect(source)
    if isinstance(dialect, _JsonLines):
        return _JsonLines(streams=True, every_key=source.guidance.every_key)
    return dialect


def _records(document: object, name: str, asked: str | None) -> list[object]:
    """Return the records of a list, a wrapped list, a saved data frame, or a single record."""
    if not isinstance(document, dict):
        return document if isinstance(document, list) else [document]
    if any(
        isinstance(document.get(a), dict) and isinstance(document.get(b), list) for a, b in _TASK
    ):
        return [document]
    splits = {key: part for key, part in document.items() if isinstance(part, list | dict)}
    if "text" not in document and are_splits(splits):
        return _records(_chosen(splits, name, asked), name, None)
    values = list(document.values())
    framed = _frame_records(document)
    if framed is not None:
        return framed
    lists = {} if "text" in document else _record_lists(document)
    if lists:
        usual = [path for path in lists if path.rpartition(".")[2] in _WRAPPERS]
        if asked in lists:
            return lists[asked]
        paths = usual or list(lists)
        if len(paths) == 1:
            return lists[paths[0]]
        if WORD_NAMES.isdisjoint(document) and TEXT_NAMES.isdisjoint(document):
            return _chosen(lists, name, asked)
    parallel = all(isinstance(v, list) and len(v) == len(values[0]) for v in values)
    if values and parallel and WORD_NAMES.isdisjoint(document):
        return [dict(zip(document, row, strict=True)) for row in zip(*values, strict=True)]
    return [document]


def _chosen(lists: Mapping[str, Item], name: str, asked: str | None) -> Item:
    if asked is not None and asked in lists:
        return lists[asked]
    raise CapstextError(
        f"{name} holds several lists of records: {some_of(list(lists), 20)}. "
        "Name the one to read with --sheet, or save it in a file of its own."
    )


def _frame_records(document: Record) -> list[object] | None:
    """Return the rows of a frame that pandas saved by columns, by index or split."""
    values = list(document.values())
    data = document.get("data")
    is_split = {"columns", "data"} <= set(document) <= {"columns", "data", "index"}
    if is_split and all(isinstance(part, list) for part in (data, *(data or ()), *values)):
        names = list(map(str, document["columns"]))
        return [dict(zip(names, row, strict=False)) for row in data or ()]
    if not values or not all(isinstance(value, dict) for value in values):
        return None
    if KNOWN_NAMES.isdisjoint(map(name_key, document)):
        if not KNOWN_NAMES.isdisjoint(map(name_key, values[0])):
            return list(values)  # Each record stands under its id.
        if len(values) == 1 and _record_lists(document):
            return None
    return [{key: column.get(row) for key, column in document.items()} for row in values[0]]


def _is_record(value: object) -> bool:
    """Tell whether this is an object, or one of spaCy's pairs of a text and an object."""
    is_pair = isinstance(value, list) and list(map(type, value)) == [str, dict]
    return is_pair or isinstance(value, dict)


def _row_lists(document: Record) -> dict[str, list[object]]:
    """Find the lists of rows such as [text, label], which a list of token lists is not."""
    names = {word for key in document for word in name_words(key)}
    if not names.isdisjoint(TEXT_NAMES | WORD_NAMES | TAG_NAMES - {"label", "labels"}):
        return {}
    lists = {key: rows for key, rows in document.items() if rows and isinstance(rows, list)}
    return {key: rows for key, rows in lists.items() if all(map(_is_row, rows))}


def _is_row(value: object) -> bool:
    if not isinstance(value, list) or len(value) != 2:
        return False
    return all(isinstance(cell, str | int | float) for cell in value)


def _record_lists(document: Record, depth: int = 3) -> dict[str, list[object]]:
    """Find the lists of objects in a document, by path. Those nearest the top hide the others."""
    lists = {k: v for k, v in document.items() if v and isinstance(v, list) and _is_record(v[0])}
    lists = lists or _row_lists(document)
    if lists or not depth:
        return lists
    inner = {k: _record_lists(v, depth - 1) for k, v in document.items() if isinstance(v, dict)}
    return {f"{key}.{path}": found for key, each in inner.items() for path, found in each.items()}


def _is_json(text: str) -> bool:
    try:
        json.loads(text)
    except (ValueError, RecursionError):
        return False
    return True


def _parse_joined(text: str, name: str) -> object:
    """Parse a document. Arrays that follow one another, as in joined files, make one."""
    return _parse(text, name, 1, _decode_arrays if text.lstrip()[:1] == "[" else _DECODER.decode)


def _decode_arrays(text: str) -> object:
    items: list[object] = []
    position = 0
    while (seam := _SEAM.match(text, position)) and seam.end() < len(text):
        if text[seam.end()] != "[":
            raise json.JSONDecodeError("Extra data", text, seam.end())
        array, position = _DECODER.raw_decode(text, seam.end())
        items += array
    return items


def _parse(
    text: str, name: str, first_line: int, decode: Callable[[str], object] = _DECODER.decode
) -> object:
    try:
        return decode(text)
    except RecursionError:
        raise too_deep(f"{name}, line {first_line}") from None
    except ValueError as error:
        line = first_line + getattr(error, "lineno", 1) - 1
        raise CapstextError(
            f"{name}, line {line}: not valid JSON ({getattr(error, 'msg', error)}). "
            'Write one object per line, such as {"text": "...", "label": "..."}.'
        ) from None


JSON = Format("json", JSON_SUFFIXES, _matches, _detect).with_unlabelled(detect=_detect_stream)
