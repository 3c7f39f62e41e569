"""Every command and Python example of the README and the guides, on toy data."""

import csv
import json
import re
import shutil
from pathlib import Path

import openpyxl
import pytest
import toy
import toy_rows
from commands import run
from manual import GUIDES, ROOT
from page_runner import PageRunner

import capstext
from capstext.formats.labelled import read_corpus

GUIDE = {page.stem: page for page in GUIDES}


@pytest.fixture(autouse=True)
def _in_a_new_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def tickets():
    """Write the guides' three files of tickets, in which the first label is wrong."""
    texts, labels = toy.texts(120)
    toy.write_csv(Path("tickets.csv"), texts, ["sport", *labels[1:]], ("Message", "Topic"))
    toy.write_csv(Path("test.csv"), *toy.texts(60, seed=1), ("Message", "Topic"))
    inbox = [*toy.texts(200, seed=2)[0], "invoice overdue"]
    toy.write_csv(Path("inbox.csv"), range(201), inbox, ("id", "Message"))
    return labels


@pytest.fixture
def studies(monkeypatch):
    """Copy the real specs, and put toy files in place of the downloads of TREC and Gaelic."""
    shutil.copytree(ROOT / "studies", "studies", ignore=shutil.ignore_patterns("results"))
    questions = "".join(f"{label} {text}\n" for text, label in zip(*toy.texts(30), strict=True))
    sentences = "\n\n".join(
        "\n".join(f"{word} _ _ {tag}" for word, tag in zip(words, tags, strict=True))
        for words, tags in zip(*toy.sentences(30), strict=True)
    )
    Path("trec.lines").write_text(questions)
    Path("gd.txt").write_text(sentences)
    files = {"trec": Path("trec.lines"), "gd": Path("gd.txt")}
    monkeypatch.setattr(
        "capstext.study.catalogue.find_file", lambda file, folder: files[file.name.split("/")[0]]
    )


def test_each_guide_has_its_test():
    assert [name for name in GUIDE if f"test_{name.replace('-', '_')}" not in globals()] == []


def test_readme(tickets, studies):
    printed = PageRunner().follow(ROOT / "README.md")
    assert json.loads(printed["predict"])["label"] in toy.CUES
    assert len(list(Path("results/records").iterdir())) == 6  # three networks of each paper
    assert "89.34" in printed["study"]


def test_classify_tickets():
    with (ROOT / "examples/tickets.csv").open(newline="") as file:
        rows = list(csv.DictReader(file))
    toy_rows.write(Path("tickets.csv"), rows[:260])
    toy_rows.write(Path("test.csv"), rows[260:])
    columns = "id", "subject", "body", "customer_tier"
    toy_rows.write(Path("inbox.csv"), [{key: row[key] for key in columns} for row in rows[260:]])
    printed = PageRunner().follow(GUIDE["classify-tickets"])
    with Path("routed.csv").open(newline="") as file:
        routed = list(csv.DictReader(file))
    for target in "queue", "priority":
        answers = [row[f"predicted_{target}"] for row in routed]
        given = [
            answer == row[target] for answer, row in zip(answers, rows[260:], strict=True) if answer
        ]
        assert "" in answers and len(given) >= 10 and sum(given) > 0.8 * len(given)
    assert "plus [customer_tier]" in printed["explain"]
    assert "<table" in Path("report.html").read_text("utf-8")


def label_rows(most):
    """Return an edit that types the true label into a workbook's first rows."""

    def edit(path):
        book = openpyxl.load_workbook(path)
        header, *rows = book.active.rows
        text, label = ([cell.value for cell in header].index(name) for name in ("text", "label"))
        for row in rows[:most]:
            words = set(row[text].value.split())
            row[label].value = next((name for name in toy.CUES if words & {*toy.CUES[name]}), None)
        book.save(path)

    return edit


def test_improve_labels(tickets):
    edits = {"doubts.xlsx": label_rows(None), "next.xlsx": label_rows(20)}
    printed = PageRunner(edits).follow(GUIDE["improve-labels"])
    assert read_corpus("mended.csv").answers == tickets
    assert "140 texts" in run("inspect", "mended.csv", "next.xlsx")
    assert Path("curve.png").read_bytes().startswith(b"\x89PNG") and "95%" in printed["curve"]
    assert "Against first" in printed["evaluate"]


def name_the_themes(path):
    """Name the food and the sport by their first examples, and overlook the weather."""
    book = openpyxl.load_workbook(path)
    for _, _, examples, label in book.active.iter_rows(min_row=2):
        words = set(examples.value.splitlines()[0].split())
        label.value = next((name for name in ("food", "sport") if words & {*toy.CUES[name]}), None)
    book.save(path)


def test_start_without_labels(encoders):
    answers, truth = toy.topical_texts(240)
    del answers[2::6], truth[2::6]
    toy.write_csv(Path("survey.csv"), range(len(answers)), answers, ("id", "answer"))
    toy.write_csv(Path("test.csv"), *toy.topical_texts(60, seed=1), ("answer", "label"))
    edits = {"labels.xlsx": name_the_themes, "next.xlsx": label_rows(None)}
    printed = PageRunner(edits, encoders["plain"]).follow(GUIDE["start-without-labels"])
    assert any(cue in printed["themes"] for cue in toy.CUES["weather"])
    assert sorted(capstext.load("first").labels) == ["food", "sport"]
    second = capstext.load("second")
    assert second.validation.count >= 50 and second.evaluate("test.csv").accuracy >= 0.9
    assert "Against first" in printed["evaluate"]


def test_ship_a_model(tickets):
    Path("texts.txt").write_text("we saw some rain today\nthe referee was there\n")
    printed = PageRunner().follow(GUIDE["ship-a-model"])
    assert "Against model" in printed["evaluate"]
    answers = [json.loads(line)["label"] for line in printed["python"].splitlines()]
    assert answers == ["weather", "sport"]


def write_spans(name, texts):
    """Write doccano's JSON Lines, with each food marked."""
    foods = re.compile("|".join(toy.CUES["food"]))
    records = [
        {"text": text, "label": [[*found.span(), "PRODUCT"] for found in foods.finditer(text)]}
        for text in texts
    ]
    Path(name).write_text("".join(json.dumps(record) + "\n" for record in records))


def test_find_entities(encoders):
    write_spans("orders.jsonl", toy.texts(120)[0])
    write_spans("test.jsonl", toy.texts(30, seed=1)[0])
    Path("messages.txt").write_text("we saw some cheese today\n")
    printed = PageRunner(encoder=encoders["plain"]).follow(GUIDE["find-entities"])
    assert "Span F1" in printed["evaluate"]
    assert [span["text"] for span in json.loads(Path("found.jsonl").read_text())["spans"]] == [
        "cheese"
    ]
    (task,) = json.loads(Path("drafts.json").read_text())
    assert task["predictions"][0]["result"][0]["from_name"] == "label"


def treebank(sentences, tags):
    return "".join(
        f"# text = {' '.join(words)}\n"
        + "".join(
            f"{n}\t{word}\t{word.upper()}\t{tag}\t{tag[0]}\t_\t0\troot\t_\t_\n"
            for n, (word, tag) in enumerate(zip(words, own, strict=True), 1)
        )
        + "\n"
        for words, own in zip(sentences, tags, strict=True)
    )


def accept_the_first_doubt(path):
    header, first, *_ = csv.reader(path.read_text("utf-8").splitlines())
    first[header.index("label")] = first[header.index("suggested")]
    with path.open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows([header, first])


def test_annotate_a_treebank():
    right = treebank(*toy.sentences(100))
    Path("bank.conllu").write_text(right.replace("\tDET\t", "\tPUNCT\t", 1))
    test = treebank(*toy.sentences(20, seed=1))
    Path("test.conllu").write_text(test)
    Path("partial.conllu").write_text(test.replace("\tDET\t", "\t_\t"))
    story, tags = toy.sentences(40, seed=2)
    Path("story.txt").write_text("\n\n".join(" ".join(x).replace(" ", "\n", 1) for x in story))

    edits = {"doubts.csv": accept_the_first_doubt}
    printed = PageRunner(edits).follow(GUIDE["annotate-a-treebank"])
    assert Path("mended.conllu").read_text() == right and "Against first" in printed["evaluate"]
    assert len(read_corpus("next.conllu")) == 20
    annotated = read_corpus("story.conllu")
    assert (annotated.inputs, annotated.answers) == (story, tags)
    assert read_corpus("draft.conllu").answers == read_corpus("test.conllu").answers


def test_reproduce_papers(studies):
    toy.write_csv(Path("reviews.csv"), *toy.texts(60))
    toy.write_csv(Path("test.csv"), *toy.texts(30, seed=1))
    for name in "word2vec-google-news", "fasttext-gd":
        toy.write_vectors(Path(name))  # a file of that name wins over the download
    PageRunner().follow(GUIDE["reproduce-papers"])
    assert "trec" in Path("results/fentaw-table-3/accuracy.md").read_text("utf-8")
    assert "lstm" in Path("results/zupon-table-4/accuracy.md").read_text("utf-8")
    assert "capsule" in Path("results/heads/differences.md").read_text("utf-8")
