"""Scores for each labelled row from a model that never saw it, and the words behind them."""

from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

import numpy as np

from capstext.data.corpus import Corpus
from capstext.inference.pipeline import Pipeline
from capstext.labelling.auditing.noise import Marks, Reals
from capstext.outputs.scores import Scores
from capstext.text.bags import Integers, spans, starts_of

_NAMED_WORDS = 3
_FAINTEST = 0.3  # of the weight of the word that counts most


class Question(NamedTuple):
    """Which words speak for one label of a row, rather than another?"""

    example: int
    token: int | None
    label: int
    rival: int


class Review(NamedTuple):
    """Better logits for the rows that a second model has read too."""

    logits: Reals  # [rows, labels]; the other rows keep the first model's
    is_reviewed: Marks  # [rows]
    is_fair: Marks  # [rows]: those of them that were drawn evenly, and so stand for the whole data


class Evidence(NamedTuple):
    logits: Reals  # [rows, labels]
    words_for: Callable[[Sequence[Question]], list[list[str]]]
    review: Review | None = None


class ScoredFold(NamedTuple):
    model: Pipeline
    examples: Sequence[int]  # those that it was not trained on
    scores: Scores  # of those


def evidence_of(corpus: Corpus, folds: Sequence[ScoredFold], max_words: int) -> Evidence:
    """Join what each model made of the examples that it had not seen.

    Explaining stops once the models have read `max_words` for it.
    """
    counts = corpus.row_counts()
    logits = np.zeros((counts.sum(), len(folds[0].model.output.labels)), np.float32)
    fold_of: Integers = np.zeros(len(corpus), np.intp)
    for number, (model, examples, scores) in enumerate(folds):
        rows = spans(starts_of(counts)[examples], counts[examples])
        logits[rows] = model.output.logits(scores)
        fold_of[examples] = number

    def words_for(questions: Sequence[Question]) -> list[list[str]]:
        found: list[list[str]] = [[] for _ in questions]
        affordable = _affordable(questions, corpus, folds[0].model, max_words)
        for number, fold in enumerate(folds):
            places = [place for place in affordable if fold_of[questions[place].example] == number]
            answers = _ask(fold.model, [questions[place] for place in places], corpus)
            for place, words in zip(places, answers, strict=True):
                found[place] = words
        return found

    return Evidence(logits, words_for)


def _affordable(
    questions: Sequence[Question], corpus: Corpus, model: Pipeline, max_words: int
) -> list[int]:
    """List the places of the first questions that a model can answer by reading so many words."""
    places = []
    words_left = max_words
    for place, question in enumerate(questions):
        words = corpus.unit.words(corpus.inputs[question.example], model.scorer.featuriser.words_in)
        cost = model.explainer.words_read(len(words))
        if cost <= words_left:
            words_left -= cost
            places.append(place)
    return places


def _ask(model: Pipeline, questions: list[Question], corpus: Corpus) -> list[list[str]]:
    inputs = model.inputs([corpus.inputs[question.example] for question in questions])
    tokens = [question.token for question in questions]
    pairs = [(question.label, question.rival) for question in questions]
    # The terms of a number always speak for `high`, its second label.
    signs = [-1 if model.manifest.number and not label else 1 for label, _ in pairs]
    return [
        weightiest((word.text, sign * word.contrast) for word in explanation.words)
        for sign, explanation in zip(signs, model.explainer.at(inputs, tokens, pairs), strict=True)
    ]


def weightiest(terms: Iterable[tuple[str, float]]) -> list[str]:
    """Name the few words that count most in favour. Punctuation would tell a reader nothing."""
    totals: dict[str, float] = {}
    for word, term in terms:
        if any(map(str.isalnum, word)):
            totals[word] = totals.get(word, 0) + term
    ranked = sorted(totals, key=totals.__getitem__, reverse=True)[:_NAMED_WORDS]
    return [word for word in ranked if totals[word] > max(_FAINTEST * totals[ranked[0]], 0)]
