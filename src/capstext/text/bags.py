"""Ragged lists of table rows, one list per word."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

Integers = NDArray[np.integer[Any]]
Floats = NDArray[np.float32]

# Below this many numbers, one call that is slow per number beats several quick ones.
_FEW_NUMBERS = 16_384


def starts_of(sizes: Integers) -> Integers:
    """Return where each of several runs begins, when they are laid end to end."""
    starts: Integers = sizes.cumsum() - sizes
    return starts


def spans(starts: Integers, sizes: Integers) -> Integers:
    """Return the ranges from each start, of each size, laid end to end."""
    return np.arange(sizes.sum()) + np.repeat(starts - starts_of(sizes), sizes)


@dataclass(frozen=True)
class Bags:
    """Bag n holds `ids[starts[n]:][:sizes[n]]`. Id 0 stands for "unknown", a row of zeros."""

    ids: Integers  # [total]
    sizes: Integers  # [bags]
    starts: Integers  # [bags]

    @classmethod
    def of(cls, ids: Integers, sizes: Integers) -> Self:
        return cls(ids, sizes, starts_of(sizes))

    def __len__(self) -> int:
        return len(self.sizes)

    def take(self, bags: Integers) -> Self:
        sizes = self.sizes[bags]
        return self.of(self.ids[spans(self.starts[bags], sizes)], sizes)

    def first(self, most: int | None) -> Self:
        """Cut each bag to its first ids."""
        if most is None or self.sizes.max(initial=0) <= most:
            return self
        sizes = np.minimum(self.sizes, most)
        return self.of(self.ids[spans(self.starts, sizes)], sizes)

    def owners(self) -> Integers:
        """Return the bag of each id, [total]."""
        return np.repeat(np.arange(len(self)), self.sizes)

    def sum(self, table: NDArray[Any]) -> Floats:
        """Sum each bag's rows of a [rows, width] table to [bags, width]. No bag may be empty."""
        width = table.shape[1]
        if width <= 8 or len(self.ids) * width <= _FEW_NUMBERS:
            return np.add.reduceat(table.take(self.ids, 0).astype(np.float32), self.starts)
        sums = np.empty((len(self), width), np.float32)
        for size in np.unique(self.sizes):
            (alike,) = np.nonzero(self.sizes == size)
            step = max(1, 8 * _FEW_NUMBERS // (size * width))  # what fits the processor's cache
            for first in range(0, len(alike), step):
                part = alike[first : first + step]
                ids = self.ids[self.starts[part] + np.arange(size)[:, None]]  # [size, part]
                sums[part] = table.take(ids, 0).sum(0, dtype=np.float32)
        return sums
