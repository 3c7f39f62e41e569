"""Row weights, from a column or from a Python sequence."""

import pytest

from capstext.data.read_options import ReadOptions
from capstext.errors import CapstextError
from capstext.formats.labelled import read_corpus


def read(tmp_path, content, column="w"):
    (tmp_path / "data.csv").write_text(content)
    return read_corpus(tmp_path / "data.csv", options=ReadOptions(weight_column=column))


def test_weights_stay_in_step_with_dropped_and_selected_rows(tmp_path):
    corpus = read(tmp_path, "text;w;y\nso good;0,5;a\nno label;9;\n\nso bad;;b\nso so;0;a\n")
    assert (corpus.answers, corpus.weights) == (["a", "b", "a"], [0.5, 1, 0])
    assert corpus.select([2, 0]).shuffled(str.split).weights == [0, 0.5]


def test_a_sentence_takes_the_weight_of_its_first_row(tmp_path):
    corpus = read(tmp_path, "word,tag,w\nI,X,2\ngo,Y,3\n\nno,_,7\n\nwe,X,4\nsit,Y,\n")
    assert (corpus.inputs, corpus.weights) == ([["I", "go"], ["we", "sit"]], [2, 4])


def test_a_weight_of_zero_or_one_is_not_an_indicator(tmp_path):
    corpus = read(tmp_path, "text,a,b,c,w\nso good,1,0,0,1\nso bad,0,1,1,0\n")
    assert (corpus.answers, corpus.weights) == ([("a",), ("b", "c")], [1, 0])


@pytest.mark.parametrize("bad", ["-1", "inf", "nan", "heavy"])
def test_a_bad_weight_names_its_line(tmp_path, bad):
    with pytest.raises(CapstextError, match=r"line 3: .* is not a weight"):
        read(tmp_path, f"text,label,w\nso good,a,1\nso bad,b,{bad}\n")


def test_python_weights_follow_the_given_examples():
    assert read_corpus(["a b", "", "c d"], ["x", "y", "y"], weights=[1, 2, 3]).weights == [1, 3]
    tagged = read_corpus([["a"], ["b"], ["c"]], [["X"], ["_"], ["Y"]], weights=(1, 2, 3))
    assert tagged.weights == [1, 3]
    for weights, message in [([1], "but 1 weights"), ([0, 0], "weight 0"), ([1, -1], "item 2")]:
        with pytest.raises(CapstextError, match=message):
            read_corpus(["a b", "c d"], ["x", "y"], weights=weights)
