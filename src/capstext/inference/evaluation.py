"""Score a model on a user's labelled data, perhaps against another model."""

import logging
from collections.abc import Iterable, Iterator
from dataclasses import replace

from capstext.components.component import PredictionOptions
from capstext.data.corpus import Corpus
from capstext.data.entry import Entry
from capstext.data.intervals import group_numbers
from capstext.data.read_options import ReadOptions
from capstext.data.units import by_sentence
from capstext.errors import CapstextError
from capstext.formats.rereading import rereadable
from capstext.formats.targets import columns_of_targets, for_labelled_targets
from capstext.inference.comparable import check_comparable, read_for_each, shared_examples
from capstext.inference.comparison import compare
from capstext.inference.pipeline import Pipeline
from capstext.metrics import Evaluation
from capstext.outputs.scores import HeldOut
from capstext.text.printable import some_of

logger = logging.getLogger(__name__)

Scored = tuple[Evaluation, Entry | None]  # a model's scores, and how it compares with another


def check_one_target(options: ReadOptions) -> None:
    if options.other_label_columns:
        raise CapstextError("The model has one target. Give --label-column once.")


def evaluate_targets(
    model: Pipeline,
    data: object,
    labels: object = None,
    *,
    options: ReadOptions,
    other: Pipeline | None,
    min_confidence: float | None,
    shuffle_words: bool,
    raw: bool,
) -> dict[str, Scored]:
    """Score each of several targets on the rows that have its label."""
    model.check_options(PredictionOptions(min_confidence=min_confidence))
    if labels is not None and len(options.label_columns) != 1:
        raise CapstextError(
            f"The model has several targets, {some_of(list(model.targets))}. Pass a table that has "
            "their columns, or name the one that the labels are for with --label-column."
        )
    columns = columns_of_targets(options, list(model.targets))
    rivals = (other.targets or {str(other.hints.label_column): other}) if other else {}
    if other and not rivals.keys() & columns.keys():
        raise CapstextError(
            f"One model predicts {some_of(list(columns))} and the other {some_of(list(rivals))}, "
            "so they cannot be compared."
        )
    with rereadable(data) as source:

        def score(name: str) -> Scored:
            target, column = model.targets[name], columns[name]
            others = tuple(each for each in model.targets if each not in (name, column))
            own = replace(options, label_column=column, other_label_columns=others)
            return evaluate_data(
                target,
                source,
                labels,
                options=own if labels is None else replace(own, other_label_columns=()),
                other=rivals.get(name),
                min_confidence=None if target.manifest.number else min_confidence,
                shuffle_words=shuffle_words,
                raw=raw,
            )

        return for_labelled_targets(columns, score, "That target is not scored.")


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
) -> Scored:
    """Return the model's scores and, if there is an `other` model, how the two compare."""
    model.check_options(PredictionOptions(min_confidence=min_confidence))
    if other and other.targets:
        other = other.targets.get(str(model.hints.label_column), other)
    models = [model, other] if other else [model]
    check_comparable(models)
    corpora = [each.corpus for each in read_for_each(models, data, options, labels)]
    shared = shared_examples(corpora)  # for each model, the examples that both can read

    result, scored = evaluate_corpus(
        model, corpora[0], min_confidence, shuffle_words=shuffle_words, raw=raw
    )
    if not other:
        return result, None
    if shared[0] is not corpora[0]:
        scored = model.held_out(model.output.adopted(shared[0]), title="Scoring")
    logger.info("Scoring the other model.")  # so that its warnings can be told apart
    other_scored = other.held_out(other.to_score(shared[1]), title="Scoring the other")
    return result, compare(model, scored, other, other_scored, group_numbers(shared))


def evaluate_corpus(
    model: Pipeline,
    corpus: Corpus,
    min_confidence: float | None,
    *,
    shuffle_words: bool,
    raw: bool = False,
) -> tuple[Evaluation, HeldOut]:
    """Score labelled examples as they were read, and return the scores behind that too."""
    from_raw_text = _raw_scores(model, corpus) if raw else None
    corpus = model.to_score(corpus)
    held_out = model.held_out(corpus, title="Scoring")
    result = replace(model.output.evaluate(held_out, min_confidence), raw=from_raw_text)
    result = _with_tree_scores(model, result, corpus)
    if shuffle_words:
        of_shuffled = model.held_out(corpus, shuffled=True, title="Scoring, shuffled")
        shuffled = model.output.evaluate(of_shuffled)
        result = replace(result, shuffled_accuracy=shuffled.accuracy)
    return result, held_out


def _with_tree_scores(model: Pipeline, result: Evaluation, corpus: Corpus) -> Evaluation:
    """Add the parser's scores, if there is one and the corpus has trees."""
    from capstext.components.parser.scores import tree_scores
    from capstext.text.parsing import Parses

    if not (model.parser and corpus.has_trees):
        return result
    parses = Parses.join(model.paced(model.parser.parse, corpus.inputs, "Parsing"))
    return tree_scores(corpus.trees, parses).added_to(result)


def _raw_scores(model: Pipeline, corpus: Corpus) -> dict[str, float]:
    from capstext.components.segmenter.raw_scores import raw_scores

    def tag(sentences: Iterable[list[str]]) -> Iterator[list[str]]:
        for decisions in model.decide(sentences):
            yield from by_sentence(list(map(str, decisions.answers)), decisions.sizes)

    return raw_scores(
        corpus, model.segmenter, tag, model.manifest.columns.tag_columns, model.parser
    )
