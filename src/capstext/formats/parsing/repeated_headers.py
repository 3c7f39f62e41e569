"""Know a header where it comes again, as it does in files that were joined."""

from capstext.errors import CapstextError
from capstext.formats.tables.table import Row, Table, cell_text

_LONGEST_NAME = 1000


class RepeatedHeader:
    def __init__(self, table: Table) -> None:
        self._table = table
        self._names = _trimmed([name.casefold() for name in table.columns])
        self._known = set(filter(None, self._names))
        # The header of a file with another separator stays in one cell.
        self._undivided = {separator.join(self._names) for separator in ",;\t|"}
        # Most rows are ruled out by their first cell. In a lone column, a name may be a text.
        can_recur = len(self._names) > 1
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
        if names == self._names:
            return True
        shared = len(self._known.intersection(names))
        if shared > max(1, len(self._known) / 2) or self._undivided.intersection(names[:1]):
            raise CapstextError(
                f"{self._table.where(number)}: a second header, whose columns or separator differ "
                "from the first's. Keep each table in a file of its own."
            )
        return False


def _trimmed(names: list[str]) -> list[str]:
    while names and not names[-1]:
        names.pop()
    return names
