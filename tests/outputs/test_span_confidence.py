"""Confidences among valid sequences of tags, and their calibration."""

import random
from collections import Counter
from itertools import pairwise, product

import numpy as np
import pytest
import toy

import capstext
from capstext.config import Config
from capstext.data.inputs import Input
from capstext.metrics import calibration_error
from capstext.outputs.spans import Spans
from capstext.storage.manifest import Manifest
from capstext.text.spans import may_follow, spans_of

ROLES = {"iob2": "BI", "iob1": "BI", "ioe2": "IE", "ioe1": "IE", "iobes": "BIES"}


def output_for(tags, scheme):
    counts = [1] * len(tags)
    return Spans(
        Manifest(task="tag", config=Config(), labels=tags, label_counts=counts, scheme=scheme)
    )


def fields_of(output, probabilities, sizes, min_confidence=None):
    inputs = [Input(" ".join("x" * size), [], ["x"] * size) for size in sizes]
    return output.fields(
        output.decode(np.array(probabilities), np.array(sizes), min_confidence), inputs
    )


def by_enumeration(probabilities, tags, scheme):
    """Give the probability of each span, and of each pair of a place and a tag."""
    weights, total = Counter(), 0
    for path in product(range(len(tags)), repeat=len(probabilities)):
        named = [tags[number] for number in path]
        if all(may_follow(*pair, scheme) for pair in pairwise(["O", *named, "O"])):
            weight = np.prod(probabilities[range(len(path)), path])
            total += weight
            weights.update(dict.fromkeys([*spans_of(named), *enumerate(named)], weight))
    return {key: weight / total for key, weight in weights.items()}


@pytest.mark.parametrize("scheme", ROLES)
def test_confidences_are_shares_of_the_valid_sequences(scheme):
    tags = ["O", *(f"{role}-{label}" for role in ROLES[scheme] for label in "AB")]
    sizes = [0, 1, 4, 0, 2, 3, 4, 1, 3, 3, 2, 3, 0]
    probabilities = np.random.default_rng(0).dirichlet([1] * len(tags), sum(sizes))
    sentences = fields_of(output_for(tags, scheme), probabilities, sizes)
    lengths = set()
    for found, own in zip(sentences, np.split(probabilities, np.cumsum(sizes)), strict=False):
        expected = by_enumeration(own, tags, scheme) if len(own) else {}
        of_words = [expected[pair] for pair in enumerate(found["tags"])]
        assert found["confidences"] == pytest.approx(of_words, abs=1e-5)
        spans = [(s["label"], s["token_start"], s["token_end"]) for s in found["spans"]]
        assert spans == list(spans_of(found["tags"]))
        of_spans = [span["confidence"] for span in found["spans"]]
        assert of_spans == pytest.approx([expected[span] for span in spans], abs=1e-5)
        lengths |= {end - start for _, start, end in spans}
    assert lengths >= {1, 2}


def test_a_span_is_kept_or_withheld_whole_by_its_own_confidence():
    output = output_for(["B-A", "I-A", "O"], "iob2")
    # The network prefers I-A for the first word, where no sequence can have it.
    probabilities = [[0.055, 0.935, 0.01], [0.01, 0.69, 0.3]]
    (kept,) = fields_of(output, probabilities, [2], min_confidence=0.5)
    assert [span["confidence"] for span in kept["spans"]] == [pytest.approx(0.653, abs=0.001)]
    (withheld,) = fields_of(output, probabilities, [2], min_confidence=0.8)
    assert withheld["confidences"][0] > 0.9
    assert (withheld["tags"], withheld["spans"]) == ([None, None], [])


def test_a_very_long_sentence_does_not_underflow():
    probabilities = np.tile([[0.9, 0.1, 0], [0, 0.8, 0.2], [0, 0, 1]], (3000, 1))
    (found,) = fields_of(output_for(["B-A", "I-A", "O"], "iob2"), probabilities, [9000])
    assert [span["confidence"] for span in found["spans"]] == pytest.approx([0.8] * 3000)


def test_a_sentence_without_a_valid_sequence_still_has_confidences():
    (found,) = fields_of(output_for(["B-A", "E-A"], "iobes"), np.full((3, 2), 0.5), [3])
    assert all(0 < confidence <= 1 for confidence in found["confidences"])


def ambiguous_names(count, seed):
    """Names among easy words. Each is a person's or a place's, with odds of its own."""
    draw, inputs, truth = random.Random(seed), [], []
    for _ in range(count):
        number = draw.randrange(60)
        label = "PER" if draw.random() < 0.5 + number / 120 else "LOC"
        name = [f"N{chr(97 + number % 26)}{chr(97 + number // 26)}", "Lee", "Bay"][: 1 + number % 3]
        before, after = (draw.choices(toy.FILLERS, k=draw.randrange(8)) for _ in range(2))
        tags = [f"B-{label}"] + [f"I-{label}"] * (len(name) - 1)
        inputs.append(before + name + after)
        truth.append(["O"] * len(before) + tags + ["O"] * len(after))
    return inputs, truth


@pytest.fixture(scope="module")
def model():
    return capstext.train(*ambiguous_names(300, 0), dev=ambiguous_names(500, 1), set=toy.QUICK)


def test_spans_are_right_as_often_as_their_confidence_says(model):
    inputs, truth = ambiguous_names(1500, 2)
    confidences, right = [], []
    for found, tags in zip(model.annotate(inputs), truth, strict=True):
        for span in found.spans:
            confidences.append(span.confidence)
            right.append((span.label, span.token_start, span.token_end) in spans_of(tags))
    assert 0.6 < np.mean(right) < 0.8
    assert calibration_error(np.array(confidences), np.array(right)) < 0.08


def test_every_interface_gives_the_same_confidences(model):
    inputs, truth = ambiguous_names(40, 3)
    explained = model.explain(inputs, token=0)
    sides = model.annotate(inputs), model.predict_proba(inputs), explained
    for found, probabilities, explanation in zip(*sides, strict=True):
        columns = [model.labels.index(tag) for tag in found.tags]
        given = probabilities[range(len(columns)), columns]
        assert found.confidences == pytest.approx(given, abs=1e-5)
        assert explanation.confidence == pytest.approx(given[0], abs=1e-5)
        assert probabilities[0, model.labels.index("I-PER")] == 0

    answers = [tag for tags in model.predict(inputs, min_confidence=0.7) for tag in tags]
    (row,) = (r for r in model.evaluate(inputs, truth).coverage if r.min_confidence == 0.7)
    assert 1 > row.coverage == pytest.approx(1 - answers.count(None) / len(answers))


@pytest.mark.parametrize("token", [0, 1])
def test_a_rival_can_stand_in_the_words_place(model, token):
    inputs = [["Lee", "Bay"], ["Bay", "Lee"], ["we", "Lee"], ["Nba", "Lee"], ["saw", "Bay", "Bay"]]
    explained = model.explain(inputs, token=token)
    for tags, explanation in zip(model.predict(inputs), explained, strict=True):
        assert explanation.against != explanation.label == tags[token]
        assert may_follow(["O", *tags][token], explanation.against, "iob2")
