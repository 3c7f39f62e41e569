"""Compare two models on the same labelled examples."""

import logging
from typing import Any

import numpy as np

from capstext.data.corpus import Corpus
from capstext.data.entry import Entry
from capstext.errors import CapstextError
from capstext.inference.pipeline import Pipeline
from capstext.labelling.intervals import difference_of, score_of
from capstext.metrics import Evaluation
from capstext.outputs.scores import HeldOut

logger = logging.getLogger(__name__)


def check_comparable(model: Pipeline, other: Pipeline) -> None:
    if model.output.name != other.output.name:
        raise CapstextError(
            f"The two models give different kinds of answer ({model.output.name} and "
            f"{other.output.name}), so they cannot be compared."
        )
    own, theirs = (each.manifest.columns.joint_names for each in (model, other))
    if [name.casefold() for name in own] != [name.casefold() for name in theirs]:
        names = (", ".join(each) or "a single one" for each in (own, theirs))
        raise CapstextError(
            f"The two taggers give different columns ({'; '.join(names)}), so they cannot be "
            "compared. Evaluate each by itself."
        )
    if {*map(model.output.spelling_key, model.output.labels)}.isdisjoint(
        map(model.output.spelling_key, other.output.labels)
    ):
        raise CapstextError("The two models have no label in common, so they cannot be compared.")


def compare(model: Pipeline, scored: HeldOut, other: Pipeline, corpus: Corpus) -> Entry:
    """Set a model's scores of a corpus against another model's. A gain is the first model's."""
    logger.info("Scoring the other model.")  # so that its warnings can be told apart
    sides = (model.output, scored), (other.output, other.held_out(other.to_score(corpus)))
    own, theirs = (output.tallies(held_out) for output, held_out in sides)
    difference, gains = difference_of(own, theirs), _errors(theirs) - _errors(own)
    after, before = (_per_label(output.evaluate(held_out)) for output, held_out in sides)
    earlier = {other.output.spelling_key(label): scores.f1 for label, scores in before.items()}
    worse = [
        Entry(label=label, f1=scores.f1, other_f1=other_f1, count=scores.count)
        for label, scores in after.items()
        if scores.count
        and (other_f1 := earlier.get(model.output.spelling_key(label), 0)) > scores.f1
    ]
    return Entry(
        metric=model.output.score_name,
        score=score_of(own).value,
        other_score=score_of(theirs).value,
        difference=difference.value,
        interval=[difference.low, difference.high],
        examples_better=int((gains > 0).sum()),
        examples_worse=int((gains < 0).sum()),
        worse_labels=sorted(worse, key=lambda each: (each.f1 - each.other_f1) * each.count),
    )


def _errors(tallies: Any) -> Any:
    return np.diff(tallies)[:, 0]


def _per_label(result: Evaluation) -> dict[Any, Any]:
    return result.per_span_label or result.per_label
