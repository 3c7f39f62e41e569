"""Texts with any number of labels."""

import csv
import json

import commands
import numpy as np
import pandas
import pytest
import toy
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import accuracy_score, f1_score
from sklearn.preprocessing import MultiLabelBinarizer

import capstext
from capstext.data.read_options import ReadOptions
from capstext.formats.labelled import read_corpus
from capstext.outputs.label_set import score_sets

TEXTS, LABELS = toy.mixed_texts(30, seed=1)


def lines(form):
    return "\n".join(map(form, TEXTS, LABELS))


FILES = {
    "comma.csv": "text,labels\n" + lines(lambda t, ls: f'{t},"{", ".join(ls)}"'),
    "semicolon.csv": "Genres,Text\n" + lines(lambda t, ls: f"{';'.join(ls[::-1])};,{t}"),
    "bar.csv": "text;tags\n" + lines(lambda t, ls: f"{t};{'|'.join([*ls, ls[0]])}"),
    "headless.tsv": lines(lambda t, ls: f"{t}\t{','.join(ls)}\tid{TEXTS.index(t)}x"),
    "lists.csv": "text,labels\n" + lines(lambda t, ls: f'{t},"{ls}"'),
    "lists.jsonl": lines(lambda t, ls: json.dumps({"text": t, "labels": ls})),
    "tags.jsonl": lines(lambda t, ls: json.dumps({"body": t, "tags": ls})),
    "genres.jsonl": lines(lambda t, ls: json.dumps({"genres": ls, "plot": t})),
    "fasttext.txt": lines(lambda t, ls: " ".join([*(f"__label__{x}" for x in ls), t])),
}


@pytest.fixture(scope="module")
def folder(multi_label_folder):
    return multi_label_folder


@pytest.mark.parametrize("name", FILES)
def test_every_form_is_read_alike(folder, tmp_path, name):
    (path := tmp_path / name).write_text(FILES[name])
    corpus = read_corpus(path)
    assert (corpus.inputs, corpus.answers) == (TEXTS, list(map(tuple, LABELS)))
    assert capstext.load(folder).evaluate(path).micro_f1 == 1


def test_python_data_keeps_its_types():
    frame = pandas.DataFrame({"text": ["a b c", "d e f", "g h i"], "labels": [[2, 1], {3}, []]})
    assert read_corpus(frame).answers == [(1, 2), (3,), ()]
    assert read_corpus(frame.text, [["Joy", "joy"], "joy", ["b"]]).answers[:2] == [("joy",)] * 2


@pytest.mark.parametrize(
    ("labels", "separator", "expected"),
    [
        (["Food, drink", "Toys"], None, False),
        (["1", "1,5", "2", "2,5", "5"], None, False),
        (["1", "1,5", "2", "1,2", "5"], None, True),
        (["a", "b", "a,b"], "none", False),
        (["a b", "c"], " ", True),
    ],
)
def test_a_separator_is_found_only_where_it_divides_labels(labels, separator, expected):
    options = ReadOptions(label_separator=separator)
    corpus = read_corpus(["some text"] * len(labels), labels, options=options)
    assert corpus.is_multi_label == expected


def test_cells_that_may_hold_several_labels_get_a_warning(caplog):
    assert not read_corpus(["some text"] * 3, ["a;b", "b;c", "a;c"]).is_multi_label
    assert "--label-separator ';'" in caplog.text


@pytest.mark.parametrize("preset", ["fast", "paper"])
@pytest.mark.parametrize("arch", ["capsule", "cnn", "lstm"])
def test_every_network_learns(preset, arch):
    settings = toy.QUICK | {"ngram_votes": False, "refit": False}
    if preset == "paper" and arch == "capsule":
        settings["learning_rate"] = 0.003
    options = {"preset": preset, "arch": arch, "vectors": "none", "set": settings}
    model = capstext.train(*toy.mixed_texts(900), **options)
    assert model.evaluate(TEXTS, LABELS).micro_f1 > 0.95


def test_predictions(folder, tmp_path):
    model, texts = capstext.load(folder), [*TEXTS, "", "zzz"]
    *found, blank, unknown = model.predict(texts)
    assert list(map(sorted, found)) == LABELS and blank == [] and len(unknown) >= 1
    shares = model.predict_proba(texts)
    assert shares.sum(1).max() > 1.9
    np.testing.assert_allclose(shares[:1], model.predict_proba(texts[:1]), atol=1e-5)
    assert shares[-2] == pytest.approx(
        np.mean([[x in ls for x in model.labels] for ls in toy.mixed_texts(300)[1]], 0)
    )
    assert model.predict(["zzz"], min_confidence=0.999) == [[]]
    (result,) = model.explain(["the soup"])
    assert result.label == "food" and result.words[1].contribution > result.words[0].contribution

    data = toy.write_csv(tmp_path / "in.csv", TEXTS, ["food"] * len(TEXTS))
    records = list(map(json.loads, toy.run("predict", folder, data).stdout.splitlines()))
    assert [record["labels"] for record in records] == found
    assert all(r["confidences"] == sorted(r["confidences"], reverse=True) for r in records)
    rows = csv.DictReader(toy.run("predict", folder, data, "--format", "csv").stdout.splitlines())
    assert [row["predicted_labels"].split(",") for row in rows] == found
    table = toy.run("predict", folder, data, "--format", "table", "--top-k", 3).stdout
    assert ", ".join(max(found, key=len)) in table
    assert "Micro F1" in toy.run("evaluate", folder, data).stdout


def test_a_text_gets_no_label_if_training_texts_had_none():
    texts, labels = toy.mixed_texts(300)
    labels = [[label for label in each if label != "weather"] for each in labels]
    model = capstext.train(texts, labels, vectors="none", set=toy.QUICK, folds=2)
    assert model.predict(["we saw some rain today", "we saw a goal today"]) == [[], ["sport"]]


def test_a_label_that_is_hard_to_tell_gets_a_low_threshold():
    texts, labels = toy.mixed_texts(900)
    labels = [[*each, "luck"] if n % 3 == 0 else each for n, each in enumerate(labels)]
    model = capstext.train(texts, labels, vectors="none", set=toy.QUICK | {"refit": False})
    manifest = model._pipeline.bundle.manifest
    thresholds = dict(zip(manifest.labels, manifest.multi_label.thresholds, strict=True))
    assert thresholds["luck"] < 0.4 < thresholds["food"]
    assert model.predict_proba(TEXTS)[:, 1].mean() == pytest.approx(1 / 3, abs=0.08)


def test_a_single_label_model_refuses_sets(classifier):
    with pytest.raises(capstext.CapstextError, match="several labels"):
        classifier.evaluate(TEXTS, LABELS)


@given(st.lists(st.tuples(*[st.sets(st.sampled_from("abcd"))] * 2)))
def test_scores_agree_with_scikit_learn(pairs):
    truth, guesses = zip(({"a"}, {"b"}), *pairs, strict=True)
    result = score_sets(truth, [dict.fromkeys(g, 0.9) for g in guesses], majority="a")
    sides = list(map(MultiLabelBinarizer().fit([*truth, *guesses]).transform, (truth, guesses)))
    expected = [f1_score(*sides, average=kind, zero_division=0) for kind in ("micro", "macro")]
    assert [result.micro_f1, result.macro_f1] == pytest.approx(expected)
    assert result.accuracy == pytest.approx(accuracy_score(*sides))


def test_a_study(tmp_path):
    toy.write_csv(tmp_path / "d.csv", TEXTS, ["+".join(labels) for labels in LABELS])
    spec = 'data = { train = "d.csv", label_separator = "+" }\nfolds = 2\nsettings.vectors = "none"'
    (tmp_path / "s.toml").write_text(spec + "\nsettings.epochs = 1")
    commands.run("study", tmp_path / "s.toml", "--out", tmp_path, "--only", "fold=0")
    assert next(csv.DictReader((tmp_path / "s" / "data.csv").open()))["labels"] == "3"
