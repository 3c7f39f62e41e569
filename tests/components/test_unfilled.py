"""Treebanks in which some columns are annotated for only some sentences."""

import logging

import pytest
import toy
import toy_treebank

import capstext
from capstext.data.read_options import ReadOptions
from capstext.data.unfilled import as_learned
from capstext.formats.labelled import read_corpus

PLACES = {"upos": 3, "xpos": 4, "feats": 5}
WHOLE = toy_treebank.treebank(200)


def written(path, columns, first):
    """Write the treebank with these columns blank from the `first` sentence on."""
    sentences = WHOLE.split("\n\n")
    rows = [line.split("\t") for line in "\n\n".join(sentences[first:]).split("\n")]
    blank = {PLACES[column] for column in columns}
    rest = ("\t".join("_" if n in blank else x for n, x in enumerate(row)) for row in rows)
    path.write_text("\n\n".join([*sentences[:first], "\n".join(rest)]))
    return path


@pytest.mark.parametrize("columns", [["upos"], ["xpos", "feats"]])
def test_an_unfilled_cell_is_neither_learned_nor_scored(columns, treebank, tmp_path, caplog):
    data = written(tmp_path / "a.conllu", columns, 50)
    with caplog.at_level(logging.INFO):
        model = capstext.train(data, tag_column="all", set=toy.QUICK | {"refit": False})
    assert f"Left out {columns[0]} for" in caplog.text
    assert not [label for label in model.labels if "_" in label.split(" ")[:2]]
    assert min(model.evaluate(treebank).per_column.values()) > 0.95
    assert model.validation.accuracy > 0.9


def test_data_is_scored_on_the_columns_that_it_fills(model, tmp_path):
    result = model.evaluate(written(tmp_path / "a.conllu", ["xpos", "feats"], 0))
    assert list(result.per_column) == ["upos", "lemma"]
    assert result.accuracy == pytest.approx(result.per_column["upos"], abs=0.01)
    assert result.accuracy > 0.95


def test_a_blank_that_is_usual_for_its_word_is_a_value(treebank, tmp_path):
    featureless = "1\tel\tel\tDET\tD\t_\t0\troot\t_\t_\n\n"
    (path := tmp_path / "a.conllu").write_text(treebank.read_text() + 30 * featureless)
    options = ReadOptions().with_tag_columns(list(PLACES))
    assert not as_learned(read_corpus(path, options=options)).unfilled


def test_an_audit_doubts_no_guess(tmp_path):
    data = written(tmp_path / "a.conllu", ["xpos", "feats"], 50)
    found = capstext.audit(data, tag_column="all", set=toy.QUICK | {"epochs": 2})
    words = (line.split("\t") for line in "\n\n".join(WHOLE.split("\n\n")[:50]).split("\n"))
    assert found.checked == sum(cells[0].isdigit() for cells in words)
