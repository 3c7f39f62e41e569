"""Results in Python are of one kind: keys and attributes, a short repr, and a table."""

import json
import pickle
import re
from html.parser import HTMLParser

import pandas as pd
import pytest
import several_parts
import toy
from commands import run

import capstext

TEXTS, LABELS = toy.texts(60, seed=5)
HOSTILE = "<img src=x onerror=alert(1)>"


class Page(HTMLParser):
    """The elements of a result's HTML, and the texts of its cells."""

    def __init__(self, result):
        super().__init__()
        self.tags, self.texts = set(), []
        self.feed(result._repr_html_())

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)

    def handle_data(self, data):
        self.texts.append(data)


@pytest.fixture(scope="module")
def results(classifier):
    labels = [HOSTILE if label == "food" else label for label in LABELS]
    wrong = ["sport", *labels[1:]]
    quick = {"preset": "fast", "set": toy.QUICK | {"vectors": "none"}}
    return {
        "validation": classifier.validation,
        "evaluate": classifier.evaluate(TEXTS, labels),
        "annotate": classifier.annotate(TEXTS),
        "suggest": classifier.suggest([f"{HOSTILE} {text}" for text in TEXTS], count=5),
        "inspect": capstext.inspect(TEXTS, labels),
        "audit": capstext.audit(TEXTS + TEXTS[:1], [*wrong, HOSTILE], **quick),
        "curve": capstext.curve(
            TEXTS[:21], labels[:21], preset="fast", set=quick["set"] | {"epochs": 1}
        ),
    }


@pytest.mark.parametrize(
    "name", ["validation", "evaluate", "annotate", "suggest", "inspect", "audit", "curve"]
)
def test_each_result_is_plain_data_with_a_short_repr_and_a_table(results, name):
    result = results[name]
    for entry in result if isinstance(result, list) else [result]:
        assert all(getattr(entry, key) is entry[key] for key in entry)
        assert entry.to_dict() == json.loads(json.dumps(entry))
    assert len(repr(result)) < (1000 if name in ("annotate", "suggest", "inspect") else 100)
    copy = pickle.loads(pickle.dumps(result))
    assert copy == result and repr(copy) == repr(result)
    page = Page(result)
    assert "td" in page.tags and "img" not in page.tags
    if name in ("evaluate", "suggest", "inspect", "audit"):
        assert any(HOSTILE in text for text in page.texts)


def test_scores_are_the_commands_and_make_frames(classifier, classifier_folder, tmp_path):
    data = toy.write_csv(tmp_path / "test.csv", TEXTS, LABELS)
    scores = classifier.evaluate(data)
    assert scores == json.loads(run("evaluate", classifier_folder, data, "--json"))
    assert pd.DataFrame(scores.per_label).loc["count"].to_dict() == dict.fromkeys(toy.CUES, 20)
    assert pd.DataFrame(scores.confusion).sum().sum() == 60
    assert pd.DataFrame(scores.coverage).coverage[0] == scores.coverage[0].coverage
    assert f"{scores.per_label['food'].recall:.3f}" in Page(scores.per_label).texts
    assert f"{scores.accuracy:.1%}" in repr(scores)


def test_numbers_as_labels_can_be_listed(classifier):
    scores = classifier.evaluate(TEXTS[:2], [1, 2]).per_label
    assert "food" in dir(scores) and not hasattr(scores, "nothing")


def test_a_model_names_its_preset_size_and_score(classifier, classifier_folder):
    shown = repr(classifier)
    saved = sum(file.stat().st_size for file in classifier_folder.iterdir())
    assert float(re.search(r"([\d.]+) MB", shown)[1]) == pytest.approx(saved / 1e6, abs=0.06)
    assert "fast" in shown and f"{classifier.validation.accuracy:.1%}" in shown


def test_against_is_as_the_commands(classifier, classifier_folder, tmp_path):
    shifted = [*LABELS[1:], LABELS[0]]
    worse = capstext.train(TEXTS, shifted, vectors="none", set=toy.QUICK, out=tmp_path / "worse")
    data = toy.write_csv(tmp_path / "test.csv", *toy.texts(60, seed=6))
    printed = run("evaluate", classifier_folder, data, "--against", tmp_path / "worse", "--json")
    scores = classifier.evaluate(pd.read_csv(data), against=worse)
    assert scores == json.loads(printed) and scores.against.interval[0] > 0
    assert f"{100 * scores.against.difference:+.1f}" in repr(scores)
    texts, labels = map(iter, toy.texts(60, seed=6))
    assert classifier.evaluate(texts, labels, against=tmp_path / "worse") == scores


def test_against_must_be_a_model_of_the_same_kind(classifier, tagger):
    for other in tagger, 3:
        with pytest.raises(capstext.CapstextError):
            classifier.evaluate(TEXTS, LABELS, against=other)


def test_inspect_is_as_the_command_and_takes_frames(tmp_path):
    data = toy.write_csv(tmp_path / "data.csv", TEXTS, ["lone", *LABELS[1:]], ("Body", "Topic"))
    found = capstext.inspect(data)
    assert found == json.loads(run("inspect", data, "--json"))
    of_frame = capstext.inspect(pd.read_csv(data).assign(Other=1), label_column="Topic")
    assert (of_frame.text_columns, of_frame.label_columns) == (["Body"], ["Topic"])
    assert of_frame.labels == found.labels and "lone" in of_frame.warnings[0]


def test_frames_comparisons_and_the_repr_follow_the_effort(encoders, tmp_path):
    texts = several_parts.unclear_texts(45)
    model = several_parts.joined(toy.texts(60), [encoders["plain"]], texts)
    confidences = {}
    for effort in "quick", "best":
        confidences[effort] = model.annotate_frame({"text": texts}, effort=effort)["confidence"]
        expected = [each.confidence for each in model.annotate(texts, effort=effort)]
        assert confidences[effort] == expected
    assert confidences["quick"] != confidences["best"]

    model.save(tmp_path / "model")
    quick = capstext.load(tmp_path / "model", effort="quick")
    own = model.predict(texts, effort="best")
    assert quick.evaluate(texts, own, against=tmp_path / "model").against.difference == 0
    assert quick.evaluate(texts, own, against=model, effort="best").against.other_score == 1
    assert "auto" in repr(model) and "quick" in repr(quick)


def test_an_explanation_has_keys_too_and_a_short_repr(classifier, tagger):
    (found,) = classifier.explain(["we saw some soup today " * 50])
    assert found["label"] == found.label == "food" and found["words"] is found.words
    assert len(repr(found)) < 150 and "soup" in repr(found)
    assert "dog" in repr(tagger.explain([["the", "dog"]], token=1)) and repr(tagger.explain([[]]))
