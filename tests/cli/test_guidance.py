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


def next_command(printed):
    return shlex.split(printed.splitlines()[-1], comments=True)[1:]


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
