"""Turn the columns, tables and scalars of Python's data libraries into plain lists and values.

Every call that takes Python data comes through here, so they all take the same things.
"""

import math
import os
from collections.abc import Collection, Hashable, Iterable, Mapping
from datetime import date, time, timedelta
from decimal import Decimal
from enum import Enum
from typing import Any
from uuid import UUID

from capstext.errors import CapstextError, first_line
from capstext.text.printable import some_of

MAX_DEPTH = 100
# These print as a person would write them, so they can be read as text.
SCALARS = (str, int, float, Decimal, date, time, timedelta, UUID, type(None))
_NESTING = frozenset({list, tuple, dict})
_CONVERTERS = ("to_pylist", "as_py", "tolist", "to_list")


def plain(value: object) -> Any:
    """Convert a library's value to a Python one, and any missing value to None."""
    kind = type(value)
    if kind is str or kind is int or kind is list or kind is dict or value is None:
        return value
    if kind is not float:
        value = value.value if isinstance(value, Enum) else _converted(value)
    if isinstance(value, float):
        # Spreadsheets have only floats, and so has an integer column with a gap in it.
        if value.is_integer() and abs(value) < 1e15:
            return int(value)
        return None if math.isnan(value) else value
    if type(value).__name__ in ("NAType", "NaTType"):  # the missing values of pandas
        return None
    return value.decode(errors="replace") if isinstance(value, bytes) else value


def _converted(value: object) -> object:
    for name in _CONVERTERS:
        if hasattr(value, name):
            return getattr(value, name)()
    return value


def is_too_deep(value: Collection[object]) -> bool:
    """Tell whether a list or an object has others nested more than MAX_DEPTH deep."""
    if _NESTING.isdisjoint(map(type, _contents(value))):
        return False
    level: list[object] = [value]
    for _ in range(MAX_DEPTH + 1):
        # One container may stand in many places, and is opened only once.
        containers = {id(item): item for item in level if isinstance(item, list | tuple | dict)}
        if not containers:
            return False
        level = [item for container in containers.values() for item in _contents(container)]
    return True


def _contents(container: Collection[object]) -> Iterable[object]:
    return container.values() if isinstance(container, dict) else container


def too_deep(where: str) -> CapstextError:
    return CapstextError(
        f"{where}: lists or objects are nested over the limit of {MAX_DEPTH} deep. "
        "Remove or flatten that field."
    )


def is_table(given: object) -> bool:
    """Tell whether this is a data frame, a data set or a dict of columns."""
    return (
        isinstance(given, Mapping)
        # The class is asked first, since a lazy frame warns when it is asked for its columns.
        or hasattr(type(given), "columns")
        or hasattr(given, "column_names")
        or bool(_record_fields(given))
        or hasattr(given, "columns")
    )


def _record_fields(given: object) -> tuple[str, ...]:
    """Name the fields of a NumPy array of records. Anything else has none."""
    return getattr(getattr(given, "dtype", None), "names", None) or ()


def are_records(items: Collection[object]) -> bool:
    return bool(items) and all(isinstance(item, Mapping) for item in items)


def as_list(values: object, what: str = "the inputs") -> list[Any]:
    """Return the items of a list, an array, a column or an iterator, as a new list."""
    if type(values) is list:
        return values.copy()
    if isinstance(values, str):
        raise CapstextError(f"Expected a list for {what}, but got one string. Pass [text].")
    kind = type(values).__name__
    if hasattr(values, "toarray"):
        raise CapstextError(
            f"Expected a list for {what}, but got a sparse matrix. Pass the texts themselves, "
            "and the names of their labels."
        )
    if is_table(values):
        raise CapstextError(f"Expected a list for {what}, not {kind}. Pass its text column.")
    items = _converted(values)
    if isinstance(items, str | bytes | os.PathLike) or not isinstance(items, Iterable):
        raise CapstextError(
            f"Expected a list for {what}, not {kind}. Pass a list of strings, or a column."
        )
    return list(items)


def columns_of(table: Any) -> dict[Hashable, list[Any]]:
    """Return the columns of anything that `is_table`, by name."""
    if isinstance(table, Mapping):
        tables = [name for name, part in table.items() if hasattr(part, "column_names")]
        if tables:
            raise CapstextError(f"This holds several data sets ({some_of(tables)}). Pass one.")
        columns = dict(table)
    elif names := _record_fields(table):
        columns = {name: table[name] for name in names}
    else:
        columns = _frame_columns(table)
    lists = {name: as_list(column, f"column {name!r}") for name, column in columns.items()}
    if len(set(map(len, lists.values()))) > 1:
        raise CapstextError("The columns differ in length. Give each one value per example.")
    return lists


def _frame_columns(table: Any) -> dict[Hashable, object]:
    import narwhals
    from narwhals.exceptions import DuplicateError

    try:
        frame = narwhals.from_native(table, pass_through=True)
        if isinstance(frame, narwhals.LazyFrame):
            frame = frame.collect()
    except DuplicateError as error:
        raise CapstextError(
            f"The data frame repeats a column name. Rename one. {first_line(error)}"
        ) from None
    if isinstance(frame, narwhals.DataFrame):
        return {column.name: column.to_native() for column in frame.iter_columns()}
    # A Hugging Face data set is no frame, but it too gives a column by its name.
    names = getattr(table, "column_names", None) or getattr(table, "columns", None)
    if names is None or not hasattr(table, "__getitem__"):
        raise CapstextError(f"Cannot read the columns of this {type(table).__name__}. Pass a list.")
    return {name: table[name] for name in names}


def unknown_type(value: object, where: str) -> CapstextError:
    return CapstextError(f"{where} is of type {type(value).__name__}. Pass it as a string.")
