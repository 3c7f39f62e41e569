import csv
import json
import shutil
import tempfile
from pathlib import Path

import openpyxl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from capstext.data.inputs import Input
from capstext.data.read_options import ReadOptions
from capstext.errors import CapstextError
from capstext.formats.inputs import open_inputs
from capstext.writers import spreadsheet
from capstext.writers.conllu import ConlluText
from capstext.writers.predictions import open_writer


def predict(
    source, out=None, *, task="classify", format=None, hints=None, label="good", added=None, **more
):
    def guess(record):
        if task == "classify":
            return {"label": label, "confidence": 0.75}
        count = len(record.tokens)
        return {"tokens": record.tokens, "tags": ["X"] * count, "confidences": [0.5] * count}

    with (
        open_inputs(
            source, task=task, options=ReadOptions(), hints=hints, pretokenized=False
        ) as inputs,
        open_writer(inputs, task=task, format=format, out=out, **more) as writer,
    ):
        for record in inputs:
            writer.write([record], [guess(record) | (added or {})])
    return out


def csv_rows(path):
    with path.open(newline="", encoding="utf-8") as file:
        return list(csv.reader(file))


def test_json_lines_by_default(make, capsys):
    predict(make("a.txt", "one\n\nthree\n"), label="é\u2028")
    lines = capsys.readouterr().out.splitlines()
    assert list(map(json.loads, lines)) == [{"label": "é\u2028", "confidence": 0.75}] * 3


RISKY = "text,label,=head,change\n=1+1 is two,@x,007,-5\n<r>a b</r>,+a,,-1.5\n"


def test_csv_has_the_input_beside_the_prediction_and_no_formula(make, tmp_path):
    assert csv_rows(predict(make("a.csv", RISKY), tmp_path / "b.csv", label="-x")) == [
        ["text", "label", "'=head", "change", "predicted_label", "confidence"],
        ["'=1+1 is two", "'@x", "007", "-5", "'-x", "0.75"],
        ["<r>a b</r>", "'+a", "", "-1.5", "'-x", "0.75"],
    ]


def test_excel_has_no_formula(make, tmp_path):
    out = predict(make("a.csv", RISKY), tmp_path / "b.xlsx", label="=x")
    sheet = openpyxl.load_workbook(out).active
    assert list(sheet.values)[1:] == [
        ("=1+1 is two", "@x", "007", -5, "=x", 0.75),
        ("<r>a b</r>", "+a", None, -1.5, "=x", 0.75),
    ]
    assert all(cell.data_type != "f" for row in sheet for cell in row)


def test_earlier_predictions_keep_their_columns(make, tmp_path):
    first = predict(make("a.txt", "some text\n"), tmp_path / "b.csv")
    header = csv_rows(predict(first, tmp_path / "c.csv"))[0]
    assert len(set(header)) == len(header) == 5


@pytest.mark.parametrize(
    ("task", "name", "content", "added", "cells"),
    [
        ("classify", "a.txt", "Go on\n", 0.25, ["0.25"]),
        ("tag", "a.txt", "Go on\n", 0.25, ["0.25", "0.25"]),
        ("tag", "a.txt", "Go on\n", ["up", "down"], ["up", "down"]),
        ("tag", "a.csv", "id,text\n1,Go on\n", ["up", "down"], ["up down"]),
    ],
)
def test_a_key_that_a_component_adds_is_a_column(
    make, tmp_path, capsys, task, name, content, added, cells
):
    source = make(name, content)
    options = {"task": task, "added": {"mood": added}, "added_columns": ["mood"]}
    rows = csv_rows(predict(source, tmp_path / "b.csv", **options))
    assert [row[-1] for row in rows] == ["mood", *cells]
    sheet = openpyxl.load_workbook(predict(source, tmp_path / "b.xlsx", **options)).active
    assert [str(row[-1]) for row in sheet.values] == ["mood", *cells]
    predict(source, format="table", **options)
    shown = capsys.readouterr().out
    assert all(word in shown for word in ["mood", *" ".join(cells).split()])


def test_an_empty_input_gives_a_header(make, tmp_path):
    out = predict(make("a.csv", "id,text\n"), tmp_path / "b.csv")
    assert csv_rows(out) == [["id", "text", "predicted_label", "confidence"]]


@pytest.mark.parametrize(
    ("content", "limit"),
    [
        ("a" * 40_000, "32,767"),
        ("a" * 32_760 + "😀" * 5, "emoji counts as two"),
        ("a\nb\nc\n", "3 rows"),
    ],
    ids=["cell", "emoji", "rows"],
)
def test_excel_limits_leave_the_old_file(make, tmp_path, monkeypatch, content, limit):
    monkeypatch.setattr(spreadsheet, "EXCEL_ROWS", 3)
    out = make("b.xlsx", "old")
    with pytest.raises(CapstextError, match=limit):
        predict(make("a.txt", content), out)
    assert out.read_text() == "old"
    assert sorted(path.name for path in tmp_path.iterdir()) == ["a.txt", "b.xlsx"]


@pytest.mark.parametrize(
    ("out", "message"),
    [
        ("a.txt", "is the input"),
        (".", "Cannot write"),
        ("b.conllu", "classifier"),
        ("b.xls", "xlsx"),
        ("b.csv.gz", "End the name"),
    ],
)
def test_refused_targets(make, tmp_path, out, message):
    source = make("a.txt", "some text\n")
    with pytest.raises(CapstextError, match=message):
        predict(source, tmp_path / out)
    assert source.read_text() == "some text\n"


@pytest.mark.parametrize("task", ["classify", "tag"])
def test_a_table_shows_escapes(make, capsys, task):
    predict(make("a.txt", "red \x1b[31m alert\n"), task=task, format="table", label="\x07")
    shown = capsys.readouterr().out
    assert "\\x1b" in shown
    assert shown.replace("\n", "").isprintable()


def test_tags_as_csv(make, tmp_path):
    assert csv_rows(predict(make("a.txt", "Go. Stop\n"), tmp_path / "b.csv", task="tag")) == [
        ["word", "sentence_number", "predicted_tag", "confidence"],
        ["Go", "1", "X", "0.5"],
        [".", "1", "X", "0.5"],
        ["Stop", "2", "X", "0.5"],
    ]


def test_tagged_raw_text_gets_no_invented_tree(make, tmp_path):
    source = make("a.txt", "It rains, a lot. # _ stay!\n\nReally\n")
    out = predict(source, tmp_path / "b.conllu", task="tag")
    words = [line.split("\t") for line in out.read_text().splitlines() if line[:1].isdigit()]
    assert [word[6:8] for word in words] == [["_", "_"]] * 11


FORMS = st.text("ab#_ é\x85\u2028", min_size=1, max_size=4)


@given(st.lists(st.lists(FORMS, min_size=1, max_size=4), min_size=1, max_size=3), st.booleans())
def test_conllu_changes_only_the_tag_column(sentences, use_xpos):
    def treebank(upos, xpos):
        return "".join(
            "# note = x\n1-2\tab\t_\t_\t_\t_\t_\t_\t_\t_\n"
            + "".join(
                f"{number}\t{form}\tl\t{upos}\t{xpos}\t_\t0\troot\t_\tA=b\n"
                for number, form in enumerate(forms, 1)
            )
            + f"{len(forms)}.1\te\t_\tVERB\t_\t_\t_\t_\t_\t_\n\n"
            for forms in sentences
        ).encode()

    hints = ReadOptions(task="tag", tag_column="xpos" if use_xpos else "upos")
    with tempfile.TemporaryDirectory() as folder:
        source = Path(folder, "a.conllu")
        source.write_bytes(treebank("NOUN", "n"))
        out = predict(source, Path(folder, "out"), task="tag", hints=hints)
        assert out.read_bytes() == (treebank("NOUN", "X") if use_xpos else treebank("X", "n"))


def test_csv_starts_with_a_byte_order_mark_on_request(make, tmp_path):
    source = make("a.txt", "café\n")
    plain = predict(source, tmp_path / "b.csv").read_bytes()
    assert predict(source, tmp_path / "c.csv", bom=True).read_bytes() == b"\xef\xbb\xbf" + plain
    with pytest.raises(CapstextError, match="--bom is for CSV"):
        predict(source, tmp_path / "c.jsonl", bom=True)


def test_conllu_refuses_a_tag_with_a_space():
    with pytest.raises(CapstextError, match=r"'proper noun' holds a space.* UPOS"):
        ConlluText([3])([(Input("Ann", [], ["Ann"]), {"tags": ["proper noun"]})])


def test_new_conllu_has_composed_accents():
    text = ConlluText([3])([(Input("cafe\u0301!", [], ["cafe\u0301", "!"]), {"tags": "AB"})])
    _, comment, word, *_ = text.split("\n")
    assert comment == "# text = caf\xe9!"
    assert word.split("\t")[1::8] == ["caf\xe9", r"SpaceAfter=No|SpacesInToken=cafe\u0301"]


def test_no_part_of_the_input_is_replaced(make, tmp_path):
    part = make("parts/a.csv", "text\nso good\n")
    archive = Path(shutil.make_archive(tmp_path / "b", "tar", part.parent))
    for source, out in (part.parent, part), (archive / "a.csv", archive):
        with pytest.raises(CapstextError, match="input file"):
            predict(source, out)
