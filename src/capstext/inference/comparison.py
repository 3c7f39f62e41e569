"""Compare two models on the same labelled examples."""

from collections.abc import Mapping

from capstext.data.entry import Entry
from capstext.data.intervals import by_group, difference_of, score_of
from capstext.data.labels import Label
from capstext.inference.pipeline import Pipeline
from capstext.metrics import Evaluation, LabelScores
from capstext.outputs.scores import HeldOut
from capstext.text.bags import Integers


def compare(
    model: Pipeline, scored: HeldOut, other: Pipeline, other_scored: HeldOut, groups: Integers
) -> Entry:
    """Set two models' scores of the same examples side by side. A gain is the first model's.

    `groups` has a number for each example, which near copies share.
    """
    tallies, other_tallies = model.output.tallies(scored), other.output.tallies(other_scored)
    difference = difference_of(by_group(tallies, groups), by_group(other_tallies, groups))
    gains = _error_counts(other_tallies) - _error_counts(tallies)
    return Entry(
        metric=model.output.score_name,
        examples=len(tallies),
        score=score_of(tallies).value,
        other_score=score_of(other_tallies).value,
        difference=difference.value,
        interval=[difference.low, difference.high],
        examples_better=int((gains > 0).sum()),
        examples_worse=int((gains < 0).sum()),
        worse_labels=_worse_labels(model, scored, other, other_scored),
    )


def scores_by_label(result: Evaluation) -> Mapping[Label, LabelScores]:
    """Return the scores of each kind of span or, if there are no spans, of each label."""
    if result.per_span_label:
        return dict(result.per_span_label.items())
    return result.per_label


def _error_counts(tallies: Integers) -> Integers:
    """Count each example's errors: what its score's denominator has over its numerator."""
    return tallies[:, 1] - tallies[:, 0]


def _worse_labels(
    model: Pipeline, scored: HeldOut, other: Pipeline, other_scored: HeldOut
) -> list[Entry]:
    """List the labels on which the first model has the lower F1, the costliest first."""
    other_f1s = {
        other.output.spelling_key(label): scores.f1
        for label, scores in scores_by_label(other.output.evaluate(other_scored)).items()
    }
    worse = []
    for label, scores in scores_by_label(model.output.evaluate(scored)).items():
        other_f1 = other_f1s.get(model.output.spelling_key(label), 0)
        if scores.count and other_f1 > scores.f1:
            worse.append(Entry(label=label, f1=scores.f1, other_f1=other_f1, count=scores.count))
    return sorted(worse, key=lambda each: (each.f1 - each.other_f1) * each.count)
