"""Ragged lists of table rows, one list per word."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from capstext import native

Integers = NDArray[np.integer[Any]]
Floats = NDArray[np.float32]

# Below this many numbers, one call that is slow per number beats several quick ones.
_FEW_NUMBERS = 16_384
_NATIVE_TYPES: tuple[Any, ...] = np.dtype(np.int32), np.dtype(np.int64), np.dtype(np.int64)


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

    @classmethod
    def from_native(cls, parts: tuple[bytearray, bytearray, bytearray]) -> Self:
        arrays: Any = map(np.frombuffer, parts, _NATIVE_TYPES)
        return cls(*arrays)

    def arrays(self) -> tuple[Integers, ...]:
        """Return the ids, sizes and starts as native code takes them."""
        return tuple(map(np.ascontiguousarray, (self.ids, self.sizes, self.starts), _NATIVE_TYPES))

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
        width, is_int8 = table.shape[1], table.dtype == np.int8
        if native.is_on and (is_int8 or table.dtype == np.float32) and table.flags.c_contiguous:
            sums = np.empty((len(self), width), np.float32)
            native.core.sum_rows(self.arrays(), table, width, is_int8, sums)
            return sums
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
