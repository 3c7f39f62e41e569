"""Auditing a treebank's arcs, and mending them."""

import csv

import numpy as np
import pytest
import toy
import toy_trees
from commands import run
from hypothesis import given
from hypothesis import strategies as st
from toy_trees import changed, is_tree, sentences

import capstext
from capstext.labelling.auditing import arcs
from capstext.text.trees import Tree

SOUND = toy_trees.treebank(150)
UPOS, HEAD, DEPREL = 3, 6, 7
SETTINGS = toy_trees.SETTINGS | {"vectors": "none", "parser_epochs": 20, "epochs": 4}


def spoil(number, cells):
    if (number, cells[DEPREL]) == (5, "punct"):
        cells[HEAD] = "1"
    if (number, cells[DEPREL]) == (9, "obj"):
        cells[DEPREL] = "case"
    if (number, cells[DEPREL]) == (12, "punct"):
        cells[UPOS] = "DET"


def write_sheet(path, rows):
    with path.open("w", newline="") as file:
        writer = csv.DictWriter(file, rows[0])
        writer.writeheader()
        writer.writerows(rows)
    return path


def test_an_audit_finds_wrong_arcs_and_tags_and_its_sheet_mends_them(make, tmp_path):
    data, sheet = make("bank.conllu", changed(SOUND, spoil)), tmp_path / "doubts.csv"
    run(
        "audit",
        data,
        "--tag-column",
        "all",
        "--out",
        sheet,
        "--preset",
        "fast",
        *toy.set_flags(SETTINGS),
    )
    rows = list(csv.DictReader(sheet.read_text().splitlines()))
    assert sorted(row["kind"] for row in rows) == ["arc", "arc", "tag"]
    write_sheet(sheet, [row | {"label": row["suggested"]} for row in rows])
    run(
        "audit",
        data,
        "--tag-column",
        "all",
        "--apply",
        sheet,
        "--out",
        out := tmp_path / "b.conllu",
    )
    assert out.read_text() == SOUND


def test_head_asks_for_the_arcs_alone(make):
    def blank(number, cells):
        if number < 3:
            cells[HEAD : DEPREL + 1] = "__"

    text = changed(toy_trees.treebank(12), blank)
    brief = {"parser_epochs": 1, "parser_size": 8}
    found = capstext.audit(make("a.conllu", text), tag_column="head", set=brief)
    assert (found.checked, found.checked_arcs) == (0, sum(map(len, sentences(text)[3:])))
    without_trees = make("b.conllu", changed(text, lambda _, cells: blank(0, cells)))
    with pytest.raises(capstext.CapstextError, match="no trees"):
        capstext.audit(without_trees, tag_column="head")


TWO_WORDS = "1\tCats\t_\tNOUN\t_\t_\t{}\t_\t_\r\n2\tsleep\t_\tVERB\t_\t_\t{}\t_\t_\r\n\r\n"


def apply(make, tmp_path, *labels):
    data = make("a.conllu", TWO_WORDS.format("2\tnsubj", "0\troot"))
    rows = [
        {"row": token + 1, "text": "Cats sleep", "token": token, "kind": "arc", "label": label}
        for token, label in enumerate(labels)
    ]
    sheet, out = write_sheet(tmp_path / "sheet.csv", rows), tmp_path / "b.conllu"
    run("audit", data, "--tag-column", "head", "--apply", sheet, "--out", out)
    return out.read_bytes().decode()


@pytest.mark.parametrize(
    ("labels", "cells"),
    [
        (["0 root", "1:acl:relcl"], ["0\troot", "1\tacl:relcl"]),
        (["", "0 root"], ["_\t_", "0\troot"]),
    ],
)
def test_arcs_are_moved_or_taken_away(make, tmp_path, labels, cells):
    assert apply(make, tmp_path, *labels) == TWO_WORDS.format(*cells)


@pytest.mark.parametrize(
    ("labels", "cause"),
    [
        (["2 nsubj", "1 acl"], "a cycle"),
        (["0 root"], "2 roots"),
        (["3 nsubj"], "no arc"),
        (["obj"], "no arc"),
        (["2 nsubj"], "changes no label"),
    ],
)
def test_corrections_must_leave_a_tree(make, tmp_path, labels, cause):
    with pytest.raises(capstext.CapstextError, match=cause):
        apply(make, tmp_path, *labels)
    assert not (tmp_path / "b.conllu").exists()


@given(st.randoms(use_true_random=False), st.integers(2, 7))
def test_all_the_suggestions_together_leave_a_tree(draw, size):
    def tree():
        order, heads = draw.sample(range(1, size + 1), size), [0] * size
        for place, word in enumerate(order[1:], 1):
            heads[word - 1] = draw.choice(order[:place])
        return Tree(heads, ["dep"] * size)

    old, new, doubted = tree(), tree(), draw.sample(range(size), draw.randrange(size))
    moved = {*doubted, *arcs._also_to_move(old, arcs.Verdict(new, np.zeros(size)), doubted)}
    assert is_tree([(new if n in moved else old).heads[n] for n in range(size)])
