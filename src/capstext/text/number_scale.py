"""Between a user's numbers and the deviations from their mean that a model learns."""

from typing import Protocol

import numpy as np
from numpy.typing import NDArray

Doubles = NDArray[np.float64]

_SMALLEST = 1e-300
_LARGEST_LOG = 700  # float64 ends at about 709


class Scale(Protocol):
    @property
    def mean(self) -> float: ...
    @property
    def deviation(self) -> float: ...
    @property
    def log_shift(self) -> float | None: ...
    @property
    def lowest(self) -> float: ...
    @property
    def highest(self) -> float: ...


def in_deviations(numbers: Doubles, scale: Scale) -> Doubles:
    if scale.log_shift is not None:
        least = max(scale.lowest + scale.log_shift, _SMALLEST)
        numbers = np.log((numbers + scale.log_shift).clip(least))
    return (numbers - scale.mean) / scale.deviation


def from_deviations(deviations: Doubles, scale: Scale) -> Doubles:
    """Undo `in_deviations`. No number lies outside those that training saw."""
    numbers = scale.mean + scale.deviation * deviations
    if scale.log_shift is not None:
        numbers = np.exp(numbers.clip(max=_LARGEST_LOG)) - scale.log_shift
    return numbers.clip(scale.lowest, scale.highest)
