"""The held-out score against the number of labelled examples."""

import math
import random
from collections import Counter
from typing import TYPE_CHECKING, Any

import numpy as np

from capstext.data.corpus import Corpus
from capstext.data.entry import Entry
from capstext.errors import CapstextError
from capstext.labelling.intervals import Estimate, difference_of, score_of
from capstext.labelling.judge import FOLDS, judge_for
from capstext.outputs import output_of
from capstext.training.job import Settings

if TYPE_CHECKING:
    from capstext.training.fitting.pretrained import PretrainedParts

_PARTS = 8, 4, 2, 1  # each point trains on one of this many parts of a fold's training data
_SCORED_ROWS = 1000  # more would narrow the intervals little, for as many more fits
_MIN_EXAMPLES = 20
_WORTHWHILE = 0.01  # a gain from twice the labels


def curve_of(
    corpus: Corpus, settings: Settings | None = None, pretrained: "PretrainedParts | None" = None
) -> Entry:
    """Train on an eighth, a quarter, half and all of the data, and score on the same examples."""
    name = corpus.unit.example_name
    if len(corpus) < _MIN_EXAMPLES:
        raise CapstextError(
            f"A curve needs at least {_MIN_EXAMPLES} {name}s, and the data has {len(corpus)}. "
            "With so few, more labels will certainly help."
        )
    judge = judge_for(corpus, settings or {}, pretrained)
    corpus, points, tallies = judge.corpus, list[Entry](), list[Any]()
    folds = judge.folds()[: math.ceil(_SCORED_ROWS * FOLDS / corpus.row_counts().sum())]
    strata, draw = corpus.strata(), random.Random(judge.config.seed)
    orders = [_in_proportion(kept, strata, draw) for kept, _ in folds]
    least = max(len(set(strata)), 2)  # a smaller part would lack some labels altogether
    for parts in _PARTS:
        if (size := len(orders[0]) // parts) < least and parts > 2:
            continue
        splits = [
            (order[: len(order) // parts], held)
            for order, (_, held) in zip(orders, folds, strict=True)
        ]
        (manifest, held_out, _), _ = judge.cross_validate(splits, f"{size:,} {name}s,")
        assert held_out
        tallies.append((output := output_of(manifest)).tallies(held_out))
        score, low, high = score_of(tallies[-1])
        count = round(np.mean([len(kept) for kept, _ in splits]))
        points.append(Entry(count=count, score=score, low=low, high=high))
    gain = difference_of(tallies[-1], tallies[-2])
    return Entry(
        metric=output.score_name,
        preset=judge.config.preset,
        unit=f"{name}s",
        scored=len(tallies[-1]),
        points=points,
        gain=Entry(score=gain.value, low=gain.low, high=gain.high),
        advice=_advice(gain, points, f"{name}s", output.score_name),
    )


def _in_proportion(rows: list[int], strata: list[Any], draw: random.Random) -> list[int]:
    """Shuffle rows so that any first part has the labels in proportion, and soon has them all."""
    totals, seen, ranks = Counter(strata[row] for row in rows), Counter[Any](), dict[int, float]()
    for row in draw.sample(rows, len(rows)):
        label = strata[row]
        ranks[row] = seen[label] and (seen[label] + draw.random()) / totals[label]
        seen[label] += 1
    return sorted(ranks, key=ranks.__getitem__)


def _advice(gain: Estimate, points: list[Entry], unit: str, metric: str) -> str:
    *_, half, whole = points
    fact = (
        f"going from {half.count:,} to {whole.count:,} {unit} changed the {metric} by "
        f"{100 * gain.value:+.1f} points (95% interval {100 * gain.low:+.1f} to "
        f"{100 * gain.high:+.1f})"
    )
    if gain.low > 0 and gain.value >= _WORTHWHILE:
        return f"More labels should help: {fact}. Doubling them again will likely gain a bit less."
    if gain.high < 2 * _WORTHWHILE or whole.score > 1 - _WORTHWHILE:
        return f"More labels of the same kind would help little: {fact}. Mending wrong ones may."
    if gain.value >= _WORTHWHILE:
        return f"More labels would probably help, but the evidence is weak: {fact}."
    return f"There is no clear sign that more labels would help: {fact}."
