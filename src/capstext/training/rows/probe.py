"""A quick linear model on the words of a sample, which shows how rows are best read."""

from collections.abc import Sequence
from functools import partial

import numpy as np

from capstext.data.corpus import Corpus
from capstext.data.labels import members
from capstext.scoring.row_scorer import ReadRows, field_words
from capstext.text.bags import Floats
from capstext.text.featuriser import Featuriser
from capstext.text.row_votes import Block
from capstext.training.rows.design import Design, designs_of, learn_scales
from capstext.training.rows.ridge import TUNED_ROWS

_MAX_CHARACTERS = 500_000
_LONG_TEXT = 50_000  # characters
_MAX_GRAMS = 100_000
_read = partial(field_words, featuriser=Featuriser("words", masks_identifiers=True), states=None)


def sample_of(corpus: Corpus) -> Corpus:
    """Take distinct texts, by their hashes, so that the order of the rows does not matter."""
    _, rows = np.unique(corpus.hashes(), return_index=True)
    rows = rows[:TUNED_ROWS]
    sizes = np.array([len(corpus.inputs[row]) for row in rows])
    order = (sizes > _LONG_TEXT).argsort(kind="stable")  # or one could fill the sample alone
    rows, characters = rows[order], sizes[order].cumsum()
    count = max(int(characters.searchsorted(_MAX_CHARACTERS)), 1)
    return corpus.select(rows[:count].tolist())


def targets_of(corpus: Corpus) -> Floats:
    """Mark each row's labels, or give the rank of its number: [rows, columns]."""
    if corpus.has_numbers:
        _, places, counts = np.unique(corpus.numbers, return_inverse=True, return_counts=True)
        ranks = (counts.cumsum() - counts / 2)[places] / len(corpus)
        return np.asarray(3 * ranks[:, None], np.float32)
    columns = {label: place for place, label in enumerate(corpus.label_counts())}
    marks = np.zeros((len(corpus), len(columns)), np.float32)
    for row, answer in zip(marks, corpus.row_answers(), strict=True):
        row[[columns[label] for label in members(answer)]] = 1
    return marks


def word_designs(texts: list[str], fields: int, blocks: Sequence[Block]) -> dict[Block, Design]:
    """`texts` has the fields of each row in turn."""
    rows = ReadRows(texts, [])
    return designs_of(
        rows, fields, _read, learn_scales(rows, fields, _read, (), _MAX_GRAMS), blocks
    )
