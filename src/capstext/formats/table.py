"""Every format but CoNLL-U is read into a table, which has named columns and a stream of rows."""

import ast
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, islice
from typing import Any, TypeVar

# How many rows decide a file's format and columns.
SAMPLE_SIZE = 1000

Cells = Sequence[Any]
Row = tuple[int, Cells]  # With its line or row number. A blank line has no cells.
Item = TypeVar("Item")


@dataclass(kw_only=True)
class Table:
    name: str
    columns: list[str]  # A column without a name has an empty one.
    rows: Iterable[Row]
    unit: str = "line"
    # The format itself says which column is the text, as in fastText files and plain lines.
    fixed: bool = False
    # A sheet or delimited file, in which an empty row may be mere padding.
    from_grid: bool = False

    def where(self, number: int) -> str:
        return f"{self.name}, {self.unit} {number}"

    def sample(self) -> list[Cells]:
        """Return the first rows, which stay in the stream."""
        head, self.rows = peek(self.rows)
        return [cells for _, cells in head]

    def reference(self, column: int) -> str:
        """Return what an option would call the column: its name, or else its number."""
        name = self.columns[column]
        return name if name and self.columns.count(name) == 1 else str(column + 1)


def peek(items: Iterable[Item]) -> tuple[list[Item], Iterator[Item]]:
    """Return the first items of a stream, and the whole stream."""
    rest = iter(items)
    head = list(islice(rest, SAMPLE_SIZE))
    return head, chain(head, rest)


def plain(value: Any) -> Any:
    """Convert a NumPy or pandas value to a Python one, and any missing value to None."""
    if type(value) is str:
        return value
    if hasattr(value, "tolist"):
        value = value.tolist()
    is_nan = isinstance(value, float) and value != value
    if is_nan or type(value).__name__ in ("NAType", "NaTType"):
        return None
    # Spreadsheets have only floats, and so has an integer column with a gap in it.
    if isinstance(value, float) and value.is_integer() and abs(value) < 1e15:
        return int(value)
    return value.decode(errors="replace") if isinstance(value, bytes) else value


def cell_text(cell: Any) -> str:
    if isinstance(cell, str):
        return cell.strip()
    if isinstance(cell, list | tuple):
        return " ".join(map(cell_text, cell))
    return "" if cell is None else str(cell).strip()


def cell_list(cell: Any) -> list[Any] | None:
    """Return the cell as a list, also where saving as CSV has spelled the list out."""
    if isinstance(cell, str) and cell.startswith("[") and cell.endswith("]"):
        try:
            cell = ast.literal_eval(cell)
        except (ValueError, TypeError, SyntaxError, MemoryError, RecursionError):
            return None
    return [plain(item) for item in cell] if isinstance(cell, list | tuple) else None


def is_blank(cells: Cells) -> bool:
    return not any(map(cell_text, cells))
