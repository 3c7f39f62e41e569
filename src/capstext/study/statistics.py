"""Means, and intervals for paired differences."""

import math
from collections.abc import Sequence
from statistics import fmean, stdev
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import stdtrit

from capstext.text.bags import Integers


class Spread(NamedTuple):
    mean: float
    deviation: float | None  # of the sample; one run has none


class Interval(NamedTuple):
    low: float
    high: float


def spread(values: Sequence[float]) -> Spread:
    return Spread(fmean(values), stdev(values) if len(values) > 1 else None)


def interval_over_runs(differences: Sequence[float]) -> Interval | None:
    """Return Student's 95% interval: how far other seeds or folds might move the mean."""
    if len(differences) < 2:
        return None
    error = stdev(differences) / math.sqrt(len(differences))
    return _around(fmean(differences), error, len(differences))


def interval_over_examples(gains: NDArray[np.float64], sizes: Integers) -> Interval | None:
    """Return a 95% interval: how far other test data might move the difference in accuracy.

    gains: [examples], how many more of each example's `sizes` labels one system got right. The
    words of a sentence are not independent, so this is a ratio estimate over whole examples.
    """
    count = len(sizes)
    if count < 2:
        return None
    difference = gains.sum() / sizes.sum()
    squared_error = np.square(gains - difference * sizes).sum() * count / (count - 1)
    return _around(float(difference), math.sqrt(squared_error) / float(sizes.sum()), count)


def _around(mean: float, error: float, count: int) -> Interval:
    half_width = float(stdtrit(count - 1, 0.975)) * error
    return Interval(mean - half_width, mean + half_width)
