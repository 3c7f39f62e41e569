"""Top labels, abstaining, coverage and class weights."""

import csv
import json

import numpy as np
import pytest
import toy

import capstext
from capstext import metrics

SURE, UNSURE = "soup and cheese", "soup goal rain"


def test_top_labels_and_abstaining(classifier, classifier_folder, tmp_path):
    shares = classifier.predict_proba([SURE, UNSURE])
    least = float(shares.max(1).mean())
    assert classifier.predict([SURE, UNSURE], min_confidence=least) == ["food", None]

    (lines := tmp_path / "lines.txt").write_text(f"{SURE}\n{UNSURE}\n")
    command = "predict", classifier_folder, lines, "--min-confidence", least, "--top-k"
    sure, unsure = map(json.loads, toy.run(*command, 9).stdout.splitlines())
    assert (sure["label"], unsure["label"]) == ("food", None)
    assert [top["label"] for top in unsure["top"]] == [
        classifier.labels[number] for number in np.argsort(-shares[1])
    ]
    assert [top["confidence"] for top in sure["top"]] == pytest.approx(
        sorted(shares[0], reverse=True), abs=1e-5
    )
    rows = list(csv.DictReader(toy.run(*command, 2, "--format", "csv").stdout.splitlines()))
    assert [row["predicted_label"] for row in rows] == ["food", ""]
    assert [rows[1][f"label_{rank}"] for rank in (1, 2)] == [t["label"] for t in unsure["top"][:2]]


def test_a_tagger_abstains_on_single_words(tagger, tagger_folder):
    words = ["the", "dog", "qqq"]
    (shares,) = tagger.predict_proba([words])
    least = float(np.sort(shares.max(1))[:2].mean())
    assert tagger.predict([words], min_confidence=least) == [["DET", "NOUN", None]]
    options = "--text", " ".join(words), "--min-confidence", least, "--format", "conllu"
    lines = toy.run("predict", tagger_folder, *options).stdout.splitlines()
    assert [line.split("\t")[3] for line in lines[2:5]] == ["DET", "NOUN", "_"]
    assert "this is a tagger" in toy.run("predict", tagger_folder, *options, "--top-k", 2).stderr


@pytest.mark.parametrize("least", [90, -0.1, float("nan"), "high"])
def test_a_least_confidence_is_a_probability(classifier, least):
    with pytest.raises(capstext.CapstextError, match="from 0 to 1"):
        classifier.predict([SURE], min_confidence=least)


def test_coverage_worked_by_hand():
    confidences, correct = np.array([0.4, 0.6, 0.8, 0.92]), np.array([False, False, True, True])
    found = metrics.coverage(confidences, correct, 0.3, confidences)
    rows = {row.min_confidence: row for row in found}
    found = [(rows[least].coverage, rows[least].accuracy) for least in (0.3, 0.5, 0.8, 0.95)]
    assert found == [(1, 0.5), (0.75, 2 / 3), (0.5, 1), (0, None)]


def test_coverage_is_what_predict_would_answer(classifier):
    texts = [f"{a} {b}" for a in toy.CUES["food"] for b in (*toy.CUES["sport"], "soup", "apple")]
    rows = classifier.evaluate(texts, ["food"] * len(texts), min_confidence=0.6).coverage
    assert 0.6 in [row.min_confidence for row in rows]
    for row in rows:
        answers = list(filter(None, classifier.predict(texts, min_confidence=row.min_confidence)))
        assert row.coverage == len(answers) / len(texts)
        assert row.accuracy == (answers.count("food") / len(answers) if answers else None)


@pytest.mark.parametrize("weights", ["balanced", "Rare:9", {"rare": 9}])
def test_class_weights_favour_the_rare_label(weights, tmp_path):
    texts = [f"{word} {n}" for word in ("soup", "goal") for n in range(50)]
    labels = ["rare" if n < 50 and n % 5 == 0 else "usual" for n in range(100)]
    options = {"vectors": "none", "set": toy.QUICK | {"epochs": 3}}
    plain = capstext.train(texts, labels, **options)
    options["set"]["class_weights"] = weights
    capstext.train(texts, labels, out=tmp_path / "model", **options)
    weighted = capstext.load(tmp_path / "model")
    assert plain.predict(["soup", "goal"]) == ["usual", "usual"]
    assert weighted.predict(["soup", "goal"]) == ["rare", "usual"]
    odds = [np.divide(*model.predict_proba(["soup"])[0]) for model in (weighted, plain)]
    assert odds[0] == pytest.approx(9 * odds[1], rel=1e-4)
    (result,) = weighted.explain(["soup"])
    assert result.label == "rare" and result.margin > 0
    assert result.bias + result.words[0].contribution == pytest.approx(result.score, abs=1e-3)


@pytest.mark.parametrize(
    ("weights", "message"),
    [("soup:2", "no label 'soup'"), ("food=2", "such as spam:3"), ("food:0", "greater than 0")],
)
def test_wrong_class_weights_are_explained(weights, message):
    with pytest.raises(capstext.CapstextError, match=message):
        capstext.train(*toy.texts(9), vectors="none", set={"class_weights": weights})
