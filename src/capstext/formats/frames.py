"""This module reads data frames, arrays and lists from Python."""

from collections.abc import Iterable
from typing import Any

from capstext.errors import CapstextError
from capstext.formats.table import Table, plain


def read_frame(frame: Any) -> Table:
    """Read a pandas, Polars or Arrow table, or a dict of columns, without importing them."""
    names = list(getattr(frame, "column_names", getattr(frame, "columns", frame)))
    if len(set(names)) < len(names):
        raise CapstextError(f"The data frame repeats a column name: {names}. Rename one.")
    columns = [as_list(frame[name], f"column {name!r}") for name in names]
    if len({len(column) for column in columns}) > 1:
        raise CapstextError("The columns differ in length. Give each one value per example.")
    header, rows = [str(name).strip() for name in names], enumerate(zip(*columns, strict=True), 1)
    return Table(name="the data frame", columns=header, rows=rows, unit="row")


def as_list(values: Any, what: str) -> list[Any]:
    if hasattr(values, "to_pylist"):
        values = values.to_pylist()
    elif hasattr(values, "tolist"):
        values = values.tolist()
    if isinstance(values, str | bytes | dict | set) or not isinstance(values, Iterable):
        raise CapstextError(
            f"Expected a list for {what}, but got a {type(values).__name__}. "
            "Pass a list with one item per example."
        )
    return [plain(value) for value in values]
