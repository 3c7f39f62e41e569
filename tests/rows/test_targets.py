import io
import json
import pickle

import pandas as pd
import pytest
import toy
import toy_rows
from commands import run

import capstext
from capstext import CapstextError
from capstext.data.corpus import Corpus
from capstext.inference.model import pipeline_of
from capstext.training.targets.relations import find_cause

NEW = toy_rows.tickets(100, seed=1)
# Their subjects name several topics, so the model is torn.
UNCLEAR = [
    row | {"subject": " ".join(each["topic"] for each in NEW[n : n + 2 + n % 3])}
    for n, row in enumerate(NEW)
]
TARGETS = ["area", "topic", "priority", "rating"]


@pytest.fixture(scope="module")
def folder(targets_model, tmp_path_factory):
    path = tmp_path_factory.mktemp("targets") / "model"
    targets_model.save(path)
    return path


@pytest.fixture(scope="module")
def sparse_model():
    """Most rows lack a topic, so its parent needs a network of its own."""
    rows = [row | {"topic": ""} if n % 3 else row for n, row in enumerate(toy_rows.tickets(150))]
    return toy_rows.train(rows, label_column=["topic", "area"])


def test_each_target_is_answered_and_scored_under_its_name(targets_model):
    scores = targets_model.evaluate(NEW)
    assert list(scores) == list(targets_model.validation) == TARGETS
    assert min(scores[name].accuracy for name in TARGETS[:3]) > 0.9
    assert scores.rating.pearson > 0.8
    assert targets_model.validation.priority.accuracy > 0.9
    (found,) = targets_model.annotate(NEW[:1], top_k=2)
    answers = {name: own.get("value", own.get("label")) for name, own in found.items()}
    assert targets_model.predict(NEW[:1]) == [answers]
    chances = targets_model.predict_proba(NEW[:1])
    assert list(chances) == TARGETS[:3]
    assert targets_model.labels.topic[chances.topic.argmax()] == found.topic.top[0].label


def test_only_targets_that_follow_from_no_other_have_a_network(targets_model, sparse_model):
    def with_networks(model):
        return [rule.name for rule, _ in pipeline_of(model).bundle.targets if not rule.link]

    assert with_networks(targets_model) == ["topic", "rating"]
    assert with_networks(sparse_model) == ["topic", "area"]


def test_a_blank_cell_leaves_only_its_own_target_unlabelled(sparse_model):
    targets = pipeline_of(sparse_model).targets
    assert (targets["topic"].manifest.examples, targets["area"].manifest.examples) == (50, 150)


@pytest.mark.parametrize("name", ["targets_model", "sparse_model"])
def test_a_child_never_contradicts_its_parent(request, name):
    model = request.getfixturevalue(name)
    answers = model.predict(UNCLEAR)
    assert all(toy_rows.AREAS[each["topic"]] == each["area"] for each in answers)
    as_given = [row | each for row, each in zip(UNCLEAR, answers, strict=True)]
    assert model.evaluate(as_given, label_column="topic").topic.accuracy == 1

    careful = model.predict(UNCLEAR, min_confidence=0.7)
    assert any(each["area"] and not each["topic"] for each in careful)
    assert not any(each["topic"] and not each["area"] for each in careful)


def test_each_target_is_explained(targets_model):
    rows = NEW[:4]
    for row, found, answers in zip(
        rows, targets_model.explain(rows), targets_model.annotate(rows), strict=True
    ):
        for name, own in found.items():
            assert own.label == answers[name].get("value", answers[name].get("label"))
            assert own.bias + sum(w.contribution for w in own.words) == pytest.approx(own.score)
        assert found.priority.confidence == pytest.approx(answers.priority.confidence, abs=1e-4)
        assert max(found.area.words, key=lambda word: word.contrast).text == row["topic"]
        (tier,) = (word for word in found.priority.words if word.field == "tier")
        assert tier.contrast > 1


def test_saved_and_pickled_models_are_the_same(targets_model, folder):
    for copy in capstext.load(folder), pickle.loads(pickle.dumps(targets_model)):
        assert copy.annotate(UNCLEAR) == targets_model.annotate(UNCLEAR)
        assert copy.validation == targets_model.validation


def test_the_commands_write_each_targets_columns(targets_model, folder, tmp_path):
    path = toy_rows.write(tmp_path / "new.csv", NEW)
    written = pd.read_csv(io.StringIO(toy.run("predict", folder, path, "--format", "csv").stdout))
    assert list(written)[len(NEW[0]) :] == [
        *("predicted_area", "area_confidence", "predicted_topic", "topic_confidence"),
        *(
            "predicted_priority",
            "priority_confidence",
            "predicted_rating",
            "rating_low",
            "rating_high",
        ),
    ]
    pd.testing.assert_frame_equal(written, targets_model.annotate_frame(pd.DataFrame(NEW)))
    scores = json.loads(toy.run("evaluate", folder, path, "--json").stdout)
    assert scores["topic"]["accuracy"] == (written.topic == written.predicted_topic).mean()


def test_a_missing_or_unknown_target_is_named(targets_model):
    with pytest.raises(CapstextError, match="'area'"):
        targets_model.evaluate(pd.DataFrame(NEW).drop(columns="area"))
    with pytest.raises(CapstextError, match="'queue'"):
        targets_model.evaluate(NEW, label_column="queue")
    with pytest.raises(CapstextError, match="'topic'"):
        toy_rows.train([row | {"topic": ""} for row in NEW], label_column=["area", "topic"])


def test_an_encoder_is_saved_once_and_reads_each_text_once(
    encoded_targets_model, encoded_texts, tmp_path
):
    encoded_targets_model.save(tmp_path / "model")
    header = json.loads((tmp_path / "model/model.json").read_text())
    assert header["targets"][1]["model"]["later_parts"][0]["borrowed"]["arrays"]
    loaded = capstext.load(tmp_path / "model", effort="quick")
    expected = encoded_targets_model.annotate(NEW[:8], effort="best")
    encoded_texts.clear()
    assert loaded.annotate(NEW[:8], effort="best") == expected
    assert len(encoded_texts) == len(
        {row[field] for row in NEW[:8] for field in ("subject", "body")}
    )


def test_the_parts_terms_add_up_too(encoded_targets_model):
    rows = NEW[:3]
    answers = encoded_targets_model.annotate(rows)
    for found, answer in zip(encoded_targets_model.explain(rows), answers, strict=True):
        assert found.rating.score == pytest.approx(answer.rating.value, abs=1e-4)
        topic = found.topic
        assert topic.margin_bias + sum(w.contrast for w in topic.words) == pytest.approx(
            topic.margin, abs=1e-4
        )
        assert {word.field for word in topic.words} == {"subject", "body"}


def test_all_targets_go_on_learning(targets_model):
    continued = capstext.train(toy_rows.tickets(80, seed=2), init=targets_model, set={"epochs": 1})
    scores = continued.evaluate(NEW)
    assert list(scores) == TARGETS
    assert scores.priority.accuracy > 0.9


@pytest.mark.parametrize("area", ["food", "sport"])
def test_a_few_new_rows_do_not_undo_the_relations(targets_model, area):
    few = [row for row in toy_rows.tickets(12, seed=2) if row["area"] == area]
    continued = capstext.train(few, init=targets_model, set={"epochs": 1, "fade_labels": True})
    before, after = (pipeline_of(model).bundle.targets for model in (targets_model, continued))
    assert [rule.parent for rule, _ in after] == [rule.parent for rule, _ in before]
    assert continued.labels == targets_model.labels
    for row, found in zip(NEW, continued.predict(NEW), strict=True):
        if found["topic"] == row["topic"]:
            assert (found["area"], found["priority"]) == (row["area"], row["priority"])


def test_new_rows_overrule_a_relation_that_has_changed(targets_model):
    def changed(rows):
        return [row | {"priority": "low" if row["area"] == "food" else "high"} for row in rows]

    rows = changed(toy_rows.tickets(60, seed=2))
    continued = capstext.train(rows, init=targets_model, set={"epochs": 1})
    assert continued.evaluate(changed(NEW)).priority.accuracy > 0.9


def test_rows_of_no_weight_take_no_part_in_a_relation():
    weights = [float(row["topic"] != "goal") for row in NEW]
    model = toy_rows.train(NEW, label_column=["area", "topic"], weights=weights)
    assert {each["topic"] for each in model.predict(NEW)} == {"bread", "cheese", "tennis"}


def test_two_targets_are_not_each_others_parent():
    rows = [
        row | {"a": row["topic"].replace("goal", ""), "b": row["topic"].replace("tennis", "")}
        for row in NEW
    ]
    model = toy_rows.train(rows, label_column=["a", "b"])
    assert model.predict([row for row in NEW if row["topic"] == "bread"][:1]) == [
        {"a": "bread", "b": "bread"}
    ]


def test_a_target_does_not_follow_if_a_rare_label_would_be_lost():
    topics = [row["topic"] for row in toy_rows.tickets(400)]

    def corpus(labels):
        return Corpus("classify", ["text"] * 400, labels, source_rows=list(range(400)))

    areas = [toy_rows.AREAS[topic] for topic in topics]
    sources = {"topic": corpus(topics)}
    assert find_cause(corpus(["odd"] * 2 + areas[2:]), sources, None)
    assert not find_cause(corpus(["spam"] * 8 + areas[8:]), sources, None)


def test_novelty_does_not_overwrite_a_target_of_that_name():
    rows = [row | {"novelty": row["topic"]} for row in NEW]
    model = toy_rows.train(rows, label_column=["novelty", "area"], settings={"epochs": 1})
    with pytest.raises(CapstextError, match="max_novelty"):
        model.predict(rows, max_novelty=0.9)


def test_the_first_of_several_files_may_leave_a_target_blank(tmp_path):
    old = toy_rows.write(tmp_path / "old.csv", [row | {"topic": ""} for row in NEW[:40]])
    new = toy_rows.write(tmp_path / "new.csv", NEW[40:])
    model = toy_rows.train([old, new], label_column=["area", "topic"], settings={"epochs": 1})
    area, topic = pipeline_of(model).bundle.targets
    assert (area.model.manifest.examples, topic.model.manifest.examples) == (100, 60)
    assert topic.rule.parent.name == "area"


@pytest.mark.parametrize(
    ("blank", "counts"), [("area", [30, None]), ("topic", [14, 14]), ("rating", [30, 30])]
)
def test_a_dev_file_may_leave_a_target_blank(blank, counts, caplog):
    dev = [row | {blank: ""} for row in NEW[70:]]
    targets, settings = ["topic", "area", "rating"], {"epochs": 1, "holdout": 0.2}
    model = toy_rows.train(NEW[:70], label_column=targets, dev=dev, settings=settings)
    scores = model.validation
    assert [scores.get(name) and scores[name].count for name in ("topic", "area")] == counts
    assert scores.rating.count == (14 if blank == "rating" else 30)
    assert f"no text with a label in '{blank}'" in caplog.text


def test_a_target_that_is_blank_throughout_is_not_scored(targets_model, folder, tmp_path):
    rows = [row | {"topic": ""} for row in NEW[:20]]
    assert list(targets_model.evaluate(rows)) == ["area", "priority", "rating"]
    data = toy_rows.write(tmp_path / "test.csv", rows)
    run("report", folder, "--data", data, "--out", page := tmp_path / "report.html")
    assert "priority" in page.read_text("utf-8")
    with pytest.raises(CapstextError, match="no text with a label"):
        targets_model.evaluate([row | dict.fromkeys(TARGETS, "") for row in rows])
