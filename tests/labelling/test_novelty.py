"""Novelty: what it means, what a model keeps for it, and every way to ask for it."""

import csv
import json
import pickle
from pathlib import Path

import numpy as np
import pytest
import toy
from fastapi.testclient import TestClient

import capstext
from capstext.inference.model import pipeline_of
from capstext.inference.novelty import _nearness_to_the_others
from capstext.server.app import create_app
from capstext.server.served import Served

OFF_TOPIC = ["quarterly invoices overdue", "Zugverspätung in München", "42", ""]
BRIEF = toy.QUICK | {"epochs": 1, "holdout": 0}


def novelties(model, texts):
    return np.array([each.novelty for each in model.annotate(texts, max_novelty=1)])


@pytest.mark.parametrize("name", ["classifier", "few_shot_classifier"])
def test_novelty_is_the_share_of_ordinary_texts_that_are_less_odd(name, request):
    model = request.getfixturevalue(name)
    ordinary = novelties(model, toy.texts(400, seed=1)[0])
    for share in 0.25, 0.5, 0.95:
        assert abs((ordinary <= share).mean() - share) < 0.13
    odd = novelties(model, OFF_TOPIC)
    assert odd.min() > 0.75 and odd.mean() > 0.9  # the tiny encoder's weights are random


def test_a_training_text_is_set_against_a_centre_that_lacks_it():
    vectors = np.array([[1, 0, 0], [0.6, 0.8, 0], [0, 0, 1]], np.float32)
    found = _nearness_to_the_others(vectors, vectors, np.array([0, 0, 1]))
    np.testing.assert_allclose(found, [0, 0.3 + 0.6, 0.3 + 0.6], atol=1e-6)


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


def test_the_sample_is_bounded_and_copies_count_once():
    texts, labels = toy.texts(300)
    model = capstext.train(texts * 2, labels * 2, vectors="none", set=BRIEF | {"novelty_texts": 80})
    assert len(pipeline_of(model).bundle.arrays["novelty.vectors"]) == 80
    assert 0.3 < np.median(novelties(model, toy.texts(200, seed=1)[0])) < 0.7


def test_a_continued_model_keeps_its_earlier_topics(classifier):
    new = [f"{noun} {verb} {other}" for noun in toy.NOUNS for verb in toy.VERBS for other in "xy"]
    model = capstext.train(new, ["home", "work"] * 24, init=classifier, set={"epochs": 1})
    assert np.median(novelties(model, toy.texts(100, seed=1)[0])) < 0.8
    assert novelties(model, new[:1])[0] < 0.8 < 0.95 < novelties(classifier, new[:1])[0]


def test_a_model_without_the_data_says_to_retrain(tagger):
    released = capstext.load(Path(__file__).parents[1] / "saved" / "format-1" / "classifier")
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
