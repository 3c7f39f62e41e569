"""How far other examples might move a score, or the difference between two scores.

Tallies are what `Output.tallies` gives: each example's part of a score's numerator and denominator.
The words of one sentence are not independent, so whole examples are the unit.
"""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from capstext.text.bags import Integers

_Z = 1.96


class Estimate(NamedTuple):
    value: float
    low: float  # of a 95% interval
    high: float


def score_of(tallies: Integers) -> Estimate:
    """Return Wilson's interval, for as many independent examples as these are worth."""
    score, error = _ratio(tallies), _error(_influences(tallies))
    count = score * (1 - score) / error**2 if error else len(tallies)
    shrink = 1 + _Z**2 / count
    centre = (score + _Z**2 / (2 * count)) / shrink
    reach = _Z * math.sqrt(score * (1 - score) / count + (_Z / (2 * count)) ** 2) / shrink
    return Estimate(score, max(centre - reach, 0.0), min(centre + reach, 1.0))


def difference_of(first: Integers, second: Integers) -> Estimate:
    """Return the first score less the second, where both are of the same examples.

    The interval allows for half an example more on each side, so that a few which all fall one
    way, or none at all, prove nothing.
    """
    difference = _ratio(first) - _ratio(second)
    reach = _Z * math.hypot(_error(_influences(first) - _influences(second)), 1 / len(first))
    return Estimate(difference, max(difference - reach, -1.0), min(difference + reach, 1.0))


def _ratio(tallies: Integers) -> float:
    return float(tallies[:, 0].sum() / max(tallies[:, 1].sum(), 1))


def _influences(tallies: Integers) -> NDArray[Any]:
    """Return how much each example moves the score, to first order."""
    residues = tallies[:, 0] - _ratio(tallies) * tallies[:, 1]
    return np.asarray(residues / max(tallies[:, 1].sum(), 1))


def _error(influences: NDArray[Any]) -> float:
    return math.sqrt(influences @ influences)
