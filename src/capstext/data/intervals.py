"""How far other examples might move a score, or the difference between two scores.

Tallies are what `Output.tallies` gives: each example's part of a score's numerator and denominator.
The words of one sentence are not independent, nor are near copies, so the tallies of each group of
copies are added up first, by `by_group`.
"""

import math
from collections.abc import Sequence
from statistics import fmean, stdev
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from capstext.data.copy_groups import copy_groups
from capstext.data.corpus import Corpus
from capstext.text.bags import Integers

_Z = 1.96  # standard errors to each side of a 95% interval


class Estimate(NamedTuple):
    value: float
    low: float  # of a 95% interval
    high: float


def group_numbers(readings: Sequence[Corpus]) -> Integers:
    """Give each example a number that it shares with its near copies in every one of `readings`."""
    groups = np.column_stack([copy_groups(corpus) for corpus in readings])  # [examples, readings]
    return np.unique(groups, axis=0, return_inverse=True)[1].reshape(-1)


def by_group(tallies: Integers, groups: Integers) -> Integers:
    """Add up the tallies of the examples that share a number, [examples, 2] -> [groups, 2]."""
    distinct, places = np.unique(groups, return_inverse=True)
    totals = np.zeros((len(distinct), 2), tallies.dtype)
    np.add.at(totals, places, tallies)
    return totals


def score_of(tallies: Integers, worth: float = 1.0) -> Estimate:
    """Return Wilson's interval, for as many independent examples as these are worth.

    If near copies have not been added up, `worth` says how much less than 1 each is worth.
    """
    score = _ratio(tallies)
    error = _standard_error(_influences(tallies))
    if (tallies[:, 0] < 0).any():  # the error that a model of numbers saves, which is no share
        half_width = _Z * error / math.sqrt(worth)
        return Estimate(score, score - half_width, min(score + half_width, 1.0))
    count = worth * (score * (1 - score) / error**2 if error else len(tallies))
    shrink = 1 + _Z**2 / count
    centre = (score + _Z**2 / (2 * count)) / shrink
    half_width = _Z * math.sqrt(score * (1 - score) / count + (_Z / (2 * count)) ** 2) / shrink
    return Estimate(score, max(centre - half_width, 0.0), min(centre + half_width, 1.0))


def difference_of(first: Integers, second: Integers) -> Estimate:
    """Return the first score less the second, where both are of the same examples.

    The interval allows for half an example more on each side, so that a few which all fall one
    way, or none at all, prove nothing.
    """
    difference = _ratio(first) - _ratio(second)
    error = _standard_error(_influences(first) - _influences(second))
    half_width = _Z * math.hypot(error, 1 / len(first))
    return Estimate(
        difference,
        max(difference - half_width, min(difference, -1.0)),
        min(difference + half_width, max(difference, 1.0)),
    )


def _ratio(tallies: Integers) -> float:
    return float(tallies[:, 0].sum() / max(tallies[:, 1].sum(), 1))


def _influences(tallies: Integers) -> NDArray[np.float64]:
    """Return how much each example moves the score, to first order."""
    residues = tallies[:, 0] - _ratio(tallies) * tallies[:, 1]
    return np.asarray(residues / max(tallies[:, 1].sum(), 1))


def _standard_error(influences: NDArray[np.float64]) -> float:
    return math.sqrt(influences @ influences)


def fold_interval(accuracies: Sequence[float], count: int, t: float) -> tuple[float, float]:
    """Return an interval for the mean accuracy of folds that hold `count` examples in all.

    `t` is Student's 97.5% quantile for the folds. Folds that happen to agree would make his
    interval too narrow, so it is widened to Wilson's interval where that reaches further.
    """
    mean = fmean(accuracies)
    spread = t * stdev(accuracies) / math.sqrt(len(accuracies))
    shrink = 1 + _Z * _Z / count
    centre = (mean + _Z * _Z / (2 * count)) / shrink
    wilson = _Z * math.sqrt(mean * (1 - mean) / count + (_Z / (2 * count)) ** 2) / shrink
    low = min(mean - spread, centre - wilson)
    high = max(mean + spread, centre + wilson)
    return max(low, 0.0), min(high, 1.0)
