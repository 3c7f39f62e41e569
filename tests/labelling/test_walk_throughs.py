"""Every command of docs/walk-throughs.md, with small networks, and a person's edits played."""

import csv
import json
import re
import shlex
import subprocess
from pathlib import Path

import httpx
import openpyxl
import pytest
import toy
from commands import run
from processes import running

from capstext.formats.labelled import read_corpus

PAGE = Path(__file__).parents[2] / "docs" / "walk-throughs.md"
TICKETS, TREEBANK = (
    [
        shlex.split(line)
        for block in re.findall(r"```sh\n(.*?)```", part, re.S)
        for line in block.splitlines()
    ]
    for part in PAGE.read_text("utf-8").split("\n## ")[1:]
)
SMALL = toy.set_flags(toy.QUICK | {"vectors": "none", "epochs": 3})


def follow(commands, edits):
    """Run the commands, and after one that writes a file named in `edits`, edit that file."""
    printed = {}
    for _, name, *arguments in commands:
        trains = name in ("train", "audit", "curve") and "--apply" not in arguments
        printed[name] = run(name, *arguments, *SMALL * trains)
        edits.get(arguments[-1], str)(Path(arguments[-1]))
    return printed


def label_rows(most):
    def edit(path):
        book = openpyxl.load_workbook(path)
        header, *rows = book.active.rows
        text, label = ([cell.value for cell in header].index(name) for name in ("text", "label"))
        for row in rows[:most]:
            row[label].value = next(
                x for x in toy.CUES if set(toy.CUES[x]) & set(row[text].value.split())
            )
        book.save(path)

    return edit


@pytest.fixture(autouse=True)
def _in_a_new_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_from_tickets_to_a_served_model():
    texts, labels = toy.texts(120)
    toy.write_csv(Path("tickets.csv"), texts, ["sport", *labels[1:]], ("Message", "Topic"))
    toy.write_csv(Path("test.csv"), *toy.texts(60, seed=1), ("Message", "Topic"))
    inbox = [*toy.texts(200, seed=2)[0], "invoice overdue"]
    toy.write_csv(Path("inbox.csv"), range(201), inbox, ("id", "Message"))
    *commands, serve, (_, address, _, body) = TICKETS
    printed = follow(commands, {"doubts.xlsx": label_rows(None), "next.xlsx": label_rows(20)})
    assert read_corpus("mended.csv").answers == labels
    assert sum(json.loads(Path("third/model.json").read_text())["label_counts"]) == 140
    assert Path("curve.png").read_bytes().startswith(b"\x89PNG") and "95%" in printed["curve"]
    assert "Against first" in printed["evaluate"]
    routed = [
        row["predicted_label"]
        for row in csv.DictReader(Path("routed.csv").read_text().splitlines())
    ]
    assert not routed[-1] and sum(map(bool, routed)) > 150
    with running(*serve[:-1], 0, stderr=subprocess.PIPE, text=True) as process:
        own = re.search(r"127\.0\.0\.1:\d+", process.stderr.readline())[0]
        url = "http://" + address.replace(f"localhost:{serve[-1]}", own)
        reply = httpx.post(url, json=json.loads(body), timeout=60, trust_env=False)
    assert reply.json()["predictions"][0].keys() == {"label", "confidence", "novelty"}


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


def test_from_a_treebank_to_annotated_text():
    right = treebank(*toy.sentences(100))
    Path("bank.conllu").write_text(right.replace("\tDET\t", "\tPUNCT\t", 1))
    Path("test.conllu").write_text(treebank(*toy.sentences(20, seed=1)))
    story, tags = toy.sentences(40, seed=2)
    Path("story.txt").write_text("\n\n".join(" ".join(x).replace(" ", "\n", 1) for x in story))

    def accept_the_first(path):
        header, first, *_ = csv.reader(path.read_text("utf-8").splitlines())
        first[header.index("label")] = first[header.index("suggested")]
        with path.open("w", newline="", encoding="utf-8") as file:
            csv.writer(file).writerows([header, first])

    printed = follow(TREEBANK, {"doubts.csv": accept_the_first})
    assert Path("mended.conllu").read_text() == right and "Against first" in printed["evaluate"]
    assert len(read_corpus("next.conllu")) == 20
    assert (read_corpus("story.conllu").inputs, read_corpus("story.conllu").answers) == (
        story,
        tags,
    )
