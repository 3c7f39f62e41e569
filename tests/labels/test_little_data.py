"""Calibration where the held-out examples are few, or hold labels that the model lacks."""

import random
from string import ascii_lowercase

import numpy as np
import toy

import capstext


def language(count, seed):
    """Sentences of a few common words and very many rare ones, whose tags cannot be guessed."""
    lexicon = random.Random(0)
    words = ["".join(lexicon.choices(ascii_lowercase, k=5)) for _ in range(3000)]
    tag_of = {word: f"T{lexicon.randrange(12)}" for word in words}
    draw, weights = random.Random(seed), [1 / rank for rank in range(1, len(words) + 1)]
    sentences = [draw.choices(words, weights, k=7) for _ in range(count)]
    return sentences, [[tag_of[word] for word in sentence] for sentence in sentences]


def test_a_tagger_of_ten_sentences_is_not_sure_of_itself():
    sentences, tags = language(7, 1)
    # As in one document, some sentences share their words.
    sentences += [sentence[::-1] for sentence in sentences[:3]]
    tags += [own[::-1] for own in tags[:3]]
    model = capstext.train(sentences, tags, set=toy.QUICK | {"epochs": 60})
    new, truth = language(300, 2)
    confidence = np.vstack(model.predict_proba(new)).max(1).mean()
    assert confidence < model.evaluate(new, truth).accuracy + 0.1
    assert model._pipeline.manifest.validation.count == 70


def test_dev_examples_of_unknown_labels_count_against_the_confidence():
    texts, labels = toy.texts(600, 1)
    labels = ["other" if row % 4 == 0 else label for row, label in enumerate(labels)]
    model = capstext.train(*toy.texts(150), dev=(texts, labels), vectors="none", set=toy.QUICK)
    assert 0.65 < model.predict_proba(texts).max(1).mean() < 0.85
