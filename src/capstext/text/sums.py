"""Add up the rows of a table that each bag names."""

import numpy as np
from numpy.typing import NDArray

from capstext import native
from capstext.text.bags import Bags, Floats

# Below this many numbers, one call that is slow per number beats several quick ones.
_FEW_NUMBERS = 16_384
_NUMBERS_IN_CACHE = 8 * _FEW_NUMBERS
_NARROW_WIDTH = 8


def sum_rows(bags: Bags, table: NDArray[np.generic]) -> Floats:
    """Sum each bag's rows of a [rows, width] table to [bags, width]. No bag may be empty."""
    width = table.shape[1]
    is_int8 = table.dtype == np.int8
    if native.is_on and (is_int8 or table.dtype == np.float32) and table.flags.c_contiguous:
        sums = np.empty((len(bags), width), np.float32)
        native.core.sum_rows(bags.arrays(), table, width, is_int8, sums)
        return sums
    if width <= _NARROW_WIDTH or len(bags.ids) * width <= _FEW_NUMBERS:
        return np.add.reduceat(table.take(bags.ids, 0).astype(np.float32), bags.starts)

    # Bags of one size make a regular array, which NumPy sums quickly.
    sums = np.empty((len(bags), width), np.float32)
    for size in np.unique(bags.sizes):
        (of_this_size,) = np.nonzero(bags.sizes == size)
        step = max(1, _NUMBERS_IN_CACHE // (size * width))
        for first in range(0, len(of_this_size), step):
            part = of_this_size[first : first + step]
            ids = bags.ids[bags.starts[part] + np.arange(size)[:, None]]  # [size, part]
            sums[part] = table.take(ids, 0).sum(0, dtype=np.float32)
    return sums
