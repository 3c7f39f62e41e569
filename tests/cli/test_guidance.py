"""The help, the summary and the errors lead a newcomer to the right next command."""

import re
import shlex

import pytest
import toy
import typer
from commands import run

import capstext
from capstext.cli.app import app
from capstext.cli.train import EXAMPLES

FLAGS = toy.set_flags(toy.QUICK | {"vectors": "none", "epochs": 3, "batch_size": 32})


def test_trains_help_is_short_and_has_every_option_and_examples_that_parse():
    shown = run("train", "--help")
    assert len(shown.splitlines()) < 90 and max(map(len, shown.splitlines())) <= 80
    train = typer.main.get_command(app).commands["train"]
    assert all(each.opts[0] in shown for each in train.params[1:])
    assert len(re.findall(r"^\S.*:$", shown, re.MULTILINE)) >= 6  # the groups' titles
    for example in EXAMPLES.splitlines()[1:]:
        assert example in shown
        assert train.make_context("train", shlex.split(example)[2:]).params["out"]


def test_settings_can_be_searched():
    shown = run("settings", "DROPOUT")
    assert "word_dropout:" in shown and "epochs:" not in shown
    with pytest.raises(capstext.CapstextError, match="'epochs'"):
        run("settings", "epcohs")


def score_rows(printed):
    """List the summary's rows as a title and its percentages."""
    rows = (re.split(r"  +", line.strip()) for line in printed.split("\n\n")[0].splitlines()[1:])
    return [(title, list(map(float, re.findall(r"[\d.]+", cell)))) for title, cell in rows]


def test_an_entity_models_summary_leads_with_span_f1_and_its_interval(tmp_path):
    sentences, tags = toy.sentences(120)
    marks = [
        ["B-X" if tag == "NOUN" and n % 3 else "O" for tag in row] for n, row in enumerate(tags)
    ]
    data = toy.write_columns(tmp_path / "data.conll", sentences, marks)
    printed = run("train", data, "--out", tmp_path / "model", "--folds", 2, *FLAGS)
    (title, (score,)), (_, (low, high)) = score_rows(printed)[:2]
    validation = capstext.load(tmp_path / "model").validation
    assert "Span F1" in title and score == round(100 * validation.span_f1, 1)
    assert low < score < high and high - low > 5 and high < 100 * validation.interval[1]


def test_with_uneven_labels_the_weakest_labels_recall_leads(tmp_path):
    texts, labels = toy.texts(200)
    labels[::20] = ["rare"] * 10
    data = toy.write_csv(tmp_path / "data.csv", texts, labels)
    printed = run("train", data, "--out", tmp_path / "model", "--folds", 2, *FLAGS)
    (title, (recall,)), (_, (low, high)) = score_rows(printed)[:2]
    model = capstext.load(tmp_path / "model")
    assert "rare" in title and recall == round(100 * model.validation.weakest.recall, 1)
    assert low <= recall < high and "'rare'" in repr(model) and "'rare'" in repr(model.validation)


def next_command(printed):
    return shlex.split(printed.splitlines()[-2], comments=True)[1:]


@pytest.mark.parametrize(("count", "expected"), [(60, "evaluate"), (600, "serve")])
def test_next_is_more_scoring_for_a_rough_score_and_serving_for_a_good_one(
    count, expected, tmp_path
):
    data = toy.write_csv(tmp_path / "data.csv", *toy.texts(count))
    printed = run("train", data, "--out", tmp_path / "my model", *FLAGS)
    assert next_command(printed)[:2] == [expected, str(tmp_path / "my model")]


def test_next_is_an_audit_of_the_same_columns_for_a_weak_score(tmp_path):
    texts, labels = toy.texts(150)
    labels[::4] = ["food"] * len(labels[::4])
    data = toy.write_csv(tmp_path / "my data.csv", texts, labels, ("Body", "The topic"))
    reading = "--label-column", "The topic"
    printed = run("train", data, "--out", tmp_path / "model", "--folds", 2, *reading, *FLAGS)
    assert next_command(printed) == ["audit", str(data), *reading]


FRAME = dict(zip(("message", "category"), toy.texts(30), strict=True))


@pytest.mark.parametrize(
    ("keywords", "meant"),
    [
        ({"label_column": "catgory"}, "category"),
        ({"text_column": "Mess"}, "message"),
        ({"label_colum": "category"}, "label_column"),
        ({"set": {"learning_rte": 0.1}}, "learning_rate"),
        ({"preset": "fewshot"}, "few-shot"),
        ({"arch": "capsul"}, "capsule"),
        ({"set": {"class_weights": {"sprot": 2}}}, "sport"),
        ({"input_format": "parqet"}, "parquet"),
    ],
)
def test_a_mistyped_name_gets_the_nearest(keywords, meant, tmp_path):
    data = toy.write_csv(tmp_path / "data.csv", *FRAME.values(), FRAME)
    with pytest.raises(capstext.CapstextError, match=f"Did you mean '{meant}'"):
        capstext.train(data, **{"preset": "fast", "vectors": "none"} | keywords)


def test_a_mistyped_label_gets_the_nearest_and_a_strange_one_none(classifier):
    with pytest.raises(capstext.CapstextError, match="Did you mean 'weather'"):
        classifier.explain(["soup"], against="wether")
    with pytest.raises(capstext.CapstextError) as error:
        classifier.explain(["soup"], against="politics")
    assert "Did you mean" not in str(error.value)


def test_a_mistyped_column_of_a_treebank_gets_the_nearest(make):
    bank = make("bank.conllu", "1\tdog\tdog\tNOUN\t_\t_\t0\troot\t_\t_\n\n")
    with pytest.raises(capstext.CapstextError, match="Did you mean 'feats'"):
        capstext.inspect(bank, tag_column="feets")


def test_a_mistyped_label_in_data_to_score_gets_the_nearest(classifier, caplog):
    classifier.evaluate(["the soup", "a storm"], ["food", "wether"])
    assert "Did you mean 'weather' for 'wether'?" in caplog.text
