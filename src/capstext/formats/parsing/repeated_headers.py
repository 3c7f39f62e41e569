"""Know a header where it comes again, as it does in files that were joined."""

import logging
from collections.abc import Sequence

from capstext.errors import CapstextError
from capstext.formats.parsing.names import word_count
from capstext.formats.tables.table import Row, Table, cell_text

logger = logging.getLogger(__name__)

_LONGEST_NAME = 1000
_MOST_NAME_WORDS = 3
_FEW_SHORT_TEXTS = 0.1  # as a share of a column


class RepeatedHeader:
    def __init__(self, table: Table, head: Sequence[Row]) -> None:
        """`head` is the first rows under the table's header."""
        self._table = table
        self._names = _trimmed([name.casefold() for name in table.columns])
        self._known = set(filter(None, self._names))
        # The header of a file with another separator stays in one cell.
        self._undivided = {separator.join(self._names) for separator in ",;\t|"}
        self._has_warned = False
        # Most rows are ruled out by their first cell.
        can_recur = len(self._names) > 1 or (self._names and _is_no_text(table.columns[0], head))
        self._first_cells = {*self._names, *self._undivided} if can_recur else set()

    def is_in(self, row: Row) -> bool:
        """Tell whether the row is the header. One with other columns is refused."""
        number, cells = row
        first = cells[0] if cells else None
        if not isinstance(first, str) or len(first) > _LONGEST_NAME:
            return False
        if first.strip().casefold() not in self._first_cells:
            return False
        names = _trimmed([cell_text(cell).casefold() for cell in cells])
        if len(self._names) == 1:
            return names == self._names and self._is_lone_name(number, first)
        if names == self._names:
            return True
        shared = len(self._known.intersection(names))
        has_prose = any(word_count(name) > _MOST_NAME_WORDS for name in {*names} - self._known)
        is_alike = shared > max(1, len(self._known) / 2) and not has_prose
        if is_alike or self._undivided.intersection(names[:1]):
            raise CapstextError(
                f"{self._table.where(number)}: a second header, whose columns or separator differ "
                "from the first's. Keep each table in a file of its own."
            )
        return False

    def _is_lone_name(self, number: int, cell: str) -> bool:
        """With no other cell to vouch for it, a name must be spelled exactly, and is reported."""
        if cell.strip() != self._table.columns[0]:
            return False
        if not self._has_warned:
            self._has_warned = True
            where = self._table.where(number)
            logger.warning("%s: %r is taken for a repeated header, and left out.", where, cell)
        return True


def _is_no_text(name: str, head: Sequence[Row]) -> bool:
    """Tell whether a lone column's texts are too long for its name to be one of them."""
    texts = [text for _, cells in head if (text := cell_text(cells)) not in ("", name)]
    short = sum(word_count(text) <= word_count(name) for text in texts)
    return short < _FEW_SHORT_TEXTS * len(texts)


def _trimmed(names: list[str]) -> list[str]:
    while names and not names[-1]:
        names.pop()
    return names
