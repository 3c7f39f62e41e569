"""Every format but CoNLL-U is read into a table, which has named columns and a stream of rows."""

from bisect import bisect_left
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import chain, islice, repeat
from typing import TypeVar, overload

# How many rows decide a file's format and columns.
SAMPLE_SIZE = 1000
# A row of a table with more columns than this holds only the cells that it was given.
WIDE = 64
_MAX_SAMPLE_CELLS = 200_000

Cells = Sequence[object]
Row = tuple[int, Cells]  # With its line or row number. A blank line has no cells.
Item = TypeVar("Item")


@dataclass(kw_only=True)
class Table:
    name: str
    columns: list[str]  # A column without a name has an empty one.
    rows: Iterable[Row]
    unit: str = "line"
    format: str = ""
    # The format itself says which column is the text, as in fastText files and plain lines.
    fixed: bool = False
    # A sheet or delimited file, in which an empty row may be mere padding.
    from_grid: bool = False
    # A tool's own bookkeeping, which is the text or the label only if an option says so.
    unused: frozenset[str] = frozenset()
    # The columns that are known to hold people's answers. The labels are one of them.
    questions: tuple[str, ...] = ()
    # The keys that none of the first records has, which say nothing about the file's layout.
    late: frozenset[str] = frozenset()
    # The numbers of the rows whose spans say nothing about their other words.
    partly_marked: frozenset[int] = frozenset()
    # How many columns at the end were derived from the others, and so are not written back.
    derived: int = 0
    # The number that the file has for each label, where it names its numbers.
    label_codes: dict[str, int] = field(default_factory=dict)
    # In a table joined from several files, the row number before each one's first, and its name.
    parts: list[tuple[int, str]] = field(default_factory=list)
    label_separator: str | None = None  # What the tool puts between the labels of one text.
    text_tag: str | None = None  # What a Label Studio project calls the text that it shows.
    # The kind of control, such as choices or rating, by which such a project asks each question.
    control_types: dict[str, str] = field(default_factory=dict)
    sheet: str | None = None  # The sheet of a workbook that was read.

    def where(self, number: int) -> str:
        if not self.parts:
            return f"{self.name}, {self.unit} {number}"
        before, name = part_holding(self.parts, number)
        return f"{name}, {self.unit} {number - before}"

    def place(self, number: int) -> str:
        """Say where a row is, in a message that has named the table already."""
        return self.where(number).removeprefix(self.name).lstrip(",/ ")

    def sample(self) -> list[Cells]:
        """Return the first rows, which stay in the stream."""
        head, self.rows = peek(self.rows)
        return self.thinned([cells for _, cells in head])

    def thinned(self, sample: list[Cells]) -> list[Cells]:
        """Cut a sample of a very wide table, so that looking at every cell stays quick."""
        return sample[: max(20, _MAX_SAMPLE_CELLS // max(len(self.columns), 1))]

    def reference(self, column: int) -> str:
        """Return what an option would call the column: its name, or else its number."""
        name = self.columns[column]
        return name if name and self.columns.count(name) == 1 else str(column + 1)


class SpacedCells(list[str]):
    """The cells of a line that has a space after each separator, as prose has."""


class SparseRow(Sequence[object]):
    """A row of a wide table, whose memory follows its filled cells."""

    __slots__ = ("_empty", "_width", "filled")

    def __init__(self, filled: dict[int, object], width: int, empty: str | None) -> None:
        self.filled = filled
        self._width = width
        self._empty = empty

    def __len__(self) -> int:
        return self._width

    @overload
    def __getitem__(self, place: int) -> object: ...

    @overload
    def __getitem__(self, place: slice) -> Cells: ...

    def __getitem__(self, place: int | slice) -> object:
        if isinstance(place, slice):
            return list(self)[place]
        return self.filled.get(place % self._width, self._empty)

    def __iter__(self) -> Iterator[object]:
        return map(self.filled.get, range(self._width), repeat(self._empty))


def part_holding(parts: Sequence[tuple[int, str]], row: int) -> tuple[int, str]:
    """Of a joined table's `parts`, return the one that has this row."""
    return parts[bisect_left(parts, (row, "")) - 1]


def peek(items: Iterable[Item]) -> tuple[list[Item], Iterator[Item]]:
    """Return the first items of a stream, and the whole stream."""
    rest = iter(items)
    head = list(islice(rest, SAMPLE_SIZE))
    return head, chain(head, rest)


def cell_text(cell: object) -> str:
    if isinstance(cell, str):
        return cell.strip()
    if isinstance(cell, list | tuple):
        return " ".join(map(cell_text, cell))
    return "" if cell is None else str(cell).strip()


def is_blank(cells: Cells) -> bool:
    for cell in cells.filled.values() if type(cells) is SparseRow else cells:
        if cell.strip() if type(cell) is str else cell_text(cell):
            return False
    return True
