"""Ragged lists of table rows, one list per word."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

Integers = NDArray[np.integer[Any]]
Floats = NDArray[np.float32]

_INT32 = np.dtype(np.int32)
_INT64 = np.dtype(np.int64)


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
        """Make bags from ids that are laid end to end."""
        return cls(ids, sizes, starts_of(sizes))

    @classmethod
    def from_native(cls, parts: tuple[bytearray, bytearray, bytearray]) -> Self:
        ids, sizes, starts = parts
        return cls(
            np.frombuffer(ids, _INT32), np.frombuffer(sizes, _INT64), np.frombuffer(starts, _INT64)
        )

    def arrays(self) -> tuple[Integers, Integers, Integers]:
        """Return the ids, sizes and starts as native code takes them."""
        return (
            np.ascontiguousarray(self.ids, _INT32),
            np.ascontiguousarray(self.sizes, _INT64),
            np.ascontiguousarray(self.starts, _INT64),
        )

    def __len__(self) -> int:
        return len(self.sizes)

    def take(self, bags: Integers) -> Self:
        """Return the bags with these numbers, in this order."""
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
