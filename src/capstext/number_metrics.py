"""Scores of predicted numbers against true ones."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

_Numbers = NDArray[np.float64]


@dataclass(frozen=True, kw_only=True)
class NumberScores:
    """Errors are in the numbers' own unit. A correlation is None if either side never varies."""

    mean_absolute_error: float
    baseline_error: float  # of always answering the training data's median
    root_mean_square_error: float
    pearson: float | None
    spearman: float | None
    quadratic_kappa: float | None  # for whole-number ratings, of the rounded answers
    interval_coverage: float  # the share of true numbers from `low` to `high`
    interval_width: float  # on average

    @property
    def error_saved(self) -> float:
        return 1 - self.mean_absolute_error / self.baseline_error if self.baseline_error else 0.0

    def headline(self) -> list[list[str]]:
        agreements = {
            "Pearson's correlation": self.pearson,
            "Spearman's correlation": self.spearman,
            "Quadratic weighted kappa": self.quadratic_kappa,
        }
        return [
            ["Mean error", shown(self.mean_absolute_error)],
            ["Mean error of the median", shown(self.baseline_error)],
            *([name, f"{value:.3f}"] for name, value in agreements.items() if value is not None),
            ["Within the 90% interval", f"{self.interval_coverage:.1%}"],
            ["Width of that interval", shown(self.interval_width)],
        ]


def shown(number: float) -> str:
    """Give about three digits, and all those before the point."""
    return f"{number:,.0f}" if abs(number) >= 100 else f"{number:#.3g}"


def score_numbers(
    truth: _Numbers,
    values: _Numbers,
    lows: _Numbers,
    highs: _Numbers,
    median: float,
    *,
    is_rating: bool,
) -> NumberScores:
    return NumberScores(
        mean_absolute_error=float(np.abs(truth - values).mean()),
        baseline_error=float(np.abs(truth - median).mean()),
        root_mean_square_error=float(np.sqrt(np.square(truth - values).mean())),
        pearson=_correlation(truth, values),
        spearman=_correlation(_ranks(truth), _ranks(values)),
        quadratic_kappa=_quadratic_kappa(truth, values.round()) if is_rating else None,
        interval_coverage=float(((lows <= truth) & (truth <= highs)).mean()),
        interval_width=float((highs - lows).mean()),
    )


def _correlation(first: _Numbers, second: _Numbers) -> float | None:
    if not (np.ptp(first) and np.ptp(second)):
        return None
    return float(np.corrcoef(first, second)[0, 1])


def _ranks(numbers: _Numbers) -> _Numbers:
    """Rank the numbers. Equal ones share the mean of their ranks."""
    _, places, counts = np.unique(numbers, return_inverse=True, return_counts=True)
    return np.asarray((counts.cumsum() - counts / 2)[places])


def _quadratic_kappa(truth: _Numbers, ratings: _Numbers) -> float | None:
    """Set the squared error against that of the same ratings in a random order (Cohen, 1968)."""
    by_chance = truth.var() + ratings.var() + (truth.mean() - ratings.mean()) ** 2
    return float(1 - np.square(truth - ratings).mean() / by_chance) if by_chance else None
