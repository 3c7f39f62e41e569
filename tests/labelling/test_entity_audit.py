"""An audit of entities deals in whole entities, and leaves valid tags."""

import csv
from itertools import pairwise
from pathlib import Path

import pytest
import toy
from commands import run

import capstext
from capstext.formats.labelled import read_corpus
from capstext.text.spans import may_follow, spans_of

CASE = Path(__file__).parent / "half_entity"
DATA = CASE / "data.jsonl"
MIRA = {"row": 56, "text": "Please call Mira Tolland today .", "token": 2}


def apply(folder, rows):
    with (sheet := folder / "edited.csv").open("w", newline="", encoding="utf-8") as file:
        writer = csv.DictWriter(file, list(rows[0]))
        writer.writeheader()
        writer.writerows(rows)
    run("audit", DATA, "--apply", sheet, "--out", out := folder / "mended.jsonl")
    return read_corpus(out)


def test_whole_entities_are_listed_once_with_valid_suggestions(tmp_path):
    settings = toy.set_flags({"vectors": "none", "epochs": 8})
    run("audit", DATA, "--preset", "fast", *settings, "--out", sheet := tmp_path / "sheet.csv")
    doubts, corpus = list(csv.DictReader(sheet.open(encoding="utf-8"))), read_corpus(DATA)
    listed = [(x["row"], x["word"], x["label"], x["suggested"]) for x in doubts]
    assert ("56", "Mira Tolland", "B-LOC I-LOC", "B-PER I-PER") in listed
    seen = set()
    for doubt in doubts:
        example, start = int(doubt["row"]) - 1, int(doubt["token"])
        words = set(range(start, start + len(doubt["word"].split())))
        for span in spans_of(corpus.answers[example]):
            assert len(words.intersection(range(span.start, span.end))) in (
                0,
                span.end - span.start,
            )
        own = {(example, word) for word in words}
        assert seen.isdisjoint(own)
        seen |= own
    mended = apply(tmp_path, [doubt | {"label": doubt["suggested"]} for doubt in doubts])
    pairs = (pair for tags in mended.answers for pair in pairwise(["O", *tags]))
    assert all(may_follow(*pair, "iob2") for pair in pairs)
    assert mended.answers[55][2:4] == ["B-PER", "I-PER"]


def test_half_an_entity_is_refused_by_its_row(tmp_path):
    with pytest.raises(capstext.CapstextError, match=r"line 2 \(row 56 would have B-PER I-LOC"):
        apply(tmp_path, [MIRA | {"word": "Mira", "label": "B-PER"}])
    with pytest.raises(capstext.CapstextError, match="2 words"):
        apply(tmp_path, [MIRA | {"word": "Mira Tolland", "label": "B-PER"}])
    with pytest.raises(capstext.CapstextError, match="row 37 would have B-LOC I-PER"):
        run("audit", DATA, "--apply", CASE / "sheet.csv", "--out", tmp_path / "mended.jsonl")
    assert not (tmp_path / "mended.jsonl").exists()


def test_one_o_takes_an_entity_away(tmp_path):
    mended = apply(tmp_path, [MIRA | {"word": "Mira Tolland", "label": "O"}])
    assert set(mended.answers[55]) == {"O"}
