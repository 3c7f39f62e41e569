"""The command, run as users run it."""

import csv
import json
import os
import shlex
import subprocess
import sys

import pytest
import toy

import capstext


def json_lines(result):
    assert result.returncode == 0, result.stderr
    return [json.loads(line) for line in result.stdout.splitlines()]


def test_train_reports_and_ends_with_a_command_that_works(tmp_path):
    data = toy.write_csv(tmp_path / "data.csv", *toy.texts(90), header=("Review", "Category"))
    out = tmp_path / "my model"
    result = toy.run(
        "train",
        data,
        "--out",
        out,
        "--vectors",
        "none",
        "--folds",
        3,
        "--verbose",
        *toy.set_flags(),
    )
    assert result.returncode == 0, result.stderr
    for notice in "Review", "90 texts", "3 labels", "Fold 3 of 3: epoch 8/8":
        assert notice in result.stderr
    assert "3-fold cross-validation" in result.stdout and "95% interval" in result.stdout
    _, *arguments = shlex.split(result.stdout.splitlines()[-1])
    assert json_lines(toy.run(*arguments))[0]["label"] in toy.CUES


def test_predict_gives_one_line_per_input(classifier, classifier_folder):
    lines = ["the soup, again", "", "a goal"]
    results = json_lines(toy.run("predict", classifier_folder, "-", input="\n".join(lines) + "\n"))
    assert [result["label"] for result in results] == classifier.predict(lines)
    confidences = classifier.predict_proba(lines).max(1)
    assert [result["confidence"] for result in results] == pytest.approx(confidences, abs=1e-5)


@pytest.mark.parametrize("format", ["jsonl", "csv"])
def test_threads_leave_the_output_as_it_is(classifier_folder, tmp_path, format):
    texts = [f"{text} {number}" for number, text in enumerate(toy.texts(500)[0] * 50)]
    (file := tmp_path / "texts.txt").write_text("\n".join(texts))
    one, three = (
        toy.run("predict", classifier_folder, file, "--format", format, "--threads", count).stdout
        for count in (1, 3)
    )
    assert one == three and one.count("\n") == len(texts) + (format == "csv")


def test_predict_writes_a_table_back_beside_its_columns(classifier_folder, tmp_path):
    data = toy.write_csv(tmp_path / "new.csv", ["a1", "a2"], ["=rain", "the soup"], ("id", "text"))
    assert (
        toy.run("predict", classifier_folder, data, "--out", tmp_path / "out.csv").returncode == 0
    )
    with (tmp_path / "out.csv").open(encoding="utf-8-sig", newline="") as file:
        rows = [row[:3] for row in csv.reader(file)][1:]
    assert rows == [["a1", "'=rain", "weather"], ["a2", "the soup", "food"]]


def test_predict_stops_quietly_when_its_reader_does(classifier_folder, tmp_path):
    (tmp_path / "many.txt").write_text("we saw the soup\n" * 50_000)
    command = [
        sys.executable,
        "-m",
        "capstext",
        "predict",
        classifier_folder,
        tmp_path / "many.txt",
    ]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        assert b"food" in process.stdout.readline()
        process.stdout.close()
        assert process.stderr.read() == b""


def test_a_tagger_splits_raw_text(tagger_folder):
    first, second = json_lines(toy.run("predict", tagger_folder, "--text", "They walk. The walk."))
    assert (first["tokens"], first["tags"]) == (["They", "walk", "."], ["PRON", "VERB", "PUNCT"])
    assert len(second["confidences"]) == 3


def test_evaluate_prints_json_and_text(classifier_folder, tagger_folder, tmp_path):
    data = toy.write_csv(
        tmp_path / "t.csv", ["my soup", "my goal", "my rain"], ["food"] * 2 + ["weather"]
    )
    (result,) = json_lines(toy.run("evaluate", classifier_folder, data, "--json"))
    assert (result["count"], result["accuracy"]) == (3, pytest.approx(2 / 3))
    assert result["confusion"]["food"] == {"food": 1, "sport": 1, "weather": 0}
    assert result["per_label"]["food"] == pytest.approx(
        {"precision": 1, "recall": 0.5, "f1": 2 / 3, "count": 2}
    )

    data = toy.write_columns(tmp_path / "t.conll", [["the", "zebra"]], [["DET", "NOUN"]])
    text = toy.run("evaluate", tagger_folder, data).stdout
    for part in "unseen words", "Macro F1", "Calibration error", "Majority", "Recall", "Confusion":
        assert part in text


def test_labels_are_shown_and_never_run(tmp_path):
    labels = ["[bold]x", "\x1b[2Jy"]
    capstext.train(["soup", "goal"], labels, vectors="none", set=toy.QUICK, out=tmp_path / "m")
    result = toy.run(
        "evaluate", tmp_path / "m", toy.write_csv(tmp_path / "t.csv", ["soup", "goal"], labels)
    )
    assert "[bold]x" in result.stdout and "[2Jy" in result.stdout
    assert "\x1b" not in result.stdout + result.stderr + (tmp_path / "m" / "README.md").read_text()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["train", "absent.csv", "--out", "m"], "absent.csv"),
        (["train", "data.csv", "--out", "."], "Nothing was changed"),
        (["train", "data.csv", "--out", "m", "--set", "epochs"], "KEY=VALUE"),
        (["train", "data.csv", "--out", "m", "--set", "epochs=many"], "epochs cannot be"),
        (["predict", "m", "data.csv", "--out", "m/model.json"], "inside the model's folder"),
        (["predict", "m", "a good film"], "put --text before it"),
        (["predict", "absent", "--text", "a"], "not a capstext model"),
        (["predict", "absent", "data.csv", "--text", "a"], "Give one input"),
    ],
)
def test_errors_are_one_message_and_change_nothing(tmp_path, arguments, message):
    toy.write_csv(tmp_path / "data.csv", *toy.texts(9))
    before = toy.read_files(tmp_path)
    result = toy.run(*arguments, cwd=tmp_path)
    assert (result.returncode, result.stdout) == (1, "")
    assert message in result.stderr and "Traceback" not in result.stderr
    assert toy.read_files(tmp_path) == before


def test_the_demo_works_offline(tmp_path):
    result = toy.run(
        "demo", env=os.environ | {"HF_HUB_OFFLINE": "1", "HF_HUB_CACHE": str(tmp_path)}
    )
    assert result.returncode == 0, result.stderr
    assert "model-written and model-labelled" in result.stderr
    assert "billing" in result.stdout and "The/DET" in result.stdout
