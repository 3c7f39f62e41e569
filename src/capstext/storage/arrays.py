"""Named arrays, and their form in a file."""

from typing import Any

import numpy as np
import safetensors.numpy
from numpy.typing import NDArray

Array = NDArray[Any]  # of whichever type of number its name implies
Arrays = dict[str, Array]


def packed(arrays: Arrays) -> bytes:
    # safetensors writes an array's memory as it lies, whatever its strides.
    return safetensors.numpy.save(
        {name: np.asarray(array, order="C") for name, array in arrays.items()}
    )


def unpacked(content: bytes) -> Arrays:
    return safetensors.numpy.load(content)
