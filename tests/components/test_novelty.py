"""Novelty: what it means, what a model keeps for it, and every way to ask for it."""

import csv
import json
import pickle
import random
import zlib
from pathlib import Path

import numpy as np
import pytest
import toy
from fastapi.testclient import TestClient

import capstext
from capstext.inference.model import pipeline_of
from capstext.scoring.text_vectors import Words, text_vectors, unit_rows
from capstext.server.app import create_app
from capstext.server.served import Served
from capstext.storage.arrays import unpacked

OFF_TOPIC = ["quarterly invoices overdue", "Zugverspätung in München", "42", ""]
SAVED = Path(__file__).parents[1] / "saved"
FADING = {"epochs": 1, "fade_labels": True}
BRIEF = toy.QUICK | {"epochs": 1, "holdout": 0}


def novelties(model, texts):
    return np.array([each.novelty for each in model.annotate(texts, max_novelty=1)])


@pytest.mark.parametrize("name", ["classifier", "few_shot_classifier"])
def test_novelty_is_the_share_of_ordinary_texts_that_are_less_odd(name, request):
    model = request.getfixturevalue(name)
    ordinary = novelties(model, toy.texts(400, seed=1)[0])
    for share in 0.25, 0.5, 0.95:
        assert abs((ordinary <= share).mean() - share) < 0.16
    odd = novelties(model, OFF_TOPIC)
    assert odd.min() > 0.75 and odd.mean() > 0.9  # the tiny encoder's weights are random


def test_only_the_answer_changes_above_the_limit(classifier):
    texts = ["we saw the soup today", *OFF_TOPIC]
    plain, limited = (classifier.annotate(texts, 2, None, most) for most in (None, 0.95))
    assert "novelty" not in plain[0] and limited[0] == plain[0] | {"novelty": limited[0].novelty}
    assert [each.top for each in limited] == [each.top for each in plain]
    assert classifier.predict(texts, max_novelty=0.95) == ["food", None, None, None, None]


def test_an_off_topic_text_gets_an_empty_set(multi_label_folder):
    texts = ["we saw the soup about rain", OFF_TOPIC[0]]
    usual, odd = capstext.load(multi_label_folder).annotate(texts, max_novelty=0.99)
    assert sorted(usual.labels) == ["food", "weather"] and odd.labels == odd.confidences == []


def test_the_encoder_reads_each_text_once(few_shot_classifier, monkeypatch):
    encoder, windows = pipeline_of(few_shot_classifier).scorer.transformer, []
    read = encoder.states
    monkeypatch.setattr(encoder, "states", lambda x, mask: windows.append(len(x)) or read(x, mask))
    texts = toy.texts(30, seed=2)[0]
    found = few_shot_classifier.annotate(texts, max_novelty=1)
    assert sum(windows) == 30
    assert [each.label for each in found] == few_shot_classifier.predict(texts)


def test_it_is_saved_and_does_not_depend_on_the_other_texts(classifier, classifier_folder):
    texts = toy.texts(20, seed=3)[0]
    together = novelties(classifier, texts)
    for model in capstext.load(classifier_folder), pickle.loads(pickle.dumps(classifier)):
        alone = [novelties(model, [text])[0] for text in texts]
        np.testing.assert_allclose(alone, together, atol=0.01)


def saved_arrays(model):
    return unpacked(pipeline_of(model).bundle.component("novelty").files["novelty.safetensors"])


def test_the_sample_is_bounded_and_copies_count_once():
    texts, labels = toy.texts(300)
    model = capstext.train(texts * 2, labels * 2, vectors="none", set=BRIEF | {"novelty_texts": 80})
    arrays = saved_arrays(model)
    assert len(arrays["text_scores"]) == 80 and len(arrays["means"]) <= 16
    assert 0.3 < np.median(novelties(model, toy.texts(200, seed=1)[0])) < 0.7


def test_a_continued_model_keeps_its_earlier_topics(classifier):
    new = [f"{noun} {verb} {other}" for noun in toy.NOUNS for verb in toy.VERBS for other in "xy"]
    model = capstext.train(new, ["home", "work"] * 24, init=classifier, set=FADING)
    assert np.median(novelties(model, toy.texts(100, seed=1)[0])) < 0.8
    assert novelties(model, new[:1])[0] < 0.8 < 0.95 < novelties(classifier, new[:1])[0]


def test_a_model_without_the_data_says_to_retrain(tagger):
    released = capstext.load(SAVED / "format-1" / "classifier")
    bare = capstext.train(*toy.texts(30), vectors="none", set=BRIEF | {"novelty_texts": 0})
    for model in released, bare, tagger:
        with pytest.raises(capstext.CapstextError, match=r"^max_novelty needs .* Retrain"):
            model.annotate(["a"], max_novelty=0.9)


@pytest.mark.parametrize("wrong", [95, -0.1, "0.9", float("nan")])
def test_a_wrong_limit_is_refused(classifier, wrong):
    with pytest.raises(capstext.CapstextError, match=r"^max_novelty takes a share"):
        classifier.predict(["a"], max_novelty=wrong)


def test_the_command_and_the_server_agree_with_python(classifier, classifier_folder, tmp_path):
    texts = ["we saw the soup today", OFF_TOPIC[0]]
    expected = classifier.annotate(texts, max_novelty=0.95)
    client = TestClient(create_app(Served(pipeline_of(classifier)), 4))
    reply = client.post("/predict", json={"texts": texts, "max_novelty": 0.95})
    assert reply.json()["predictions"] == expected
    (tmp_path / "new.txt").write_text("\n".join(texts))
    command = "predict", classifier_folder, tmp_path / "new.txt", "--max-novelty", 0.95, "--format"
    assert list(map(json.loads, toy.run(*command, "jsonl").stdout.splitlines())) == expected
    _, odd = csv.DictReader(toy.run(*command, "csv").stdout.splitlines())
    assert (odd["predicted_label"], float(odd["novelty"])) == ("", expected[1].novelty)


def invented(count, seed, words=8, letters="bcdfghklmnprstvz"):
    """Sentences of a topic of 60 words, among words that every topic has."""
    draw, spelling = random.Random(seed), random.Random(letters)
    topic = ["".join(spelling.choices(letters, k=6)) for _ in range(60)]
    return [
        " ".join(draw.choices(topic, k=words // 2) + draw.choices(toy.FILLERS, k=words // 2)) + "."
        for _ in range(count)
    ]


def joined(sentences, count):
    return [" ".join(sentences[at : at + count]) for at in range(0, len(sentences), count)]


def train(texts, labels=None, **options):
    labels = labels or ["ab"[row % 2] for row in range(len(texts))]
    return capstext.train(texts, labels, vectors="none", set=BRIEF, **options)


@pytest.mark.parametrize("trained_on", [1, 10])
def test_it_holds_at_every_length(trained_on):
    model = train(joined(invented(600, 0), trained_on))
    for count in 1, 3, 10, 40:
        usual = joined(invented(40 * count, 1), count)
        odd = joined(invented(40 * count, 1, letters="aeiouywqxj"), count)
        assert (novelties(model, usual) <= 0.95).mean() >= 0.8
        assert (novelties(model, odd) > 0.95).mean() >= 0.8


def test_a_footer_that_every_text_has_does_not_hide_the_rest():
    footer = " Kind regards from the help desk. This message is confidential and for you alone."
    model = train([text + footer for text in invented(200, 0)])
    usual, odd = invented(60, 1), invented(60, 1, letters="aeiouywqxj")
    assert (novelties(model, [text + footer for text in usual]) <= 0.95).mean() >= 0.8
    assert (novelties(model, [text + footer for text in odd]) > 0.95).mean() >= 0.8


def highest_cosine(model, vectors):
    """Compare texts' vectors with every saved row of their width, from either origin."""
    arrays = saved_arrays(model)
    width = vectors.shape[1]
    rows = [x for x in arrays.values() if x.shape[1:] == (width,)]
    rows.append(arrays["origin"])
    saved = unit_rows(np.vstack(rows).astype(np.float32))
    moved = unit_rows(vectors - arrays["origin"])
    return max((vectors @ saved.T).max(), (moved @ saved.T).max())


def vectors_of(model, texts):
    pipeline = pipeline_of(model)
    featuriser = pipeline.scorer.featuriser
    words = Words.of(map(str.split, texts), featuriser)
    return text_vectors(words, featuriser, None, pipeline.novelty.index.counts)


def test_nothing_saved_is_near_to_a_lone_or_a_much_copied_text():
    lone, copied = (invented(1, 0, letters=letters)[0] for letters in ("aeiouy", "wqxj"))
    texts = [*invented(40, 0), lone, *(f"Ticket {number}: {copied}" for number in range(30))]
    model = train(texts, ["a", "b"] * 20 + ["lone"] + ["copied"] * 30)
    assert highest_cosine(model, vectors_of(model, [*texts, copied])) < 0.8


@pytest.mark.parametrize("copies", [1, 6])
def test_too_few_texts_to_hide_among_save_nothing(copies):
    model = train([f"{text} Ref {number}" for text in invented(4, 0) for number in range(copies)])
    assert not pipeline_of(model).bundle.component("novelty")
    with pytest.raises(capstext.CapstextError, match="five"):
        model.predict(["a"], max_novelty=0.9)


def test_the_vectors_of_a_released_model_are_not_copied_on():
    released = capstext.load(SAVED / "format-2" / "novelty")
    new = invented(30, 0)
    model = capstext.train(new, ["food", "sport", "weather"] * 10, init=released, set={"epochs": 1})
    assert highest_cosine(model, pipeline_of(released).novelty.index.vectors) < 0.92
    assert np.median(novelties(model, toy.texts(100, seed=1)[0])) < 0.8
    assert np.median(novelties(model, invented(30, 1))) < 0.8


def test_no_identifier_is_hashed():
    cards = [str(4000123456785185 + 977 * row) for row in range(40)]
    model = train(
        [f"{text} Card {card}" for text, card in zip(invented(40, 0), cards, strict=True)]
    )
    words = saved_arrays(model)["words"]
    assert zlib.crc32(b"card") in words
    assert not np.isin([zlib.crc32(card.encode()) for card in cards], words).any()
