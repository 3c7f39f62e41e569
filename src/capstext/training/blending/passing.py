"""Decide how much doubt makes each part pass an input on, at the effort "balanced"."""

from collections.abc import Sequence
from itertools import product
from typing import NamedTuple

import numpy as np

from capstext.text.bags import Floats, Integers
from capstext.text.sequences import Doubles

# What stopping early is expected to cost of the main score, at most.
_MAX_LOSS = 0.003
_DOUBTS = np.append([0, 0.0002, 0.0005], np.geomspace(0.001, 0.5, 40))

# Regret grows as a power of doubt. These say what is usual, and how firmly that is believed.
_POWERS = np.linspace(1, 2.5, 16)
_USUAL_POWER = 1.3
_POWER_DEVIATION = 0.25
_USUAL_FACTOR = 0.6
_IMAGINED_REGRET = 0.5


class Passing(NamedTuple):
    max_doubts: list[float]  # of each stage but the last
    stages: Integers  # [inputs], where each held-out one is answered
    cost: float  # of an average input


def cheapest_passing(
    doubts: Sequence[Floats], regrets: Sequence[Floats], costs: Doubles, items: float
) -> Passing:
    """Find the limits of doubt that cost least, and lose little.

    Each stage but the last has its inputs' `doubts`, and the `regrets` of answering them there.
    `costs` are those of reading an input with each part. `items` is what the main score is out of.
    """
    expected = [_expected_regrets(*pair) for pair in zip(doubts, regrets, strict=True)]
    losses = np.array([*expected, np.zeros_like(expected[0])])  # [stages, inputs]
    inputs = np.arange(losses.shape[1])
    best = None
    for max_doubts in product(_DOUBTS.tolist(), repeat=len(doubts)):
        stages = stages_of(doubts, max_doubts)
        cost = float(costs.cumsum()[stages].mean())
        is_allowed = losses[stages, inputs].sum() <= _MAX_LOSS * items
        if best is None or (is_allowed and cost < best.cost):
            best = Passing(list(max_doubts), stages, cost)
    assert best
    return best


def stages_of(doubts: Sequence[Floats], max_doubts: Sequence[float]) -> Integers:
    """Find the first stage that is sure enough of each input, or else the last."""
    stages = np.full(len(doubts[0]), len(doubts))
    for stage in reversed(range(len(doubts))):
        stages[doubts[stage] <= max_doubts[stage]] = stage
    return stages


def _expected_regrets(doubts: Floats, regrets: Floats) -> Doubles:
    """Smooth the regrets by Poisson regression on a power of the doubt.

    Few held-out inputs that a part is sure of are answered otherwise by the whole, and limits that
    were fitted to just those would fall into the chance gaps between them.
    """
    is_fitted = (doubts > 0) & (doubts < 1)
    logs, seen = np.log(doubts[is_fitted].astype(float)), regrets[is_fitted].astype(float)
    total = seen.sum() + _IMAGINED_REGRET
    exposures = np.exp(np.outer(_POWERS, logs)).sum(1) + _IMAGINED_REGRET / _USUAL_FACTOR
    factors = total / exposures  # the likeliest for each power
    strays = (_POWERS - _USUAL_POWER) / _POWER_DEVIATION
    best = np.argmax(total * np.log(factors) + _POWERS * (seen @ logs) - strays**2 / 2)
    return np.asarray(factors[best] * doubts.astype(float) ** _POWERS[best])
