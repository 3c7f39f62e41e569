"""`annotate_frame`: a caller's own kind of table comes back, with its rows in their places."""

import csv

import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import toy
from commands import run

import capstext

TEXTS, LABELS = toy.texts(12, seed=3)
COLUMNS = {"id": list(range(12)), "text": TEXTS}


@pytest.mark.parametrize(
    "index", [range(100, 112), [*"aabbccddeeff"], pd.MultiIndex.from_product([[1, 2], range(6)])]
)
def test_a_sliced_frame_keeps_its_index_and_types_and_is_not_changed(classifier, index):
    whole = pd.DataFrame(COLUMNS, index=index).astype({"id": "int8"})
    frame = whole.iloc[[9, 2, 3, 7]]
    result = classifier.annotate_frame(frame)
    pd.testing.assert_frame_equal(result[["id", "text"]], frame)
    assert (
        list(result.predicted_label) == classifier.predict(frame) == [LABELS[n] for n in frame.id]
    )
    assert result.confidence.between(0.3, 1).all()
    assert list(frame.columns) == ["id", "text"]


@pytest.mark.parametrize(
    ("make", "as_columns"),
    [
        (pl.DataFrame, lambda frame: frame.to_dict(as_series=False)),
        (pl.LazyFrame, lambda frame: frame.collect().to_dict(as_series=False)),
        (pa.table, lambda table: table.to_pydict()),
        (dict, dict),
        (lambda c: pa.table(c).to_pylist(), lambda rows: pa.Table.from_pylist(rows).to_pydict()),
    ],
)
def test_each_kind_of_table_comes_back_as_itself(classifier, make, as_columns):
    given = make(COLUMNS)
    result = classifier.annotate_frame(given)
    assert type(result) is type(given)
    columns = as_columns(result)
    assert list(columns) == ["id", "text", "predicted_label", "confidence"]
    assert columns["id"] == COLUMNS["id"]
    assert columns["predicted_label"] == classifier.predict(TEXTS)


def test_a_column_becomes_a_frame_and_a_list_is_refused(classifier):
    result = classifier.annotate_frame(pd.Series(TEXTS, index=range(5, 17)))
    assert result.predicted_label.to_dict() == dict(enumerate(classifier.predict(TEXTS), 5))
    with pytest.raises(capstext.CapstextError, match="call annotate"):
        classifier.annotate_frame(TEXTS)


@pytest.mark.parametrize("kind", ["classifier", "multi_label", "tagger"])
def test_the_columns_are_those_of_the_commands_csv(kind, request, tmp_path):
    folder = request.getfixturevalue(f"{kind}_folder")
    frame = pd.DataFrame(COLUMNS | {"confidence": ["high"] * 12})  # a name that is taken
    frame.to_csv(tmp_path / "in.csv", index=False)
    options = {} if kind == "tagger" else {"top_k": 2, "max_novelty": 1}
    flags = [f"--{name.replace('_', '-')}={value}" for name, value in options.items()]
    written = run("predict", folder, tmp_path / "in.csv", "--format", "csv", *flags)
    result = capstext.load(folder).annotate_frame(frame, **options)
    rows = [list(csv.reader(text.splitlines())) for text in (result.to_csv(index=False), written)]
    assert rows[0] == rows[1]


def test_blank_texts_and_withheld_answers_keep_their_rows(classifier):
    frame = pd.DataFrame({"text": ["we saw soup", None, "", "the referee was there", None]})
    labels = classifier.annotate_frame(frame, min_confidence=0.6).predicted_label
    assert labels.fillna("-").tolist() == ["food", "-", "-", "sport", "-"]
    empty = classifier.annotate_frame(frame.iloc[:0])
    assert list(empty.columns) == ["text", "predicted_label", "confidence"] and empty.empty


def test_a_row_for_each_word_gets_that_words_tag(tagger):
    words = ["the", "dog", ".", None, "they", "see", "."]
    ids = [1, 1, 1, None, 2, 2, 2]
    frame = pd.DataFrame({"sentence_id": ids, "word": words}, index=range(70, 0, -10))
    tags = tagger.annotate_frame(frame).predicted_tag.fillna("-")
    assert tags.tolist() == ["DET", "NOUN", "PUNCT", "-", "PRON", "VERB", "PUNCT"]
    assert tags.index.equals(frame.index)
