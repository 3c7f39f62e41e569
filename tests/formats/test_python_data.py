import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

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
