"""What each `--min-confidence` would do, and which one reaches each common accuracy."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from capstext.data.labels import Answer, members
from capstext.report.scored_model import ScoredModel
from capstext.text.bags import Floats, Integers, starts_of
from capstext.text.spans import Span

_USUAL = 0, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 0.95, 0.99
_ACCURACIES = 0.7, 0.8, 0.9, 0.95, 0.98, 0.99
_MIN_ANSWERED = 10  # the few surest answers are all right by luck
# Only thresholds that are short to type are tried, so that the one on the page has its figures.
_CANDIDATES = np.concatenate([np.arange(999) / 1000, np.arange(9990, 10_000) / 10_000])


class Given(NamedTuple):
    """The answers that a threshold keeps or drops one by one: labels, tags or whole spans."""

    confidences: Floats  # [answers]
    are_right: NDArray[np.bool_]  # [answers]
    true_count: int  # of such answers in the data
    surest: Floats  # the highest confidence of each text, word or span that has an answer


class Threshold(NamedTuple):
    min_confidence: float
    answered: int  # texts, words or spans
    accuracy: float | None  # of the answers that are kept, which for spans is their precision
    recall: float | None
    wrong: int


class Thresholds(NamedTuple):
    usual: list[Threshold]
    by_accuracy: dict[float, Threshold | None]  # the lowest that reaches it, if any does


def given_answers(model: ScoredModel) -> Given:
    if model.finds_spans:
        return _given_spans(model)
    if model.label_sets:
        return _given_labels(model)
    return Given(model.confidences, model.is_right, len(model.truth), model.confidences)


def _given_labels(model: ScoredModel) -> Given:
    confidences, are_right = [], []
    for given, truth in zip(model.label_sets, model.truth, strict=True):
        confidences += list(given.values())
        are_right += [label in members(truth) for label in given]
    surest = [max(given.values()) for given in model.label_sets if given]
    return Given(
        confidences=np.array(confidences, np.float32),
        are_right=np.array(are_right, bool),
        true_count=sum(len(members(truth)) for truth in model.truth),
        surest=np.array(surest, np.float32),
    )


def _given_spans(model: ScoredModel) -> Given:
    output, truth, scores = model.pipeline.output, model.held_out.truth, model.held_out.scores
    decisions = output.decode(output.probabilities(scores), scores.sizes, None)
    assert decisions.span_confidences is not None
    guesses: list[Answer | None] = [None] * len(truth)  # a word without a tag is not scored
    for row, guess in zip(model.corpus_rows.tolist(), model.guesses, strict=True):
        guesses[row] = guess
    true_spans = output.scored_items(truth, scores.sizes)
    found_spans = output.scored_items(guesses, scores.sizes)
    first_words, are_right = [], []
    for start, true, found in zip(starts_of(scores.sizes), true_spans, found_spans, strict=True):
        for span in found:
            assert isinstance(span, Span)
            first_words.append(start + span.start)
            are_right.append(span in true)
    confidences = decisions.span_confidences[np.array(first_words, np.intp)]
    return Given(confidences, np.array(are_right, bool), sum(map(len, true_spans)), confidences)


def thresholds_of(given: Given) -> Thresholds:
    unfiltered, *others = _tabulated(given, _CANDIDATES)
    candidates = [unfiltered, *(each for each in others if each.answered >= _MIN_ANSWERED)]
    lowest = {
        wanted: next((each for each in candidates if (each.accuracy or 0) >= wanted), None)
        for wanted in _ACCURACIES
    }
    # Of the accuracies that need no threshold, the highest says it all.
    needless = [wanted for wanted, each in lowest.items() if each and not each.min_confidence]
    by_accuracy = {wanted: each for wanted, each in lowest.items() if wanted not in needless[:-1]}
    return Thresholds(_tabulated(given, np.array(_USUAL)), by_accuracy)


def _tabulated(given: Given, thresholds: NDArray[np.float64]) -> list[Threshold]:
    def kept_counts(confidences: Floats) -> Integers:
        # Prediction compares in the confidences' own precision too.
        dropped = np.sort(confidences).searchsorted(thresholds.astype(confidences.dtype))
        return len(confidences) - dropped

    columns = (
        thresholds.tolist(),
        kept_counts(given.surest).tolist(),
        kept_counts(given.confidences).tolist(),
        kept_counts(given.confidences[given.are_right]).tolist(),
    )
    return [
        Threshold(
            min_confidence=threshold,
            answered=answered,
            accuracy=right / kept if kept else None,
            recall=right / given.true_count if given.true_count else None,
            wrong=kept - right,
        )
        for threshold, answered, kept, right in zip(*columns, strict=True)
    ]
