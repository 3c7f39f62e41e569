"""Where models disagree. The models given here all have the same rows."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from heapq import nlargest
from itertools import chain, combinations
from typing import NamedTuple

import numpy as np
from scipy.special import betainc

from capstext.data.intervals import Estimate, by_group, difference_of, group_numbers
from capstext.data.labels import Answer, Label
from capstext.inference.comparison import scores_by_label
from capstext.inference.headline import headline
from capstext.metrics import LabelScores
from capstext.report.scored_model import ScoredModel
from capstext.report.shading import Shaded, shaded_rows
from capstext.report.tables import MAX_LABEL_ROWS
from capstext.text.bags import Integers

_MAX_DISPUTES = 150


class Change(NamedTuple):
    metric: str
    difference: Estimate  # the second model's score less the first's


class Pair(NamedTuple):
    """Two models' names, and the counts of the rows that each got right."""

    first: str
    second: str
    change: Change
    both: int
    only_first: int
    only_second: int
    neither: int
    p_value: float


class LabelComparison(NamedTuple):
    label: Label
    support: int
    f1s: list[float]  # one for each model


class Guess(NamedTuple):
    guess: Answer
    confidence: float
    right: bool
    text: Shaded


class Dispute(NamedTuple):
    place: str
    truth: Answer
    answers: list[Guess]  # one for each model


@dataclass(frozen=True)
class Comparison:
    row_count: int
    headlines: dict[str, list[str]]  # each main score's title, with every model's figure
    pairs: list[Pair]
    labels: list[LabelComparison]
    dispute_count: int  # the rows that some models got right and others wrong
    disputes: list[Dispute]  # the surest of those


def compare_models(models: Sequence[ScoredModel]) -> Comparison:
    disputed_rows = _disputed_rows(models)
    return Comparison(
        row_count=models[0].scores.count,
        headlines=_headlines(models),
        pairs=_pairs(models),
        labels=_by_label(models),
        dispute_count=len(disputed_rows),
        disputes=_disputes(models, disputed_rows[:_MAX_DISPUTES]),
    )


def mcnemar(gains: Integers, groups: Integers) -> float:
    """Test, two-sided, whether the disputed rows split as a fair coin would.

    A row's gain is 1 or -1 if only one model is right, and otherwise 0. Rows of one group, such as
    a sentence's words, may fall one way together, so the counts are divided by the design effect
    of the grouping. With a group for each row, this is the exact binomial test.
    """
    fewer, more = sorted([np.count_nonzero(gains > 0), np.count_nonzero(gains < 0)])
    if not more:
        return 1.0
    group_gains = np.bincount(groups, gains)
    design_effect = max(float(group_gains @ group_gains / (fewer + more)), 1.0)
    # The binomial's lower tail, for counts that need not be whole.
    one_tail = float(betainc(more / design_effect, fewer / design_effect + 1, 0.5))
    return min(2 * one_tail, 1)


def _pairs(models: Sequence[ScoredModel]) -> list[Pair]:
    groups = group_numbers([model.corpus for model in models])  # [examples]
    row_groups = groups[models[0].example_numbers]  # [rows]
    tallies = {
        model: by_group(model.pipeline.output.tallies(model.held_out), groups) for model in models
    }
    pairs = []
    for first, second in combinations(models, 2):
        difference = difference_of(tallies[second], tallies[first])
        pair = Pair(
            first=first.name,
            second=second.name,
            change=Change(first.pipeline.output.score_name, difference),
            both=int(np.sum(first.is_right & second.is_right)),
            only_first=int(np.sum(first.is_right & ~second.is_right)),
            only_second=int(np.sum(~first.is_right & second.is_right)),
            neither=int(np.sum(~first.is_right & ~second.is_right)),
            p_value=mcnemar(second.is_right.astype(int) - first.is_right.astype(int), row_groups),
        )
        pairs.append(pair)
    return pairs


def _headlines(models: Sequence[ScoredModel]) -> dict[str, list[str]]:
    figures_by_model = []
    for model in models:
        scores = replace(model.scores, shuffled_accuracy=model.shuffled_scores.accuracy)
        figures_by_model.append({row[0]: row[1] for row in headline(scores)})
    # The model with the most scores sets their order.
    titles = dict.fromkeys(chain(*sorted(figures_by_model, key=len, reverse=True)))
    return {title: [figures.get(title, "–") for figures in figures_by_model] for title in titles}


def _by_label(models: Sequence[ScoredModel]) -> list[LabelComparison]:
    """Compare the models on each kind of span, or else each label, the widest gaps first."""
    if all(model.scores.per_span_label for model in models):
        tables = [scores_by_label(model.scores) for model in models]
    else:
        tables = [model.scores.per_label for model in models]
    absent = LabelScores.of(0, 0, 0)
    counts = {label: each.count for table in tables for label, each in table.items() if each.count}
    rows = [
        LabelComparison(label, count, [table.get(label, absent).f1 for table in tables])
        for label, count in counts.items()
    ]
    return nlargest(MAX_LABEL_ROWS, rows, key=lambda row: max(row.f1s) - min(row.f1s))


def _disputed_rows(models: Sequence[ScoredModel]) -> list[int]:
    """List the rows that only some models got right. Those where both sides are sure come first."""
    is_right = np.stack([model.is_right for model in models])  # [models, rows]
    confidences = np.stack([model.confidences for model in models])  # [models, rows]
    surest_right = np.where(is_right, confidences, 0).max(0)
    surest_wrong = np.where(is_right, 0, confidences).max(0)
    strengths = np.minimum(surest_right, surest_wrong)  # 0 where either side has no model
    rows: list[int] = np.argsort(-strengths, kind="stable").tolist()
    return rows[: np.count_nonzero(strengths)]


def _disputes(models: Sequence[ScoredModel], rows: list[int]) -> list[Dispute]:
    texts_by_model = [
        shaded_rows(model, {row: _wrong_answer(model, models, row) for row in rows})
        for model in models
    ]
    disputes = []
    for row in rows:
        guesses = [
            Guess(
                model.guesses[row], float(model.confidences[row]), model.is_right[row], texts[row]
            )
            for model, texts in zip(models, texts_by_model, strict=True)
        ]
        disputes.append(Dispute(models[0].place(row), models[0].truth[row], guesses))
    return disputes


def _wrong_answer(model: ScoredModel, models: Sequence[ScoredModel], row: int) -> Answer:
    """Choose the answer to shade a row for: the model's own, or else the surest wrong one."""
    if model.is_right[row]:
        wrong_models = (each for each in models if not each.is_right[row])
        model = max(wrong_models, key=lambda each: each.confidences[row])
    answer: Answer = model.guesses[row]
    return answer
