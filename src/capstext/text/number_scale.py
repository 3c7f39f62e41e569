"""Between a user's numbers and the deviations from their mean that a model learns."""

from collections.abc import Sequence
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


def intervals(
    numbers: Doubles, scale: Scale, errors: Sequence[Sequence[float]]
) -> tuple[Doubles, Doubles]:
    """Return each estimate's low and high.

    Each row of `errors` has an estimate, and what is added to it for either end, in deviations.
    Between two rows, those change evenly.
    """
    deviations = in_deviations(numbers, scale)
    estimates, under, over = np.array(errors).T
    lows = from_deviations(deviations + np.interp(deviations, estimates, under), scale)
    highs = from_deviations(deviations + np.interp(deviations, estimates, over), scale)
    return lows, highs
