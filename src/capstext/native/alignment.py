"""Arrays that start at the start of a cache line, so that no vector's load spans two lines."""

import math
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

_CACHE_LINE = 64  # bytes; NumPy aligns to only 16

_Number = TypeVar("_Number", bound=np.generic)


def aligned_empty(shape: tuple[int, ...], dtype: np.dtype[_Number]) -> NDArray[_Number]:
    size = math.prod(shape) * dtype.itemsize
    room = np.empty(size + _CACHE_LINE, np.uint8)
    start = -room.ctypes.data % _CACHE_LINE
    return room[start : start + size].view(dtype).reshape(shape)
