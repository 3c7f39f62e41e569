from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from scipy import sparse

import capstext
from capstext.errors import CapstextError
from capstext.formats.labelled import read_corpus

TEXTS = ["so good", "so bad"]


@pytest.mark.parametrize("wrap", [list, tuple, iter, np.array, pd.Series])
@pytest.mark.parametrize("labels", [[1, 0], [True, False], ["a", "b"]])
def test_labels_keep_their_python_type(wrap, labels):
    corpus = read_corpus(wrap(TEXTS), wrap(labels))
    assert (corpus.inputs, corpus.answers) == (TEXTS, labels)
    assert type(corpus.answers[0]) is type(labels[0])


@pytest.mark.parametrize("frame", [pd.DataFrame, pa.table, dict])
def test_frames_with_gaps(frame):
    corpus = read_corpus(frame({"Review": [*TEXTS, None, "x y"], "stars": [5, 1, 1, None]}))
    assert (corpus.inputs, corpus.answers) == (TEXTS, [5, 1])
    assert type(corpus.answers[0]) is int


def test_token_lists():
    tokens, tags = [["a", "cat"], ["go"]], [np.array([0, 1]), [2]]
    for corpus in read_corpus(tokens, tags), read_corpus(pd.DataFrame({"w": tokens, "tags": tags})):
        assert (corpus.inputs, corpus.answers) == (tokens, [[0, 1], [2]])


@pytest.mark.parametrize(
    ("texts", "labels", "message"),
    [
        ("ab", ["x", "y"], "list for the texts"),
        (TEXTS, "xy", "list for the labels"),
        (TEXTS, ["x"], "2 texts but 1 labels"),
        (TEXTS, None, "labels are missing"),
        ([], [], "no rows"),
        (TEXTS, [[0, 1], [1, 1]], "zeros and ones"),
        (["a b", "c"], [["X", "Y"], ["X"]], "--task tag"),
        ([["a", "b"]], [["X"]], "item 1: 2 words but 1 tags"),
        ([["a", "b"], "ab"], [["X", "Y"], ["X", "Y"]], "item 2: 1 words but 2 tags"),
    ],
)
def test_mistakes(texts, labels, message):
    with pytest.raises(CapstextError, match=message):
        read_corpus(texts, labels)


class Dataset:
    """What capstext uses of a Hugging Face data set, whose iterator gives records."""

    def __init__(self, columns):
        self.table, self.column_names = pa.table(columns), list(columns)

    def __getitem__(self, name):
        return self.table[name].to_pylist()

    def __iter__(self):
        return iter(self.table.to_pylist())


def records(columns):
    return pa.table(columns).to_pylist()


TABLES = [pd.DataFrame, pl.DataFrame, pl.LazyFrame, pa.table, Dataset, records, dict]
COLUMNS = [
    pd.Series,
    pl.Series,
    pa.array,
    lambda values: pa.chunked_array([values]),
    lambda values: list(pa.array(values)),
    lambda values: list(pl.Series(values)),
    lambda values: [np.array(value)[()] for value in values],
]
WORDS, TAGS = [["the", "dog"], ["they", "see", "."]], [["DET", "NOUN"], ["PRON", "VERB", "PUNCT"]]


@pytest.mark.parametrize("wrap", COLUMNS)
def test_every_call_takes_every_kind_of_column(classifier, tagger, wrap):
    for model, inputs, answers in (classifier, TEXTS, [1, 0]), (tagger, WORDS, TAGS):
        corpus = read_corpus(wrap(inputs), wrap(answers))
        assert (corpus.inputs, corpus.answers) == (inputs, answers)
        assert model.predict(wrap(inputs)) == model.predict(inputs)
        assert model.explain(wrap(inputs))[0].words == model.explain(inputs)[0].words


@pytest.mark.parametrize("wrap", TABLES)
def test_every_call_takes_every_kind_of_table(classifier, tagger, wrap):
    texts, sentences = {"text": TEXTS, "label": ["a", "b"]}, {"tokens": WORDS, "tags": TAGS}
    for model, columns in (classifier, texts), (tagger, sentences):
        inputs, answers = columns.values()
        corpus = read_corpus(wrap(columns))
        assert (corpus.inputs, corpus.answers) == (inputs, answers)
        assert model.predict(wrap(columns)) == model.predict(inputs)
        assert (model.embed(wrap(columns)) == model.embed(inputs)).all()


@pytest.mark.parametrize("odd", [object(), {"a": "b"}, Path("a"), sparse.csr_matrix([[0, 2]])[0:0]])
def test_an_unknown_type_is_never_read_as_it_prints(classifier, tagger, odd):
    for call in (
        lambda: read_corpus(["so good", odd], ["a", "b"]),
        lambda: read_corpus(TEXTS, ["a", odd]),
        lambda: read_corpus([["a", odd]], [["X", "Y"]]),
        lambda: read_corpus({"text": TEXTS, "label": ["a", odd]}),
        lambda: classifier.predict(["so good", odd]),
        lambda: tagger.predict(["so good", odd]),
    ):
        with pytest.raises(CapstextError, match=r"of type|is not a label"):
            call()


def test_sparse_rows_are_refused():
    matrix = sparse.csr_matrix([[0, 1, 1], [1, 0, 1]])
    for given in matrix, list(matrix):
        for texts, labels in (TEXTS, given), (given, ["a", "b"]):
            with pytest.raises(CapstextError, match=r"sparse|zeros and ones|csr_matrix"):
                read_corpus(texts, labels)


def test_a_frame_of_labels_has_a_column_for_each():
    labels = pl.DataFrame({"a": [1, 0], "b": [1, 1]})
    assert read_corpus(TEXTS, labels).answers == [("a", "b"), ("b",)]


def test_numpy_scalars_and_columns_serve_as_pythons_do(classifier_folder):
    model = capstext.load(classifier_folder, threads=np.int64(1))
    given = model.predict(np.array(TEXTS)[:, None], min_confidence=np.float32(0.25))
    assert given == model.predict(TEXTS, min_confidence=0.25)
