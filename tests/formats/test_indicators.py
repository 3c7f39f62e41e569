import pandas as pd
import pytest

from capstext.data.read_options import ReadOptions
from capstext.errors import CapstextError
from capstext.formats.labelled import read_corpus

TEXTS = ["what a lovely day", "how dare you say it", "a gift, for me?", "the bus is at nine"]
NAMES = ["joy", "anger", "surprise"]
TICKS = [[1, 0, 0], [0, 1, 0], [1, 0, 1], [0, 0, 0]]
LABELS = [("joy",), ("anger",), ("joy", "surprise"), ()]


@pytest.fixture
def frame():
    return pd.DataFrame(TICKS, columns=NAMES).assign(id=[11, 12, 13, 14], comment_text=TEXTS)


def saved(frame, folder):
    frame.to_csv(folder / "data.csv", index=False)
    return folder / "data.csv"


@pytest.mark.parametrize(
    "marks", [(0, 1), (0.0, 1.0), (False, True), ("No", "Yes"), ("", "x"), ("FALSE", "TRUE")]
)
def test_each_column_of_ticks_is_a_label(frame, tmp_path, marks):
    frame[NAMES] = frame[NAMES].map(marks.__getitem__)
    for source in frame, saved(frame, tmp_path):
        corpus = read_corpus(source)
        assert (corpus.inputs, corpus.answers) == (TEXTS, LABELS)


def test_a_later_file_is_read_by_the_training_file_s_columns(frame, tmp_path):
    layout = read_corpus(frame).read_options
    later = frame.assign(checked=1, source="web")[["source", "checked", *frame.columns[::-1]]]
    assert read_corpus(saved(later, tmp_path), hints=layout).answers == LABELS


def test_a_later_file_may_list_the_labels_instead(frame):
    later = pd.DataFrame({"text": TEXTS[:3], "labels": ["joy", "anger", "joy,surprise"]})
    assert read_corpus(later, hints=read_corpus(frame).read_options).answers == LABELS[:3]


@pytest.mark.parametrize("named", ["joy,surprise", "Joy, Surprise", "1,3"])
def test_an_option_names_the_columns(frame, named):
    corpus = read_corpus(frame, options=ReadOptions(label_column=named, text_columns=("5",)))
    assert corpus.answers == [("joy",), (), ("joy", "surprise"), ()]


def test_one_tick_in_each_row_is_one_label():
    frame = pd.DataFrame({"text": TEXTS, "spam": [1, 0, 0, 1], "ham": [0, 1, 1, 0]})
    assert read_corpus(frame).answers == ["spam", "ham", "ham", "spam"]


def test_ticks_beside_a_column_of_labels_are_other_facts(frame):
    labels = ["up", "down", "up", "down"]
    assert read_corpus(frame.assign(label=labels)).answers == labels
    with pytest.raises(CapstextError, match="--label-column"):
        read_corpus(frame.assign(mood=labels))


def test_two_unrelated_columns_need_the_option(frame):
    with pytest.raises(CapstextError, match="--label-column"):
        read_corpus(frame.drop(columns="anger"))


def test_a_cell_that_is_no_tick_is_named(frame, tmp_path):
    frame.loc[1, "anger"] = -1
    with pytest.raises(CapstextError, match="line 3: column 'anger' holds '-1'"):
        read_corpus(saved(frame, tmp_path))
