"""Tags that mark spans: valid sequences, offsets, and scores that agree with seqeval."""

import json
import random
from itertools import pairwise, product

import numpy as np
import pytest
import toy
from hypothesis import given
from hypothesis import strategies as st
from seqeval import metrics as seqeval

import capstext
from capstext import metrics
from capstext.config import Config
from capstext.outputs.spans import Spans
from capstext.storage.manifest import Manifest
from capstext.text.spans import find_scheme, may_follow, spans_of

BIO = ["B-LOC", "B-PER", "I-LOC", "I-PER", "O"]
IOBES = [*BIO, "E-LOC", "E-PER", "S-LOC", "S-PER"]


def is_valid(tags, scheme):
    return all(may_follow(*pair, scheme) for pair in pairwise(["O", *tags, "O"]))


@pytest.mark.parametrize(
    ("tags", "scheme"),
    [
        ("B-A I-A O B-B B-B", "iob2"),
        ("b-a i-a o b-b b-b", "iob2"),
        ("B_A I_A O B_B B_B", "iob2"),
        ("I-A I-A O I-B B-B", "iob1"),
        ("B-A E-A O S-B S-B", "iobes"),
        ("B-A L-A O U-B U-B", "iobes"),
    ],
)
def test_the_scheme_is_found(tags, scheme):
    assert find_scheme([tags.split(), [None, "O"]]) == scheme
    spans = [(label.upper(), start, end) for label, start, end in spans_of(tags.split())]
    assert spans == [("A", 0, 2), ("B", 3, 4), ("B", 4, 5)]


@pytest.mark.parametrize(
    ("tags", "scheme"), [("B I O B", "iob2"), ("I I O I", "iob1"), ("b m e s s", "iobes")]
)
def test_a_scheme_needs_no_labels(tags, scheme):
    assert find_scheme([tags.split()]) == scheme


@pytest.mark.parametrize(
    "tags", ["DET NOUN", "O O", "B-A NOUN", "E I E S L B", "s s s", "b b", "S O S", "w u s", "m m"]
)
def test_other_tags_have_no_scheme(tags):
    assert find_scheme([tags.split(), [1, 2]]) is find_scheme([tags.split()]) is None


@given(st.lists(st.lists(st.tuples(*[st.sampled_from(IOBES)] * 2), min_size=1), min_size=1))
def test_span_scores_agree_with_seqeval(sentences):
    truth, guesses = ([[pair[side] for pair in row] for row in sentences] for side in (0, 1))
    plain = metrics.score(["O"], ["O"], np.ones(1), majority="O")
    result = metrics.with_span_scores(plain, truth, guesses)
    scorers = seqeval.precision_score, seqeval.recall_score, seqeval.f1_score
    expected = [scorer(truth, guesses, zero_division=0) for scorer in scorers]
    assert [result.span_precision, result.span_recall, result.span_f1] == pytest.approx(expected)
    by_label = seqeval.f1_score(truth, guesses, average=None, zero_division=0)
    assert [scores.f1 for scores in result.per_span_label.values()] == pytest.approx(by_label)


@pytest.mark.parametrize(("tags", "scheme"), [(BIO, "iob2"), (BIO, "iob1"), (IOBES, "iobes")])
def test_the_likeliest_valid_sequence_is_chosen(tags, scheme):
    counts, sizes = [1] * len(tags), np.array([0, 1, 3, 0, 2, 3, 3, 1, 3, 0])
    manifest = Manifest(
        task="tag", config=Config(), labels=tags, label_counts=counts, scheme=scheme
    )
    shares = np.random.default_rng(0).dirichlet(counts, sizes.sum())
    expected = []
    for rows in np.split(shares, sizes.cumsum()[:-1]):
        paths = product(range(len(tags)), repeat=len(rows))
        valid = (path for path in paths if is_valid([tags[n] for n in path], scheme))
        expected += max(valid, key=lambda path: np.prod([*map(np.take, rows, path)]))
    assert Spans(manifest).choose(shares, sizes).tolist() == expected != shares.argmax(1).tolist()


def sentences(count, seed):
    draw, names = random.Random(seed), {"PER": ["Zoë", "Ann Lee"], "LOC": ["Rome", "New York"]}
    rows = []
    for _ in range(count):
        row = []
        for label in draw.choices(list(names), k=2):
            row += [(word, "O") for word in draw.choices(toy.FILLERS, k=2)]
            words = draw.choice(names[label]).split()
            row += [(word, f"{'BI'[n > 0]}-{label}") for n, word in enumerate(words)]
        rows.append(list(zip(*row, strict=True)))
    return [list(words) for words, _ in rows], [list(tags) for _, tags in rows]


def test_an_entity_tagger(tmp_path):
    model = capstext.train(*sentences(150, 0), set=toy.QUICK, out=tmp_path / "model")
    text = "we saw  Ann Lee about New\u00a0York, Zoë"
    result = json.loads(toy.run("predict", tmp_path / "model", "--text", text).stdout)
    found = [(s["label"], result["text"][s["start"] : s["end"]]) for s in result["spans"]]
    assert found[:2] == [("PER", "Ann Lee"), ("LOC", "New\u00a0York")]
    assert (result["spans"][0]["token_start"], result["spans"][0]["token_end"]) == (2, 4)

    inputs, truth = sentences(40, 1)
    inputs = [[word for word in words if word not in ("Ann", "New")] for words in inputs]
    truth = [tags[: len(words)] for words, tags in zip(inputs, truth, strict=True)]
    guesses = model.predict(inputs)
    scored = model._pipeline.scorer.score
    unconstrained = [np.take(model.labels, next(scored([x])).network.argmax(1)) for x in inputs]
    assert not all(is_valid(tags, "iob2") for tags in unconstrained)
    assert all(is_valid(tags, "iob2") for tags in guesses)
    assert [each.label for each in model.explain(inputs, token=2)] == [t[2] for t in guesses]
    assert (
        0 < model.evaluate(inputs, truth).span_f1 == pytest.approx(seqeval.f1_score(truth, guesses))
    )
