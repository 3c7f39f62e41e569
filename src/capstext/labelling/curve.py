"""The held-out score against the number of labelled examples."""

import math
import random
from collections import Counter
from typing import TYPE_CHECKING

import numpy as np

from capstext.data.corpus import Corpus
from capstext.data.entry import Entry
from capstext.data.intervals import Estimate, by_group, difference_of, group_numbers, score_of
from capstext.data.labels import Label
from capstext.errors import CapstextError
from capstext.labelling.judge import FOLDS, folds_of, judge_for
from capstext.storage.rows import RowRule
from capstext.text.bags import Integers
from capstext.text.html_tables import html_block, html_paragraph, html_table
from capstext.training.job import Settings

if TYPE_CHECKING:
    from capstext.training.fitting.pretrained import PretrainedParts

_PARTS = 8, 4, 2, 1  # each point trains on one of this many parts of a fold's training data
_SCORED_ROWS = 1000  # more would narrow the intervals little, for as many more fits
_MIN_EXAMPLES = 20
_WORTHWHILE = 0.01  # a gain from twice the labels


class Curve(Entry):
    """The fields of `capstext curve`, which a notebook shows as a table."""

    def __repr__(self) -> str:
        points = ", ".join(f"{point.score:.1%} at {point.count:,}" for point in self.points)
        return f"<capstext curve: {self.metric} {points} {self.unit}>"

    def _repr_html_(self) -> str:
        rows = [
            [f"{point.count:,}", f"{point.score:.1%}", f"{point.low:.1%} to {point.high:.1%}"]
            for point in self.points
        ]
        table = html_table([self.unit, self.metric, "95% interval"], rows)
        return html_block([table, html_paragraph(self.advice)])


def curve_of(
    corpus: Corpus,
    settings: Settings | None = None,
    pretrained: "PretrainedParts | None" = None,
    rows: RowRule | None = None,
) -> Entry:
    """Train on an eighth, a quarter, half and all of the data, and score on the same examples."""
    name = corpus.unit.example_name
    if len(corpus) < _MIN_EXAMPLES:
        raise CapstextError(
            f"A curve needs at least {_MIN_EXAMPLES} {name}s, and the data has {len(corpus)}. "
            "With so few, more labels will certainly help."
        )
    judge = judge_for(corpus, settings or {}, pretrained, rows)
    from capstext.labelling.trials import trial_of

    corpus = judge.corpus
    needed_folds = math.ceil(_SCORED_ROWS * FOLDS / corpus.row_counts().sum())
    folds = folds_of(judge)[:needed_folds]
    strata = corpus.strata()
    draw = random.Random(judge.plan.manifest.config.seed)
    shuffled_folds = [(_in_proportion(kept, strata, draw), held) for kept, held in folds]
    trial = trial_of(judge, shuffled_folds, draw)
    full_size = len(folds[0][0])
    min_size = max(len(set(strata)), 2)  # a smaller part would lack some labels altogether
    scored_rows = [row for _, held in trial.folds for row in held]
    groups = group_numbers([corpus])[scored_rows]

    points = []
    tallies: list[Integers] = []
    for parts in _PARTS:
        size = full_size // parts
        if size < min_size and parts > 2:  # the gain needs the last two points
            continue
        splits = [(kept[: len(kept) // parts], held) for kept, held in trial.folds]
        output, held_out = trial.score(splits, f"{size:,} {name}s,")
        tallies.append(by_group(output.tallies(held_out), groups))
        score = score_of(tallies[-1])
        count = round(np.mean([len(kept) for kept, _ in splits]))
        points.append(Entry(count=count, score=score.value, low=score.low, high=score.high))
    gain = difference_of(tallies[-1], tallies[-2])
    return Curve(
        metric=output.score_name,
        preset=trial.preset,
        unit=f"{name}s",
        scored=len(scored_rows),
        points=points,
        gain=Entry(score=gain.value, low=gain.low, high=gain.high),
        advice=_advice(gain, points, f"{name}s", output.score_name),
    )


def _in_proportion(rows: list[int], strata: list[Label | None], draw: random.Random) -> list[int]:
    """Shuffle rows so that any first part has the labels in proportion, and soon has them all."""
    totals = Counter(strata[row] for row in rows)
    seen: Counter[Label | None] = Counter()
    ranks: dict[int, float] = {}
    for row in draw.sample(rows, len(rows)):
        label = strata[row]
        if seen[label]:
            ranks[row] = (seen[label] + draw.random()) / totals[label]
        else:
            ranks[row] = 0  # one of each label comes first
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
