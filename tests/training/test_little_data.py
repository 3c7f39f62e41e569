"""Calibration where the held-out examples are few, or hold labels that the model lacks."""

import random
from string import ascii_lowercase

import numpy as np
import toy
from scipy.special import softmax

import capstext
from capstext.outputs.scores import HeldOut, Scores
from capstext.storage.manifest import Calibration
from capstext.training.objectives.softmax import fit_calibration


def language(count, seed):
    """Sentences of a few common words and very many rare ones, whose tags cannot be guessed."""
    lexicon = random.Random(0)
    words = ["".join(lexicon.choices(ascii_lowercase, k=5)) for _ in range(3000)]
    tag_of = {word: f"T{lexicon.randrange(12)}" for word in words}
    draw, weights = random.Random(seed), [1 / rank for rank in range(1, len(words) + 1)]
    sentences = [draw.choices(words, weights, k=7) for _ in range(count)]
    return sentences, [[tag_of[word] for word in sentence] for sentence in sentences]


def test_a_tagger_of_ten_sentences_is_not_sure_of_itself():
    model = capstext.train(*language(10, 1), set=toy.QUICK | {"epochs": 60})
    new, truth = language(300, 2)
    confidence = np.vstack(model.predict_proba(new)).max(1).mean()
    assert -0.2 < confidence - model.evaluate(new, truth).accuracy < 0.05
    assert model._pipeline.manifest.validation.count == 70


def test_a_few_right_answers_do_not_make_a_tagger_certain_if_it_meets_new_words():
    def confidence(words, is_unseen):
        scores = Scores(np.tile(5 * np.eye(10)[0], (words, 1)), None, np.array([words]))
        held_out = HeldOut(scores, ["A"] * words, np.full(words, is_unseen), [0], {})
        weight = fit_calibration(held_out, np.zeros(words, int), Calibration()).network
        return softmax(weight * scores.network[0])[0]

    assert confidence(60, True) < 0.8
    assert confidence(60, False) > 0.95
    assert confidence(5000, True) > 0.98


def test_dev_examples_of_unknown_labels_count_against_the_confidence():
    texts, labels = toy.texts(600, 1)
    labels = ["other" if row % 4 == 0 else label for row, label in enumerate(labels)]
    model = capstext.train(*toy.texts(150), dev=(texts, labels), vectors="none", set=toy.QUICK)
    assert 0.65 < model.predict_proba(texts).max(1).mean() < 0.85
