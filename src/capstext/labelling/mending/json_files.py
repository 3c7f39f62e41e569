"""Put new values into JSON Lines, or into a JSON document however it lays out its records."""

from collections.abc import Callable, Iterator

from capstext.data.values import plain
from capstext.labelling.mending.changes import CannotMend, Edits, Original
from capstext.labelling.mending.json_text import JsonStyle, Node
from capstext.labelling.mending.text import Splice, TextFile, text_of

_MAX_WRAPPERS = 4

# A field is one value or, in a sentence that lists its words, a value for each word.
Field = Node | list[Node | None]
Fields = dict[str, Field]
# From a row's number to its record, if it has one of its own, and its fields.
RecordFinder = Callable[[int], tuple[Node | None, Fields]]


def rewrite(original: Original, edits: Edits) -> bytes:
    file = text_of(original)
    style = JsonStyle(file.text)
    find_record = _record_finder(original, file)
    splices: list[Splice] = []
    for row, cells in edits.items():
        record, fields = find_record(row)
        added = {}
        for place, value in cells.items():
            name = original.table.columns[place]
            field = _field(fields, name)
            if isinstance(field, Node):
                splices += style.splices(field, value)
            elif field:
                pairs = zip(field, value, strict=True)
                splices += [x for node, new in pairs if node for x in style.splices(node, new)]
            else:
                added[name] = value
        if added and record:
            splices += style.additions(record, added)
    return file.with_splices(splices)


def exact_records(original: Original) -> dict[int, dict[str, object]]:
    """Return each row with only the keys that it has, and with 1.0 still a float."""
    find_record = _record_finder(original, text_of(original))
    return {
        row: {name: _value(field) for name, field in find_record(row)[1].items()}
        for row in original.rows
    }


def _record_finder(original: Original, file: TextFile) -> RecordFinder:
    """Find the way to the records that gives the first and last rows as they were read."""
    if original.table.unit == "line":
        return lambda row: _record(Node.at(file.text, file.start(row)), original.table.columns)
    first = 2 if file.line(1).startswith("```") else 1
    document = Node.at(file.text, file.start(first))
    rows = list(original.rows)
    for find_record in _finders(document, len(rows), original.table.columns):
        if all(_agrees(find_record(row)[1], original, row) for row in (rows[0], rows[-1])):
            return find_record
    raise CannotMend("its records are laid out in a way that cannot be written back")


def _finders(document: Node, count: int, columns: list[str]) -> Iterator[RecordFinder]:
    def listed(records: list[Node]) -> RecordFinder:
        return lambda row: _record(records[row - 1], columns)

    if count == 1:
        yield listed([document])
    if isinstance(document.value, list) and len(document.value) < count:
        yield listed(_items_of_joined(document, count))
    level = [document]
    for _ in range(_MAX_WRAPPERS + 1):
        for node in level:
            if isinstance(node.value, list | dict) and len(node.value) == count:
                yield listed(_children(node))
        if level == [document] and isinstance(document.value, dict):
            yield from _frame_finders(document, count)
        level = [child for node in level for child in node.members.values()]


def _items_of_joined(array: Node, count: int) -> list[Node]:
    """List the records of an array, and of those that follow it."""
    items = list(array.items)
    while len(items) < count:
        array = Node.at(array.text, array.end)
        items += array.items
    return items


def _frame_finders(document: Node, count: int) -> Iterator[RecordFinder]:
    """Yield a finder for each way that pandas saves a frame: split, or column by column."""
    parts = document.members
    if {"columns", "data"} <= parts.keys() and len(parts["data"].items) == count:
        names = list(map(str, parts["columns"].value))
        records = parts["data"].items
        yield lambda row: (None, dict(zip(names, records[row - 1].items, strict=False)))
    columns = {name: _children(part) for name, part in parts.items()}
    if all(len(cells) == count for cells in columns.values()):
        yield lambda row: (None, {name: cells[row - 1] for name, cells in columns.items()})


def _children(node: Node) -> list[Node]:
    return list(node.members.values()) if isinstance(node.value, dict) else node.items


def _record(node: Node, columns: list[str]) -> tuple[Node | None, Fields]:
    if isinstance(node.value, dict):
        return node, dict(node.members)
    items = node.items
    if items and all(isinstance(item.value, dict) for item in items):  # A sentence of words.
        keys = dict.fromkeys(key for item in items for key in item.value)
        return None, {key: [item.members.get(key) for item in items] for key in keys}
    if columns == ["tokens", "tags"] and all(item.items for item in items):  # Of word and tag.
        words: list[Node | None] = [item.items[0] for item in items]
        return None, {"tokens": words, "tags": [item.items[-1] for item in items]}
    return None, {str(number): item for number, item in enumerate(items, 1)}


def _field(fields: Fields, name: str) -> Field | None:
    alike = (field for key, field in fields.items() if key.strip().casefold() == name.casefold())
    return fields.get(name) or next(alike, None)


def _value(field: Field | None) -> object:
    if isinstance(field, list):
        return list(map(_value, field))
    return field.value if field else None


def _agrees(fields: Fields, original: Original, row: int) -> bool:
    cells = zip(original.table.columns, original.rows[row], strict=True)
    return all(repr(plain(_value(_field(fields, name)))) == repr(cell) for name, cell in cells)
