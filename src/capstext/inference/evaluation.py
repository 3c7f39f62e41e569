"""Score a model on a user's labelled data, perhaps against another model."""

import logging

from capstext.components.component import PredictionOptions
from capstext.data.entry import Entry
from capstext.data.intervals import group_numbers
from capstext.data.read_options import ReadOptions
from capstext.inference.comparable import check_comparable, read_for_each, shared_examples
from capstext.inference.comparison import compare
from capstext.inference.pipeline import Pipeline
from capstext.metrics import Evaluation

logger = logging.getLogger(__name__)


def evaluate_data(
    model: Pipeline,
    data: object,
    labels: object = None,
    *,
    options: ReadOptions,
    other: Pipeline | None,
    min_confidence: float | None,
    shuffle_words: bool,
    raw: bool,
) -> tuple[Evaluation, Entry | None]:
    """Return the model's scores and, if there is an `other` model, how the two compare."""
    model.check_options(PredictionOptions(min_confidence=min_confidence))
    models = [model, other] if other else [model]
    check_comparable(models)
    corpora = [each.corpus for each in read_for_each(models, data, options, labels)]
    shared = shared_examples(corpora)  # for each model, the examples that both can read

    result, scored = model.evaluate(
        corpora[0], min_confidence, shuffle_words=shuffle_words, raw=raw
    )
    if not other:
        return result, None
    if shared[0] is not corpora[0]:
        scored = model.held_out(model.output.adopted(shared[0]), title="Scoring")
    logger.info("Scoring the other model.")  # so that its warnings can be told apart
    other_scored = other.held_out(other.to_score(shared[1]), title="Scoring the other")
    return result, compare(model, scored, other, other_scored, group_numbers(shared))
