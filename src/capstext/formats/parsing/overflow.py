"""Notice an unquoted separator in a row whose last cells are empty.

Such a row is longer than the others only by empty cells, so it seems to fit the table, but what
follows the text has moved to the right.
"""

from collections import Counter
from functools import cached_property

from capstext.formats.tables.table import Cells, cell_text, is_blank


class Overflow:
    def __init__(self, columns: list[str], sample: list[list[str]]) -> None:
        self.sample = sample
        self.width = len(columns)
        names = [name and not name.startswith("Unnamed: ") for name in columns]
        # This many columns come before any that are there only to hold what spills over.
        self.named = max((n for n, is_named in enumerate(names, 1) if is_named), default=self.width)
        lengths = Counter(map(len, sample))
        commonest = min(lengths, key=lambda length: (-lengths[length], length), default=0)
        self.usual = max(self.width, commonest if lengths[commonest] > 1 else 0)

    @cached_property
    def _values(self) -> list[Counter[str]]:
        """Count each named column's values, in the rows that have nothing to spare."""
        values = [Counter[str]() for _ in range(self.named)]
        for cells in self.sample:
            if len(cells) <= self.usual and not any(cells[self.named :]):
                for counts, cell in zip(values, cells, strict=False):
                    if cell:
                        counts[cell] += 1
        return values

    def has_shifted(self, cells: Cells) -> bool:
        """Tell whether a cell fits its column less well than a later cell does."""
        if len(cells) <= self.usual and is_blank(cells[self.named :]):
            return False
        row = list(map(cell_text, cells))
        extra = len(row) - self.usual
        is_longer = extra > 0
        if not is_longer:
            extra = max(place for place, cell in enumerate(row, 1) if cell) - self.named
        for place in range(1, min(self.named, len(row) - extra)):
            known = self._values[place]
            later = row[place + extra]
            if later and row[place] not in known:
                is_misplaced = place + extra < self.named and not self._values[place + extra]
                if later in known or (is_longer and is_misplaced):
                    return True
        return False
