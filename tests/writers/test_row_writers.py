"""Label Studio's tasks and workbooks, from models of several columns, numbers and targets."""

import json

import commands
import pytest
import toy_rows
from openpyxl import load_workbook

from capstext.errors import CapstextError

ROWS = toy_rows.tickets(3, seed=1)


def tasks(model, rows, folder, *options):
    model.save(folder / "model")
    data = toy_rows.write(folder / "rows.csv", rows)
    arguments = folder / "model", data, "--format", "label-studio", *options
    return json.loads(commands.run("predict", *arguments))


def test_each_target_has_its_own_control(targets_model, tmp_path):
    found = tasks(targets_model, ROWS, tmp_path, "--to-name", "body")
    for task, row, answer in zip(found, ROWS, targets_model.annotate(ROWS), strict=True):
        keys = [f"input_{name}" if name in answer else name for name in row]
        assert [task["data"][key] for key in keys] == list(map(str, row.values()))
        assert task["data"]["text"] == f"{row['subject']}\n{row['body']}"
        results = task["predictions"][0]["result"]
        assert len({each["id"] for each in results}) == 4
        assert {each["from_name"]: (each["type"], each["value"]) for each in results} == {
            **{
                name: ("choices", {"choices": [answer[name]["label"]]})
                for name in ("area", "topic", "priority")
            },
            "rating": ("number", {"number": answer["rating"]["value"]}),
        }
    with pytest.raises(CapstextError, match="several targets"):
        tasks(targets_model, ROWS, tmp_path, "--from-name", "label")


@pytest.mark.parametrize("fields", [["text"], ["title", "text"]])
def test_a_rating_is_a_number_or_stars_and_the_cells_stay(fields, number_model, tmp_path):
    rows = [
        {"title": r["subject"], "text": r["body"], "tier": r["tier"], "stars": round(r["rating"])}
        for r in toy_rows.tickets(40)
    ]
    model = toy_rows.train(rows, text_column=fields, feature_column="tier", task="regress")
    (answer,) = model.annotate(rows[:1])
    for options, value in [
        ((), {"number": answer.value}),
        (("--control-type", "rating"), {"rating": answer.label}),
    ]:
        (task,) = tasks(model, rows[:1], tmp_path, *options)
        assert task["predictions"][0]["result"][0]["value"] == value
        assert task["data"]["text"] == rows[0]["text"]
    with pytest.raises(CapstextError, match="decimals"):
        tasks(number_model, ROWS, tmp_path, "--control-type", "rating")


def test_a_workbook_has_every_column_and_every_target(targets_model, tmp_path):
    targets_model.save(tmp_path / "model")
    data = toy_rows.write(tmp_path / "rows.csv", ROWS)
    commands.run("predict", tmp_path / "model", data, "--out", tmp_path / "out.xlsx")
    header, *rows = load_workbook(tmp_path / "out.xlsx").active.values
    for cells, row, answer in zip(rows, ROWS, targets_model.annotate(ROWS), strict=True):
        found = dict(zip(header, cells, strict=True))
        assert found.items() >= row.items()
        for name in "area", "topic", "priority":
            assert found[f"predicted_{name}"] == answer[name]["label"]
        numbers = [found[name] for name in ("predicted_rating", "rating_low", "rating_high")]
        assert numbers == list(answer["rating"].values())
