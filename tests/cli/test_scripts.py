"""What scripts read: `train --json`, `model.validation`, `annotate` and `evaluate --against`."""

import json

import pandas as pd
import pytest
import toy
from commands import run

import capstext


@pytest.fixture(scope="module")
def worse(tmp_path_factory):
    """A model that takes tennis for food, and what `train --json` said of it."""
    folder, (texts, labels) = tmp_path_factory.mktemp("worse"), toy.texts(150)
    labels = ["FOOD" if "tennis" in x else y.upper() for x, y in zip(texts, labels, strict=True)]
    data = toy.write_csv(folder / "data.csv", [*texts, "no label"], [*labels, ""])
    flags = toy.set_flags(toy.QUICK | {"vectors": "none"})
    return folder / "model", json.loads(
        run("train", data, "--out", folder / "model", "--json", *flags)
    )


def test_train_prints_one_object_with_the_scores_of_evaluate(worse):
    model, printed = capstext.load(worse[0]), worse[1]
    scores = printed["scores"]
    assert printed["preset"] == "fast" and printed["candidates"] == {"fast": scores["accuracy"]}
    assert scores.keys() > model.evaluate(["soup"], ["food"]).to_dict().keys()
    assert sum(each["count"] for each in scores["per_label"].values()) == scores["count"] == 30
    assert any("left out 1 row" in warning for warning in printed["warnings"])
    assert (model.validation.accuracy, model.validation.interval) == (
        scores["accuracy"],
        scores["interval"],
    )


def test_against_gives_the_paired_difference_and_the_labels_that_lost(
    classifier_folder, worse, tmp_path
):
    texts, labels = toy.texts(300, seed=1)
    data, tennis = (
        toy.write_csv(tmp_path / "test.csv", texts, labels),
        sum("tennis" in x for x in texts),
    )
    found = json.loads(run("evaluate", worse[0], data, "--against", classifier_folder, "--json"))
    against = found["against"]
    assert against["score"] == found["accuracy"] and against["examples_worse"] == tennis
    assert against["difference"] == pytest.approx(-tennis / 300)
    assert against["interval"][0] < against["difference"] < against["interval"][1] < 0
    assert [each["label"] for each in against["worse_labels"]] == ["SPORT", "FOOD"]
    text = run("evaluate", classifier_folder, data, "--against", worse[0])
    assert "this model is better" in text and "No label got worse" in text
    assert "not clearly different" in run("evaluate", worse[0], data, "--against", worse[0])


def test_models_of_two_kinds_are_not_compared(classifier_folder, tagger_folder):
    with pytest.raises(capstext.CapstextError, match="different kinds of answer"):
        run("evaluate", classifier_folder, "absent.csv", "--against", tagger_folder)


def test_annotate_gives_the_json_fields_as_attributes(classifier, classifier_folder, tagger):
    (found,) = classifier.annotate(["we saw soup"], top_k=2)
    assert found == json.loads(
        run("predict", classifier_folder, "--text", "we saw soup", "--top-k", 2)
    )
    assert found.label == found.top[0].label == "food" and not hasattr(found, "novelty")
    assert list(pd.DataFrame([found])) == ["label", "confidence", "top"]
    assert tagger.annotate(["the dog."])[0].tags == ["DET", "NOUN", "PUNCT"]
    for model, options in (classifier, {"top_k": 0}), (tagger, {"top_k": 1}):
        with pytest.raises(capstext.CapstextError, match=r"^top_k "):
            model.annotate(["a"], **options)
