"""Drafts go to Label Studio, a person corrects them, and `train` reads just the corrections."""

import json

import label_studio
import pytest
import toy
import toy_rows
from commands import run
from label_studio import drafts

import capstext
from capstext.data.read_options import ReadOptions
from capstext.formats.labelled import read_corpus

UNOPENED = 2
each_export = pytest.mark.parametrize("export", label_studio.EXPORTS)


def tasks_for(model, data, *options):
    return label_studio.imported(run("predict", model, data, "--format", "label-studio", *options))


def added_by(export, tasks, first, **options):
    """Read the export after the first file, as `train` does, and keep its own rows."""
    paths = [first, label_studio.export(first.parent / export, tasks, UNOPENED)]
    before, whole = (read_corpus(data, options=ReadOptions(**options)) for data in (first, paths))
    return whole.select(range(len(before), len(whole)))


def saved(model, tmp_path):
    model.save(tmp_path / "model")
    return tmp_path / "model"


@pytest.fixture(scope="module")
def orders(tmp_path_factory):
    folder, lines = tmp_path_factory.mktemp("orders"), []
    for number in range(40):
        start = len(opening := f"Please {toy.VERBS[number % 4]} order ")
        text = f"{opening}ORD-{48213 + 37 * number} today."
        lines.append(json.dumps({"text": text, "label": [[start, start + 9, "ORDER"]]}))
    (folder / "orders.jsonl").write_text("\n".join(lines))
    capstext.train(folder / "orders.jsonl", out=folder / "model", vectors="none", set=toy.QUICK)
    return folder


@each_export
@pytest.mark.parametrize("control", ["label", "ner"])
def test_entities(export, control, orders):
    sentences = [f"Please 🙏 find order ORD-{70000 + n} today." for n in range(6)]
    (orders / "messages.txt").write_text(" ".join(sentences), encoding="utf-8")
    tasks = tasks_for(orders / "model", orders / "messages.txt", "--from-name", control)
    assert [task["data"] for task in tasks] == [{"text": text} for text in sentences]
    for task in tasks:  # Label Studio counts code points, and so an emoji as one
        assert {"start": 20, "end": 29}.items() <= drafts(task)[-1]["value"].items()
        del drafts(task)[:-1]
    drafts(tasks[-1]).clear()
    added = added_by(export, tasks, orders / "orders.jsonl")
    marked = [
        "".join(word for word, tag in zip(*pair, strict=True) if tag != "O")
        for pair in zip(added.sentences, added.tag_lists, strict=True)
    ]
    assert marked == ["ORD-70002", "ORD-70003", "ORD-70004", ""]


@each_export
@pytest.mark.parametrize("old_label", [None, "", "food"])
def test_labels_replace_any_that_the_input_had(export, old_label, classifier_folder, tmp_path):
    first = toy.write_csv(tmp_path / "first.csv", *toy.texts(12))
    texts = toy.texts(9, seed=3)[0]
    own = {} if old_label is None else {"label": old_label}
    rows = [{"id": f"T-{n}", "text": text, **own} for n, text in enumerate(texts)]
    tasks = tasks_for(classifier_folder, toy_rows.write(tmp_path / "inbox.csv", rows))
    corrected = ["sport", "weather", "food"] * 3
    for task, label in zip(tasks, corrected, strict=True):
        drafts(task)[0]["value"]["choices"] = [label]
    added = added_by(export, tasks, first)
    assert (added.inputs, added.answers) == (texts[UNOPENED:], corrected[UNOPENED:])
    assert read_corpus(tmp_path / export).answers == added.answers


@each_export
def test_sets_of_labels(export, multi_label_folder, tmp_path):
    texts, labels = toy.mixed_texts(12)
    first = toy.write_csv(tmp_path / "first.csv", texts, map(";".join, labels))
    texts, corrected = toy.mixed_texts(9, seed=3)
    (tmp_path / "inbox.txt").write_text("\n".join(texts))
    tasks = tasks_for(multi_label_folder, tmp_path / "inbox.txt")
    for task, chosen in zip(tasks, corrected, strict=True):
        drafts(task)[0]["value"]["choices"] = chosen
    assert list(map(list, added_by(export, tasks, first).answers)) == corrected[UNOPENED:]


@each_export
def test_numbers(export, number_model, tmp_path):
    first = toy_rows.write(tmp_path / "first.csv", toy_rows.tickets(12))
    rows = [{"body": row["body"]} for row in toy_rows.tickets(7, seed=3)]
    tasks = tasks_for(saved(number_model, tmp_path), toy_rows.write(tmp_path / "inbox.csv", rows))
    corrected = [1, 2, 0, 1, 2.5, 3.25, 4]
    for task, number in zip(tasks, corrected, strict=True):
        drafts(task)[0]["value"]["number"] = number
    added = added_by(export, tasks, first, text_columns=("body",), label_column="rating")
    assert added.answers == corrected[UNOPENED:]

    wrong = {"row": 0, "text": rows[-2]["body"], "label": 0.5}
    sheet, mended = toy_rows.write(tmp_path / "sheet.csv", [wrong]), tmp_path / f"new-{export}"
    run("audit", tmp_path / export, "--apply", sheet, "--out", mended)
    assert read_corpus(mended).answers == [0, 1, 2.5, 0.5, 4]


@each_export
def test_several_fields(export, fields_model, tmp_path):
    first = toy_rows.write(tmp_path / "first.csv", toy_rows.tickets(12))
    rows = toy_rows.tickets(9, seed=3)
    inbox = [{key: row[key] for key in ("subject", "body", "tier")} for row in rows]
    tasks = tasks_for(saved(fields_model, tmp_path), toy_rows.write(tmp_path / "inbox.csv", inbox))
    for task, row in zip(tasks, rows, strict=True):
        drafts(task)[0]["value"]["choices"] = [row["priority"]]
    added = added_by(export, tasks, first, label_column="priority", feature_columns=("tier",))
    assert added.answers == [row["priority"] for row in rows[UNOPENED:]]
    assert [tuple(text.fields) for text in added.inputs] == [
        (row["subject"], row["body"]) for row in rows[UNOPENED:]
    ]


def test_tasks_are_strict_json_though_the_input_is_not(classifier_folder, tmp_path):
    row = {"text": "some soup", "hours": float("nan"), "more": {"range": [0, float("inf")]}}
    (tmp_path / "inbox.jsonl").write_text(json.dumps(row))
    (task,) = tasks_for(classifier_folder, tmp_path / "inbox.jsonl")
    assert task["data"]["text"] == "some soup" and task["data"]["hours"] is None
