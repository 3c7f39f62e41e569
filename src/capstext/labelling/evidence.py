"""Scores for each labelled row from a model that never saw it, and the words behind them."""

from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

import numpy as np

from capstext.data.corpus import Corpus
from capstext.inference.pipeline import Pipeline
from capstext.labelling.noise import Array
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


class Evidence(NamedTuple):
    logits: Array  # [rows, labels]
    words_for: Callable[[Sequence[Question]], list[list[str]]]


def evidence_of(
    corpus: Corpus, folds: Sequence[tuple[Pipeline, Sequence[int], Scores]], most_words: int
) -> Evidence:
    """Join what each model made of the examples that it had not seen.

    Explaining stops once the models have read `most_words` for it.
    """
    counts = corpus.row_counts()
    logits = np.zeros((counts.sum(), len(folds[0][0].output.labels)), np.float32)
    fold_of: Integers = np.zeros(len(corpus), np.intp)
    for number, (model, examples, scores) in enumerate(folds):
        logits[spans(starts_of(counts)[examples], counts[examples])] = model.output.logits(scores)
        fold_of[examples] = number

    def words_for(questions: Sequence[Question]) -> list[list[str]]:
        found: list[list[str]] = [[] for _ in questions]
        first, left, asked = folds[0][0], most_words, list[int]()
        for place, question in enumerate(questions):
            words = corpus.unit.words(
                corpus.inputs[question.example], first.scorer.featuriser.words_in
            )
            if (cost := first.explainer.words_read(len(words))) <= left:
                left -= cost
                asked.append(place)
        for number, (model, _, _) in enumerate(folds):
            places = [place for place in asked if fold_of[questions[place].example] == number]
            own = [questions[place] for place in places]
            inputs = model.inputs([corpus.inputs[each.example] for each in own])
            pairs = [(each.label, each.rival) for each in own]
            explanations = model.explainer.at(inputs, [each.token for each in own], pairs)
            for place, explained in zip(places, explanations, strict=True):
                found[place] = weightiest((word.text, word.contrast) for word in explained.words)
        return found

    return Evidence(logits, words_for)


def weightiest(terms: Iterable[tuple[str, float]]) -> list[str]:
    """Name the few words that count most in favour. Punctuation would tell a reader nothing."""
    totals: dict[str, float] = {}
    for word, term in terms:
        if any(map(str.isalnum, word)):
            totals[word] = totals.get(word, 0) + term
    ranked = sorted(totals, key=totals.__getitem__, reverse=True)[:_NAMED_WORDS]
    return [word for word in ranked if totals[word] > max(_FAINTEST * totals[ranked[0]], 0)]
