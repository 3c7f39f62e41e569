"""Turn the columns, tables and scalars of Python's data libraries into plain lists and values.

Every call that takes Python data comes through here, so they all take the same things.
"""

import os
from collections.abc import Iterable, Mapping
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


def plain(value: Any) -> Any:
    """Convert a library's value to a Python one, and any missing value to None."""
    kind = type(value)
    if kind is str or kind is int or kind is list or kind is dict or value is None:
        return value
    if kind is not float:
        value = value.value if isinstance(value, Enum) else _converted(value)
    if isinstance(value, float):
        # Spreadsheets have only floats, and so has an integer column with a gap in it.
        is_whole = value.is_integer() and abs(value) < 1e15
        return int(value) if is_whole else value if value == value else None
    if type(value).__name__ in ("NAType", "NaTType"):
        return None
    return value.decode(errors="replace") if isinstance(value, bytes) else value


def _converted(value: Any) -> Any:
    name = next((name for name in _CONVERTERS if hasattr(value, name)), None)
    return getattr(value, name)() if name else value


def is_too_deep(value: Any) -> bool:
    """Tell whether a list or an object has others nested more than MAX_DEPTH deep."""
    if _NESTING.isdisjoint(map(type, value.values() if isinstance(value, dict) else value)):
        return False
    level = [value]
    for _ in range(MAX_DEPTH + 1):
        nested = {id(each): each for each in level if isinstance(each, list | tuple | dict)}
        if not nested:
            return False
        level = [x for n in nested.values() for x in (n.values() if isinstance(n, dict) else n)]
    return True


def too_deep(where: str) -> CapstextError:
    return CapstextError(
        f"{where}: lists or objects are nested over the limit of {MAX_DEPTH} deep. "
        "Remove or flatten that field."
    )


def is_table(given: Any) -> bool:
    """Tell whether this is a data frame, a data set or a dict of columns."""
    kind = type(given)  # A lazy frame would warn if it were asked for its columns.
    is_record_array = bool(getattr(getattr(given, "dtype", None), "names", None))
    has_names = hasattr(kind, "columns") or hasattr(given, "column_names")
    return isinstance(given, Mapping) or has_names or is_record_array or hasattr(given, "columns")


def are_records(items: list[Any]) -> bool:
    return bool(items) and all(isinstance(item, Mapping) for item in items)


def as_list(values: Any, what: str = "the inputs") -> list[Any]:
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


def columns_of(table: Any) -> dict[Any, list[Any]]:
    """Return the columns of anything that `is_table`, by name."""
    if isinstance(table, Mapping):
        if tables := [name for name, part in table.items() if hasattr(part, "column_names")]:
            raise CapstextError(f"This holds several data sets ({some_of(tables)}). Pass one.")
        columns = dict(table)
    elif names := getattr(getattr(table, "dtype", None), "names", None):
        columns = {name: table[name] for name in names}
    else:
        columns = _frame_columns(table)
    lists = {name: as_list(column, f"column {name!r}") for name, column in columns.items()}
    if len(set(map(len, lists.values()))) > 1:
        raise CapstextError("The columns differ in length. Give each one value per example.")
    return lists


def _frame_columns(table: Any) -> dict[Any, Any]:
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


def unknown_type(value: Any, where: str) -> CapstextError:
    return CapstextError(f"{where} is of type {type(value).__name__}. Pass it as a string.")
