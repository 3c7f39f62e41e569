"""Give each row of a sheet the value of a cell that is merged over several."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from capstext.formats.tables.table import Row, is_blank


class Merge(NamedTuple):
    """Rows have their own numbers, and the column, which is the merge's first, counts from 0."""

    first_row: int
    last_row: int
    column: int


def with_merged_cells(rows: Iterable[Row], merges: Iterable[Merge]) -> Iterator[Row]:
    """Fill the merged cells. A row that has nothing of its own stays blank."""
    starting: dict[int, list[Merge]] = {}
    for merge in merges:
        starting.setdefault(merge.first_row, []).append(merge)
    above: dict[int, tuple[int, object]] = {}  # by column: the merge's last row, and its value
    for number, cells in rows:
        above = {column: each for column, each in above.items() if number <= each[0]}
        if above and not is_blank(cells):
            cells = [above[n][1] if n in above else cell for n, cell in enumerate(cells)]
        for _, last_row, column in starting.get(number, ()):
            if not is_blank(cells[column : column + 1]):
                above[column] = last_row, cells[column]
        yield number, cells
