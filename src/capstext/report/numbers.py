"""What the page shows of a model of numbers, and of several such models side by side."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations
from typing import NamedTuple

import numpy as np
from markupsafe import Markup
from numpy.typing import NDArray
from scipy.special import stdtrit

from capstext.config.effort import Effort
from capstext.data.intervals import Estimate, group_numbers
from capstext.metrics import Evaluation
from capstext.report import excerpts, plots
from capstext.report.phrases import Phrase, raising_and_lowering
from capstext.report.scored_model import ScoredNumbers
from capstext.scoring.explanation.results import Method
from capstext.storage.manifest import Manifest
from capstext.text.bags import Integers
from capstext.text.number_scale import Doubles

_MAX_ERRORS = 100
_MAX_DISPUTES = 50
_BANDS = 5
_DEVIATIONS_IN_AN_INTERVAL = 3.3  # of 90%, if errors are normal


class NumberCase(NamedTuple):
    """One model's answer for one row."""

    place: str
    truth: float
    value: float
    low: float
    high: float
    text: Markup
    is_shaded: bool
    whole: str  # where `text` is cut


class Band(NamedTuple):
    """The rows whose predicted numbers run from `least` to `most`."""

    least: float
    most: float
    rows: int
    usual_value: float  # the mean, or the median if the model learns logarithms
    usual_truth: float
    mean_error: float
    coverage: float


@dataclass(frozen=True, kw_only=True)
class NumberFindings:
    """The templates know this as `model`."""

    name: str
    manifest: Manifest
    effort: Effort
    score_name: str
    method: Method
    scores: Evaluation
    headline: list[list[str]]
    shuffled_scores: Evaluation
    plot: str  # a data URL
    bands: list[Band]
    errors: list[NumberCase]
    raising: list[Phrase]
    lowering: list[Phrase]


class NumberPair(NamedTuple):
    first: str
    second: str
    change: Estimate | None  # the second's mean error less the first's. One group gives none.
    first_closer: int
    second_closer: int


@dataclass(frozen=True)
class NumberComparison:
    row_count: int
    headlines: dict[str, list[str]]  # each main score's title, with every model's figure
    pairs: list[NumberPair]
    disputes: list[tuple[NumberCase, ...]]  # each has every model's answer


def number_findings(model: ScoredNumbers) -> NumberFindings:
    raising, lowering = raising_and_lowering(model)
    return NumberFindings(
        name=model.name,
        manifest=model.manifest,
        effort=model.pipeline.effort,
        score_name=model.pipeline.output.score_name,
        method=model.pipeline.explainer.method,
        scores=model.scores,
        headline=model.number_scores.headline(),
        shuffled_scores=model.shuffled_scores,
        plot=plots.number_plot(model.truth, model.values, _are_covered(model), model.scale),
        bands=_bands(model),
        errors=_cases(model, _largest(model.errors, _MAX_ERRORS)),
        raising=raising,
        lowering=lowering,
    )


def compare_numbers(models: Sequence[ScoredNumbers]) -> NumberComparison:
    """Compare models that have the same rows."""
    groups = group_numbers([model.corpus for model in models])
    pairs = [
        NumberPair(
            first.name,
            second.name,
            change=mean_with_interval(second.errors - first.errors, groups),
            first_closer=int(np.sum(first.errors < second.errors)),
            second_closer=int(np.sum(second.errors < first.errors)),
        )
        for first, second in combinations(models, 2)
    ]
    figures = [{row[0]: row[1] for row in each.number_scores.headline()} for each in models]
    titles = dict.fromkeys(title for each in figures for title in each)
    rows = _largest(np.ptp([model.values for model in models], axis=0), _MAX_DISPUTES)
    return NumberComparison(
        row_count=models[0].scores.count,
        headlines={title: [each.get(title, "–") for each in figures] for title in titles},
        pairs=pairs,
        disputes=list(zip(*(_cases(model, rows) for model in models), strict=True)),
    )


def mean_with_interval(numbers: Doubles, groups: Integers) -> Estimate | None:
    """Give Student's 95% interval. The rows of one group, which are near copies, count as one."""
    mean = float(numbers.mean())
    residues = np.bincount(groups, numbers - mean)
    count = len(residues)
    if count < 2:
        return None
    error = np.sqrt(residues @ residues * count / (count - 1)) / len(numbers)
    half_width = float(stdtrit(count - 1, 0.975) * error)
    return Estimate(mean, mean - half_width, mean + half_width)


def _are_covered(model: ScoredNumbers) -> NDArray[np.bool_]:
    return (model.lows <= model.truth) & (model.truth <= model.highs)


def _bands(model: ScoredNumbers) -> list[Band]:
    """Go by the predicted numbers. By the true ones, even the best model would look biased."""
    are_covered = _are_covered(model)
    order = np.argsort(model.values, kind="stable")

    def usual(numbers: Doubles) -> float:
        return float(numbers.mean() if model.scale.log_shift is None else np.median(numbers))

    return [
        Band(
            least=model.values[rows[0]],
            most=model.values[rows[-1]],
            rows=len(rows),
            usual_value=usual(model.values[rows]),
            usual_truth=usual(model.truth[rows]),
            mean_error=model.errors[rows].mean(),
            coverage=are_covered[rows].mean(),
        )
        for rows in np.array_split(order, min(_BANDS, len(order)))
    ]


def _largest(sizes: Doubles, count: int) -> list[int]:
    """List the rows of the largest sizes, and none whose size is 0."""
    rows: list[int] = np.argsort(-sizes, kind="stable")[:count].tolist()
    return [row for row in rows if sizes[row]]


def _cases(model: ScoredNumbers, rows: list[int]) -> list[NumberCase]:
    explanations = model.explanations(dict.fromkeys(rows, (None, None)))
    cases = []
    for row in rows:
        low, high = model.lows[row], model.highs[row]
        if found := explanations.get(row):
            unit = (high - low) / _DEVIATIONS_IN_AN_INTERVAL or 1.0
            text = excerpts.shaded(found, [word.contribution for word in found.words], unit)
        else:
            text = model.plain(row)
        case = NumberCase(
            place=model.place(row),
            truth=model.truth[row],
            value=model.values[row],
            low=low,
            high=high,
            text=text,
            is_shaded=row in explanations,
            whole=model.whole(row, text),
        )
        cases.append(case)
    return cases
