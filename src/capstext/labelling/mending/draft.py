"""A file's table while its cells are being changed."""

import re
from collections import defaultdict
from collections.abc import Sequence
from typing import Any

from capstext.data.read_options import ReadOptions
from capstext.formats.cells.literals import cell_value
from capstext.formats.tables.table import Cells, Table, cell_text
from capstext.labelling.mending.changes import CannotMend, Edits
from capstext.labelling.mending.literals import Revise, revised


class Draft:
    """A field is a column, by its name or number, or a path into one such as `gold.label`."""

    def __init__(self, table: Table, rows: dict[int, Cells], read_options: ReadOptions) -> None:
        self.table = table
        self.rows = rows
        self.read_options = read_options
        self.edits: Edits = {}
        self._groups: dict[str, dict[str, list[int]]] = {}

    def place(self, field: str) -> int | None:
        columns = self.table.columns
        if field in columns:
            return columns.index(field)
        return int(field) - 1 if field.isdecimal() and int(field) <= len(columns) else None

    def cell(self, row: int, place: int) -> object:
        return self.edits.get(row, {}).get(place, self.rows[row][place])

    def put(self, row: int, place: int, value: object) -> None:
        if value != self.cell(row, place):
            self.edits.setdefault(row, {})[place] = value

    def has(self, field: str) -> bool:
        return self.place(field) is not None

    def get(self, row: int, field: str) -> Any:
        place, path = self._locate(field)
        return _follow(self.cell(row, place), path)

    def revise(self, row: int, field: str, revise: Revise) -> None:
        place, path = self._locate(field)
        self.put(row, place, _revised_at(self.cell(row, place), path, revise))

    def values(self, field: str) -> list[Any]:
        """List a field's values in all the rows."""
        return [self.get(row, field) for row in self.rows]

    def rows_like(self, row: int, field: str) -> list[int]:
        """List the rows that share a row's value in a field, such as the id of its task."""
        if field not in self._groups:
            groups = self._groups[field] = defaultdict(list)
            for other in self.rows:
                groups[cell_text(self.get(other, field))].append(other)
        own = cell_text(self.get(row, field))
        return self._groups[field][own] if own else [row]

    def _locate(self, field: str) -> tuple[int, list[str]]:
        place = self.place(field)
        if place is not None:
            return place, []
        steps = re.sub(r"\[(\d+)\]", r".\1", field).replace("[]", "").split(".")
        for count in range(len(steps) - 1, 0, -1):
            place = self.place(".".join(steps[:count]))
            if place is not None:
                return place, steps[count:]
        raise CannotMend(f"{field!r} is not a field of the file itself")


def _follow(cell: object, path: Sequence[str]) -> Any:
    value = cell_value(cell)
    if not path:
        return value
    if isinstance(value, dict):
        return _follow(value.get(path[0]), path[1:])
    if not isinstance(value, list):
        return None
    if path[0].isdecimal():
        return _follow(value[int(path[0])], path[1:]) if int(path[0]) < len(value) else None
    found = [_follow(item, path) for item in value]
    return [leaf for each in found for leaf in (each if isinstance(each, list) else [each])]


def _revised_at(cell: object, path: Sequence[str], revise: Revise) -> object:
    def step(value: object) -> object:
        if isinstance(value, dict):
            return value | {path[0]: _revised_at(value.get(path[0]), path[1:], revise)}
        if not isinstance(value, list):
            raise CannotMend(f"a record has no {path[0]!r} to hold the correction")
        if path[0].isdecimal():
            place = int(path[0])
            value[place] = _revised_at(value[place], path[1:], revise)
            return value
        return _revised_in_each(value, path, revise)

    return revised(cell, step if path else revise)


def _revised_in_each(items: list[object], path: Sequence[str], revise: Revise) -> list[object]:
    """Revise the values that a path gathers from the items of a list."""
    if len(items) == 1 and isinstance(_follow(items[0], path), list):
        return [_revised_at(items[0], path, revise)]
    gathered = _follow(items, path)
    new = revise(list(gathered)) or []
    if not len(items) == len(gathered) == len(new):
        raise CannotMend("each label has an object of its own, so their number cannot change")

    def replaced(item: object, value: object) -> object:
        return _revised_at(item, path, lambda _: value)

    return list(map(replaced, items, new))
