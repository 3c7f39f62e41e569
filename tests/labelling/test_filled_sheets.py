"""Writing a sheet under the name of an earlier one loses none of a person's labels."""

from pathlib import Path

import openpyxl
import pytest
import toy
from commands import run

from capstext.labelling.filled_sheets import keep_filled_sheet
from capstext.labelling.listing import Listing


@pytest.fixture(autouse=True)
def _in_a_new_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def copies():
    return sorted(path.name for path in Path().glob("*-old*"))


def test_suggest_keeps_each_sheet_that_was_filled_in(classifier_folder, caplog):
    Path("pool.txt").write_text("\n".join(toy.texts(20, seed=4)[0]))
    command = "suggest", classifier_folder, "pool.txt", "--count", 3, "--out", "next.xlsx"
    run(*command)
    run(*command)
    assert copies() == []
    for label, copy in ("food", "next-old.xlsx"), ("sport", "next-old-2.xlsx"):
        book = openpyxl.load_workbook("next.xlsx")
        assert book.active["E2"].value is None
        book.active["E2"] = label
        book.save("next.xlsx")
        run(*command)
        assert openpyxl.load_workbook(copy).active["E2"].value == label and copy in caplog.text


def type_label(path, label):
    """Type over the label of an audit's first row."""
    if path.suffix == ".xlsx":
        book = openpyxl.load_workbook(path)
        book.active["C2"] = label
        book.save(path)
    else:
        path.write_text(path.read_text().replace("sport", label, 1))


@pytest.mark.parametrize(
    ("name", "typed"), [("a.xlsx", "weather"), ("a.csv", ""), ("a.jsonl", "food")]
)
def test_an_audit_keeps_its_sheet_whatever_was_typed_in_it(name, typed):
    texts, labels = toy.topical_texts(45)
    toy.write_csv(Path("data.csv"), texts, ["sport", *labels[1:]])  # the first is about food
    settings = toy.QUICK | {"vectors": "none", "epochs": 2}
    command = "audit", "data.csv", "--out", name, *toy.set_flags(settings)
    run(*command)
    run(*command)
    assert copies() == []
    type_label(Path(name), typed)
    edited = Path(name).read_bytes()
    run(*command)
    assert [Path(copy).read_bytes() for copy in copies()] == [edited]


def test_a_taggers_drafts_are_always_kept(tagger_folder):
    Path("pool.txt").write_text("\n".join(map(" ".join, toy.sentences(9, seed=4)[0])))
    for name in ["next.conllu", "next.csv"] * 2:
        run("suggest", tagger_folder, "pool.txt", "--count", 2, "--out", name)
    assert copies() == ["next-old.conllu", "next-old.csv"]


@pytest.mark.parametrize(
    ("sheet", "as_written", "filled"),
    [
        ("theme,count,examples,label\nsoup,9,hot soup,{}\n", "", "food"),
        ("row,text,suggested_topic,topic_confidence,topic\n2,hot soup,food,1,{}\n", "", "food"),
    ],
)
def test_each_kind_of_sheet_is_kept_only_once_it_is_filled(sheet, as_written, filled):
    for label, kept in (as_written, []), (filled, ["sheet-old.csv"]):
        Path("sheet.csv").write_text(sheet.format(label))
        keep_filled_sheet(Listing("csv", Path("sheet.csv")))
        assert copies() == kept
