"""Files in the shapes that labelling tools export. Their contents are invented."""

import json
from pathlib import Path

import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import toy
from typer.testing import CliRunner

import capstext
from capstext.cli.app import app
from capstext.errors import CapstextError
from capstext.formats.labelled import read_corpus
from capstext.sklearn import CapsuleClassifier

EXPORTS = Path(__file__).parent / "exports"
EXPECTED = json.loads((EXPORTS / "expected.json").read_text(encoding="utf-8"))
TINY = {"width": 8, "lstm_size": 8, "epochs": 1, "holdout": 0, "vectors": "none", "preset": "fast"}


def run(*arguments):
    result = CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.stdout


def train(out, *arguments):
    run("train", *arguments, "--out", out, *(f"--set={key}={v}" for key, v in TINY.items()))
    return out


@pytest.mark.parametrize("name", [name for name in EXPECTED if "task" in EXPECTED[name]])
def test_inspect_gives_what_the_tool_meant(name):
    found, expected = json.loads(run("inspect", EXPORTS / name, "--json")), EXPECTED[name]
    kind = "entities" if "spans" in found else "multi-label" if found["multi_label"] else None
    assert (kind or found["task"], found["count"]) == (expected["task"], expected["count"])
    assert found.get("spans", found["labels"]) == expected["labels"]
    first = found["examples"][0]
    assert (first.get("text") or " ".join(first["tokens"])) == expected["first_text"]


@pytest.mark.parametrize("name", [name for name in EXPECTED if "error_names" in EXPECTED[name]])
def test_an_ambiguous_file_names_its_choices(name):
    with pytest.raises(CapstextError) as error:
        run("inspect", EXPORTS / name)
    assert all(choice in str(error.value) for choice in EXPECTED[name]["error_names"])


def by_row(change):
    return lambda text: "\n".join(
        line and "\t".join(change(line.split("\t"))) for line in text.split("\n")
    )


CHANGES = {
    "reversed": by_row(lambda cells: cells[::-1]),
    "first column third": by_row(lambda cells: [*cells[1:3], cells[0], *cells[3:]]),
    "added column": by_row(lambda cells: [*cells, "checked"]),
    "fenced": lambda text: f"```tsv\n{text}```\n",
    "titled": lambda text: f"Details\tValues\t\t\n{text}",
    "headed": lambda text: f"No\tWord\tNER\tNested\n{text}",
}


@pytest.mark.parametrize(
    ("name", "change"),
    [("germeval-2014.tsv", change) for change in CHANGES]
    + [("slash-tags-brown.txt", "added column"), ("slash-tags-brown.txt", "fenced")],
)
def test_tagged_words_survive_rearranging(make, name, change):
    changed = read_corpus(make(name, CHANGES[change]((EXPORTS / name).read_text("utf-8"))))
    original = read_corpus(EXPORTS / name)
    assert (changed.inputs, changed.answers) == (original.inputs, original.answers)


ONE_OF_EACH_KIND = [
    "kaggle-download.zip",
    "spark-parts.parquet",
    "label-studio-choices.json",
    "argilla-flat.parquet",
    "huggingface-class-label.parquet",
    "prodigy-one-label.jsonl",
    "jira-labels.csv",
    "qualtrics-survey.csv",
    "rasa-nlu.yml",
    "doccano-spans.jsonl",
    "brat-folder",
    "ioe-tags.txt",
    "conllu-plus.conllup",
]


@pytest.mark.parametrize("name", ONE_OF_EACH_KIND)
def test_an_export_is_trained_on_scored_and_predicted(name, tmp_path):
    data, expected = EXPORTS / name, EXPECTED[name]
    model = train(tmp_path / "model", data)
    scores = json.loads(run("evaluate", model, data, "--json"))
    per_label = scores["per_span_label" if expected["task"] == "entities" else "per_label"]
    assert {label: s["count"] for label, s in per_label.items() if s["count"]} == expected["labels"]
    tasks = json.loads(run("predict", model, data, "--format", "label-studio"))
    assert len(tasks) >= expected["count"]
    texts = [str(value).replace(" ", "") for task in tasks for value in task["data"].values()]
    assert expected["first_text"].replace(" ", "") in texts


def test_train_shows_what_inspect_shows_of_several_files(tmp_path, caplog):
    files = EXPORTS / "messages.csv.gz", EXPORTS / "weka-messages.arff"
    shown = run("inspect", *files).splitlines()[: -len(files)]  # Each file's layout comes last.
    assert shown[0].startswith("Format: csv, arff.") and "43 texts" in shown[1]
    assert shown[2].startswith("Labels: billing 17 (39.5%)")
    caplog.set_level("INFO")
    train(tmp_path / "model", *files)
    assert set(shown) <= set(caplog.messages)


def test_inspect_needs_no_torch_and_lists_the_warnings():
    script = "import sys; sys.modules['torch'] = None; from capstext.cli.app import main; main()"
    result = toy.python(script, "inspect", EXPORTS / "weka-messages.arff", "--json")
    assert "left out 1 row without a label" in json.loads(result.stdout)["warnings"][0]


@pytest.mark.parametrize("name", ["label-studio-choices.json", "label-studio-spans.json"])
def test_pre_annotations_read_back_as_the_predictions(name, tmp_path):
    model, out = train(tmp_path / "model", EXPORTS / name), tmp_path / "tasks.json"
    run("predict", model, EXPORTS / name, "--format", "label-studio", "--out", out)
    tasks, given = (json.loads(path.read_text()) for path in (out, EXPORTS / name))
    assert [task["data"] for task in tasks] == [task["data"] for task in given]
    results = [result for task in tasks for result in task["predictions"][0]["result"]]
    (link,) = {(result["from_name"], result["to_name"], result["type"]) for result in results}
    first = given[0]["annotations"][0]["result"][0]
    assert link == (first["from_name"], first["to_name"], first["type"])
    out.write_text(out.read_text().replace('"predictions"', '"annotations"'))
    scores = json.loads(run("evaluate", model, out, "--json"))
    assert scores["accuracy"] == 1


@pytest.mark.parametrize(("saved", "other"), [("{}.0", "{}"), ("{}", "{}.0")])
def test_whole_numbers_match_however_they_are_spelled(tmp_path, caplog, saved, other):
    texts, _ = toy.texts(12)
    first, second = (
        toy.write_csv(tmp_path / f"{n}.csv", texts, [spelling.format(k % 2 + 4) for k in range(12)])
        for n, spelling in enumerate((saved, other))
    )
    labels = [saved.format(4), saved.format(5)]
    model = capstext.train(first, dev=second, set=TINY)
    assert model.labels == list(model.evaluate(second).per_label) == labels
    assert capstext.train(second, init=model, set={"epochs": 1, "holdout": 0}).labels == labels
    assert "training data lacks" not in caplog.text


def test_the_estimator_takes_floats_and_any_table():
    texts, labels = toy.texts(12)[0], [4.0, 5.0] * 6
    estimator = CapsuleClassifier(set=TINY).fit(pl.LazyFrame({"a": texts}), pa.array(labels))
    assert estimator.model_.evaluate(texts, labels).accuracy == estimator.score(texts, labels) > 0
    for given in pa.table({"a": texts}), pa.array(texts), [{"a": text} for text in texts]:
        assert estimator.predict(given).tolist() == estimator.predict(texts).tolist()


def test_a_model_of_numbered_classes_is_scored_on_their_names():
    path = EXPORTS / "huggingface-class-label.parquet"
    model = capstext.train(pd.read_parquet(path).query("label >= 0"), set=TINY)
    assert {label: s.count for label, s in model.evaluate(path).per_label.items()} == {
        0: 5,
        1: 9,
        2: 6,
    }
