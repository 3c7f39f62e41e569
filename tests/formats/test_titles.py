"""A title above a table that has no header."""

import pytest
import toy

from capstext.data.read_options import ReadOptions
from capstext.formats.inputs import open_inputs

NONE = ReadOptions()
OF_PAIRS = ReadOptions(text_columns=("1", "2"), reads_rows=True)
TEXTS = toy.texts(12)[0]
PAIRS = list(zip(TEXTS, toy.texts(12, seed=1)[0], strict=True))


def inputs_in(path, hints):
    return open_inputs(path, task="classify", options=NONE, hints=hints, pretokenized=False)


@pytest.mark.parametrize(
    "title", ["To check\n", "To check{0}\n", "To check{0}\n{0}\n", "To check\nMay 2024\n\n"]
)
@pytest.mark.parametrize(("name", "separator"), [("pairs.csv", ","), ("pairs.tsv", "\t")])
def test_a_title_above_pairs_without_a_header_is_no_row(make, title, name, separator, caplog):
    path = make(name, title.format(separator) + "\n".join(map(separator.join, PAIRS)))
    assert [tuple(each.text.fields) for each in inputs_in(path, OF_PAIRS)] == PAIRS
    assert "'To check' is taken for a title" in caplog.text


def test_a_first_text_whose_other_cell_is_blank_is_a_row(make):
    labelled = make("a.csv", f"{TEXTS[0]},\n" + "".join(f"{text},food\n" for text in TEXTS[1:]))
    assert [each.text for each in inputs_in(labelled, None)] == TEXTS
    pairs = [(first, second if n % 4 else "") for n, (first, second) in enumerate(PAIRS)]
    path = make("b.csv", "\n".join(map(",".join, pairs)))
    assert [tuple(each.text.fields) for each in inputs_in(path, OF_PAIRS)] == pairs
