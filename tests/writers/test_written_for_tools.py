"""What `predict` writes for another program follows that program's rules."""

import json

import pytest
import toy
import toy_treebank
from commands import run
from udtools import Validator

import capstext

TINY = toy.set_flags(toy.QUICK | {"vectors": "none", "epochs": 1})
ANSWERS = {
    "choices": [["a"], ["b"]],
    "taxonomy": [[["shop", "late"]], [["bank"]]],
    "rating": [2, 5],
    "number": [0, 1],
}


def label_studio_export(path, control_type):
    tasks = []
    for number, text in enumerate(toy.texts(20)[0]):
        value = {control_type: ANSWERS[control_type][number % 2]}
        result = {"from_name": "q", "to_name": "text", "type": control_type, "value": value}
        tasks.append({"data": {"text": text}, "annotations": [{"result": [result]}]})
    path.write_text(json.dumps(tasks))
    return path


def first_result(model, *arguments):
    tasks = json.loads(run("predict", model, *arguments, "--format", "label-studio"))
    return tasks[0]["predictions"][0]["result"][0]


@pytest.mark.parametrize("control_type", ANSWERS)
def test_pre_annotations_are_of_the_training_exports_kind(control_type, tmp_path):
    export = label_studio_export(tmp_path / "export.json", control_type)
    run("train", export, "--out", model := tmp_path / "model", *TINY)
    result = first_result(model, "--text", "some words")
    assert (result["from_name"], result["type"]) == ("q", control_type)
    assert result["value"] in [{control_type: answer} for answer in ANSWERS[control_type]]


def test_an_exports_ratings_can_be_learned_as_numbers(tmp_path):
    export = label_studio_export(tmp_path / "export.json", "rating")
    run("train", export, "--task", "regress", "--out", model := tmp_path / "model", *TINY)
    assert 2 <= capstext.load(model).predict(["some words"])[0] <= 5
    assert first_result(model, "--text", "some words")["type"] == "rating"


def test_pre_annotations_follow_the_input_or_the_option(tmp_path):
    texts = toy.texts(20)[0]
    data = toy.write_csv(tmp_path / "data.csv", texts, ["a > b", "c"] * 10, ("text", "q"))
    run("train", data, "--out", model := tmp_path / "model", *TINY)
    export = label_studio_export(tmp_path / "export.json", "taxonomy")
    assert first_result(model, data)["type"] == "choices"
    assert first_result(model, data, "--control-type", "taxonomy")["type"] == "taxonomy"
    assert first_result(model, export)["value"]["taxonomy"] in ([["a", "b"]], [["c"]])
    with pytest.raises(capstext.CapstextError, match="one whole number"):
        first_result(model, label_studio_export(tmp_path / "stars.json", "rating"))


def test_tasks_keep_late_keys_and_columns_of_one_name(tmp_path):
    run("train", toy.write_csv(tmp_path / "a.csv", *toy.texts(20)), "--out", tmp_path / "m", *TINY)
    records = [{"text": "a b"}] * 1100 + [{"text": "c d", "refund": 7}]
    (late := tmp_path / "late.jsonl").write_text("\n".join(map(json.dumps, records)))
    (twice := tmp_path / "twice.csv").write_text("text,Note,Note\nsome words here,x,y\n")
    for path, values in (late, ["c d", 7]), (twice, ["some words here", "x", "y"]):
        tasks = json.loads(run("predict", tmp_path / "m", path, "--format", "label-studio"))
        assert list(tasks[-1]["data"].values()) == values
    assert run("predict", tmp_path / "m", late, "--format", "csv").startswith("text,refund,")


def test_several_files_make_conllu_that_is_valid_at_level_2(tmp_path):
    rows = [
        f"{n}\t{word}\t_\t{tag}\t_\t_\t0\troot\t_\t_\n"
        for n, (word, tag) in enumerate([("Cats", "NOUN"), ("sleep", "VERB"), (".", "PUNCT")], 1)
    ]
    (bank := tmp_path / "bank.conllu").write_text(("".join(rows) + "\n") * 5)
    run("train", bank, "--out", model := tmp_path / "model", *TINY)
    files = [tmp_path / name for name in ("a.txt", "b.txt", "c.txt")]
    for file in files:
        file.write_text("Cats sleep. Cats sleep.")  # No line break ends it.
    run("predict", model, *files, "--out", out := tmp_path / "out.conllu")
    assert (out.read_text().count("# newdoc"), out.read_text().count("# text")) == (3, 6)
    out.write_text(toy_treebank.with_flat_trees(out.read_text()))
    state = Validator(lang="ud", level=2, output=None).validate_files([str(out)])
    assert state.passed(), state
