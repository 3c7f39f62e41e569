"""Read data frames, records and lists from Python."""

from collections.abc import Iterable, Mapping
from dataclasses import replace

from capstext.data.values import (
    MAX_DEPTH,
    SCALARS,
    as_list,
    columns_of,
    is_table,
    plain,
    too_deep,
    unknown_type,
)
from capstext.errors import CapstextError
from capstext.formats.tables.label_names import features_in, with_label_names
from capstext.formats.tables.records import table_from_records
from capstext.formats.tables.table import Table


def read_frame(frame: object, *, named_labels: bool = True) -> Table:
    """Read a data frame, a Hugging Face data set, a dict of columns or a list of records."""
    if not is_table(frame):
        records = list(enumerate(read_values(frame, "the records"), 1))
        return replace(table_from_records("the records", records, "record"), format="records")
    columns = columns_of(frame)
    cells = [read_values(values, f"column {name!r}") for name, values in columns.items()]
    header = [str(name).strip() for name in columns]
    rows = enumerate(zip(*cells, strict=True), 1)
    table = Table(name="the data frame", columns=header, rows=rows, unit="row", format="data frame")
    return with_label_names(table, _features(frame)) if named_labels else table


def _features(frame: object) -> object:
    if not hasattr(frame, "column_names"):
        return None
    to_dict = getattr(getattr(frame, "features", None), "to_dict", None)
    if to_dict:
        return to_dict()
    return features_in(getattr(getattr(frame, "schema", None), "metadata", None))


def read_values(values: object, what: str) -> list[object]:
    """Return one plain value for each example."""
    if isinstance(values, set | frozenset):
        raise CapstextError(f"Expected a list for {what}, not a set, which has no order.")
    return [v if type(v) is str else _plain_within(v, what) for v in as_list(values, what)]


def _plain_within(value: object, what: str, depth: int = 0) -> object:
    """Convert a value and all that it holds, such as the arrays that pandas keeps in a cell."""
    value = plain(value)
    if not isinstance(value, list | tuple | Mapping):
        return value
    if depth == MAX_DEPTH:
        raise too_deep(f"In {what}")
    if isinstance(value, Mapping):
        return {key: _plain_within(item, what, depth + 1) for key, item in value.items()}
    items = [v if type(v) is str else _plain_within(v, what, depth + 1) for v in value]
    return tuple(items) if isinstance(value, tuple) else items


def read_labels(labels: object) -> list[object]:
    """Return a label for each example. A frame has one column of them, or a column for each."""
    if isinstance(labels, Mapping) or not is_table(labels):
        return read_values(labels, "the labels")
    columns = {name: read_values(cells, "the labels") for name, cells in columns_of(labels).items()}
    rows = zip(*columns.values(), strict=True)
    return [row[0] if len(row) == 1 else dict(zip(columns, row, strict=True)) for row in rows]


def check_types(table: Table, texts: Iterable[int], labels: Iterable[int] = ()) -> None:
    """Refuse a value in these columns that would be read as its printed form."""
    for places, check, role in (texts, _check_text, "text"), (labels, _check_label, "label"):
        for place in places:
            for number, cells in table.rows:
                if cells and type(cells[place]) is not str:
                    check(cells[place], f"{table.where(number)}: the {role}")


def _check_text(value: object, where: str) -> None:
    """A text is one value, or a list of tokens."""
    for item in value if isinstance(value, list | tuple) else [value]:
        if not isinstance(item, SCALARS):
            raise unknown_type(item, where)


def _check_label(value: object, where: str) -> None:
    """Labels may lie in lists, sets and objects, at any depth."""
    if isinstance(value, dict):
        value = list(value.values())
    if isinstance(value, list | tuple | set | frozenset):
        for item in value:
            if type(item) is not str:
                _check_label(item, where)
    elif not isinstance(value, SCALARS):
        raise unknown_type(value, where)
