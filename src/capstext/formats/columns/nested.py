"""Give each value inside nested records a column, named by its path."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import tee

from capstext.data.values import plain
from capstext.formats.cells.literals import cell_value
from capstext.formats.cells.objects import marks_in, scores_in
from capstext.formats.columns.column import Column
from capstext.formats.guidance import Guidance
from capstext.formats.parsing.names import LABEL_NAMES, TEXT_NAMES, WORD_NAMES, name_key
from capstext.formats.tables.table import Cells, Table, cell_text, is_blank

_MAX_STEPS = 6
_MAX_PATHS = 200  # in each column
_ROWS_SEARCHED = 200

_Path = tuple[str, ...]


@dataclass(frozen=True)
class NestedPaths:
    """The step that adds columns such as `review.body`."""

    paths: dict[str, tuple[int, _Path]]  # By each new column's name, the old one and the way in.
    opened: frozenset[str]  # The old columns that the new ones stand for.

    def apply(self, table: Table) -> Table:
        unused = table.unused | self.opened
        if not self.paths:
            return replace(table, unused=unused)
        rows = ((number, self._widened(cells) if cells else cells) for number, cells in table.rows)
        columns = [*table.columns, *self.paths]
        return replace(table, columns=columns, rows=rows, unused=unused, derived=len(self.paths))

    def _widened(self, cells: Cells) -> Cells:
        return [*cells, *(_at(cells[place], path) for place, path in self.paths.values())]


def nested_paths(table: Table, guidance: Guidance) -> NestedPaths | None:
    """Find the paths that an option names, and all of them if the top level is not enough."""
    if table.fixed:
        return None
    rows = [cells for cells in table.sample() if not is_blank(cells)]
    places = range(len(table.columns))
    nested = [place for place in places if any(_may_nest(cells[place]) for cells in rows)]
    opened = []
    if nested:
        columns = [Column(place, name, rows) for place, name in enumerate(table.columns)]
        opened = [] if _is_enough(table, columns, guidance) else _to_open(table, columns, guidance)
    names = [table.columns[place] or str(place + 1) for place in places]
    paths: dict[str, tuple[int, _Path]] = {}
    for place in opened:
        filled = [cells[place] for cells in rows if cell_text(cells[place])][:_ROWS_SEARCHED]
        found = dict.fromkeys(path for cell in filled for path in _leaves(cell_value(cell), ()))
        for path in [path for path in found if path][:_MAX_PATHS]:
            paths[".".join((names[place], *path))] = place, path
    for asked in guidance.column_names:
        dotted = re.sub(r"\[(\d+)\]", r".\1", asked).replace("[]", "")
        is_needed = guidance.needs_labels or asked in guidance.needed_columns
        for place in places if is_needed and asked not in table.columns else nested:
            prefix = f"{names[place]}."
            if dotted.startswith(prefix) and dotted not in paths:
                path = tuple(dotted.removeprefix(prefix).split("."))
                is_in_sample = any(_at(cells[place], path) is not None for cells in rows)
                if is_in_sample or (is_needed and _is_in_any_row(table, place, path)):
                    paths[asked] = place, path
    if not nested and not paths:
        return None
    new = {name: path for name, path in paths.items() if name not in table.columns}
    return NestedPaths(new, frozenset(table.columns[place] for place in opened))


def _is_in_any_row(table: Table, place: int, path: _Path) -> bool:
    """Read on until a row has a value at this path. The rows stay in the stream."""
    table.rows, ahead = tee(table.rows)
    return any(cells and _at(cells[place], path) is not None for _, cells in ahead)


def _may_nest(cell: object) -> bool:
    if isinstance(cell, str):
        return cell.startswith(("{", "[{")) and cell_value(cell) is not cell
    return isinstance(cell, dict) or (isinstance(cell, list) and dict in map(type, cell[:1]))


def _is_enough(table: Table, columns: list[Column], guidance: Guidance) -> bool:
    """Tell whether the top level names a text, and a label if one is needed."""
    asked = set(map(name_key, guidance.column_names))
    texts = [c for c in columns if c.is_text and not c.numeric]
    if not any(c.key in asked or c.named(TEXT_NAMES | WORD_NAMES) for c in texts):
        return False
    if not guidance.needs_labels or table.questions:
        return True
    label = name_key(guidance.options.label_column or guidance.options.tag_column or "")
    return any(c.spans or (c.is_answer and (c.key == label or c.names_answers())) for c in columns)


def _to_open(table: Table, columns: list[Column], guidance: Guidance) -> list[int]:
    texts = set(map(name_key, guidance.options.text_columns))
    return [
        c.index
        for c in columns
        if c.objects
        and not c.is_whole
        and table.columns[c.index] not in (*table.unused, *table.questions)
        and not (c.is_answer and c.key in LABEL_NAMES)
        and not (c.is_text and (c.key in texts or c.key in TEXT_NAMES))
    ]


def _leaves(value: object, path: _Path) -> Iterator[_Path]:
    """Yield the path of each plain value, list of them, map of scores or list of spans."""
    value = plain(value)
    is_whole = bool(path) and bool(marks_in(value) or scores_in(value))
    if is_whole or len(path) == _MAX_STEPS:
        yield path
    elif isinstance(value, dict):
        for key, inner in value.items():
            yield from _leaves(inner, (*path, str(key)))
    elif isinstance(value, list) and any(isinstance(item, dict) for item in value):
        for item in value:
            if isinstance(item, dict):
                yield from _leaves(item, path)
    elif cell_text(value):
        yield path


def _at(value: object, path: _Path) -> object:
    """Follow a path. A step through a list takes it in every item, unless it is a number."""
    value = plain(value)
    if not path:
        return value
    value = cell_value(value)
    step = path[0]
    if isinstance(value, dict):
        return _at(value.get(step), path[1:])
    if not isinstance(value, list):
        return None
    if step.isdecimal():
        return _at(value[int(step)], path[1:]) if int(step) < len(value) else None
    found = [_at(item, path) for item in value]
    return [leaf for each in found for leaf in (each if isinstance(each, list) else [each])]
