"""A layout holds all that detection guessed, so a second opening of the file needs nothing else."""

import json
from contextlib import ExitStack
from pathlib import Path

import pandas as pd
import pytest
from typer.testing import CliRunner

from capstext.cli.app import app
from capstext.data.read_options import ReadOptions
from capstext.formats.detection import detect
from capstext.formats.guidance import Guidance
from capstext.formats.inputs import open_inputs
from capstext.formats.labelled import read_corpus, read_examples
from capstext.formats.sources.source import open_source

HERE = Path(__file__).parent
READABLE = [
    HERE / folder / name
    for folder in ("exports", "reading")
    for name, expected in json.loads((HERE / folder / "expected.json").read_bytes()).items()
    if "count" in expected
]
LABELLED = Guidance(hints=ReadOptions())


def layout_of(path, guidance=LABELLED):
    with ExitStack() as files:
        return detect(open_source(path, guidance, files))


def examples_by(layout, path):
    with ExitStack() as files:
        return read_examples(open_source(path, LABELLED, files), layout)


@pytest.mark.parametrize("path", READABLE, ids=lambda path: path.name)
def test_a_file_reads_the_same_from_its_layout_alone(path):
    again, first = examples_by(layout_of(path), path), read_corpus(path)
    assert again == first
    assert (again.source_rows, again.files) == (first.source_rows, first.files)


def test_reading_follows_the_layout_where_detection_would_not(make):
    rows = "Survey\nlabel;text\nyes;très bon café\nno;pas bon du tout\n"
    layout = layout_of(make("a.csv", rows, "utf-16"))
    assert layout.describe() == {
        "format": "csv",
        "encoding": "utf-16",
        "separator": ";",
        "header_row": 2,
        "row_per": "text",
    }
    other = make("b.csv", "text,label\nso good,a\nx;one, two\ny;three, four\n", "utf-16")
    corpus = examples_by(layout, other)
    assert (corpus.inputs, corpus.answers) == (["one, two", "three, four"], ["x", "y"])


@pytest.mark.parametrize("name", ["a.csv", "a.xlsx"])
def test_training_and_prediction_find_the_same_layout(tmp_path, name):
    frame = pd.DataFrame({"id": [1, 2], "review": ["so very good", "so bad"], "label": ["a", "b"]})
    path = tmp_path / name
    (frame.to_csv if name == "a.csv" else frame.to_excel)(path, index=False)
    trained = layout_of(path)
    predicted = layout_of(path, Guidance(hints=read_corpus(path).read_options, needs_labels=False))
    assert predicted.file == trained.file
    assert predicted.columns.texts == trained.columns.texts == [1]


def test_inspect_shows_each_files_layout(make):
    first = make("a.csv", "Survey\ntext;label\nso good;a|b\nso bad;a\nnot bad;b\n")
    second = make("b.jsonl", '{"text": "very good", "label": "a"}\n' * 2)
    arguments = ["inspect", str(first), str(second)]
    layouts = json.loads(CliRunner().invoke(app, [*arguments, "--json"]).stdout)["layouts"]
    facts = {"separator": ";", "header_row": 2, "row_per": "text", "label_separator": "|"}
    assert layouts[str(first)] == {"format": "csv", **facts}
    assert layouts[str(second)]["format"] == "json"
    assert "separator ';', header row 2" in CliRunner().invoke(app, arguments).stdout


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.csv", "text,label\nso good,a\nso bad,b"),
        ("a.json", '[{"text": "so good", "label": "a"},\n{"text": "so bad", "label": "b"}]'),
        ("a.jsonl", '{"text": "so good", "label": "a"}\n{"text": "so bad", "label": "b"}'),
    ],
)
def test_data_copied_with_its_markdown_fence_is_predicted_as_it_is_learned(make, name, content):
    path = make(name, f"```\n{content}\n```\n")
    inputs = open_inputs(
        path, task="classify", options=ReadOptions(), hints=None, pretokenized=False
    )
    assert [record.text for record in inputs] == read_corpus(path).inputs == ["so good", "so bad"]
