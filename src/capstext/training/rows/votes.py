"""Fit the row votes."""

from collections.abc import Mapping

import numpy as np

from capstext.data.corpus import Corpus
from capstext.data.units import as_texts
from capstext.scoring.encoder_session import WordEncoder
from capstext.scoring.row_scorer import ReadRows, field_words
from capstext.text.bags import Floats
from capstext.text.featuriser import Featuriser
from capstext.text.field_features import SPARSE_KINDS, FieldWords, Scales
from capstext.text.row_reading import RowReading
from capstext.text.row_votes import Block, RowVotes
from capstext.training.rows.design import blocks_for, designs_of, learn_scales
from capstext.training.rows.ridge import solve, tune

_MAX_GRAMS = 150_000
_MAX_WEIGHTS = 4_000_000  # of all the tables of grams, which bounds the saved size


def fit_row_votes(
    corpus: Corpus,
    targets: Floats,
    reading: RowReading,
    featuriser: Featuriser,
    states: WordEncoder | None,
    earlier: RowVotes | None,
) -> RowVotes:
    """Fit `targets`, [rows, labels]. `earlier` votes are kept, and corrected where they err."""

    def read(texts: list[str]) -> FieldWords:
        return field_words(texts, featuriser, states)

    rows = ReadRows.of(list(as_texts(corpus.inputs)), reading)
    vectors = read(["a"]).vectors
    widths: tuple[int, ...] = ()
    if vectors is not None:
        widths = featuriser.pieces.widths if featuriser.pieces else vectors.shape[1:]
    blocks = blocks_for(reading, rows.features, has_vectors=bool(widths))
    labels = targets.shape[1]
    tables_of_grams = sum(block.kind in SPARSE_KINDS for block in blocks)
    most_grams = min(_MAX_GRAMS, _MAX_WEIGHTS // (labels * tables_of_grams))
    scales = learn_scales(rows, reading.fields, read, widths, most_grams)

    kept = RowVotes(scales, {}, np.zeros(labels, np.float32))
    if earlier:
        kept = _extended(earlier, scales, labels)
    every_block = list(dict.fromkeys([*blocks, *kept.tables]))
    designs = designs_of(rows, reading.fields, read, kept.scales, every_block)
    errors = targets - kept.bias
    for block, table in kept.tables.items():
        errors -= designs[block].times(table)

    weights = np.array(corpus.weights or [1.0] * len(corpus))
    weights /= weights.max()  # so that no sum overflows
    row_weights = (weights / weights.mean()).clip(1e-6).astype(np.float32)
    tables, bias = solve(designs, tune(designs, errors), errors, row_weights)
    return RowVotes(kept.scales, _added(kept.tables, tables), kept.bias + bias)


def _extended(earlier: RowVotes, new: Scales, labels: int) -> RowVotes:
    """Make room for new grams and labels. What was known keeps its weight."""
    keys = np.union1d(earlier.scales.keys, new.keys)
    old_places = keys.searchsorted(earlier.scales.keys)
    rarities = np.zeros(len(keys), np.float32)
    rarities[keys.searchsorted(new.keys)] = new.rarities
    rarities[old_places] = earlier.scales.rarities
    old_labels = len(earlier.bias)
    tables = {}
    for block, table in earlier.tables.items():
        if block.kind in SPARSE_KINDS:
            tables[block] = np.zeros((len(keys), labels), np.float32)
            tables[block][old_places, :old_labels] = table
        else:
            tables[block] = np.pad(table, ((0, 0), (0, labels - old_labels)))
    bias = np.pad(earlier.bias, (0, labels - old_labels), constant_values=-1)
    return RowVotes(earlier.scales._replace(keys=keys, rarities=rarities), tables, bias)


def _added(first: Mapping[Block, Floats], second: Mapping[Block, Floats]) -> dict[Block, Floats]:
    both = {block: first[block] + table for block, table in second.items() if block in first}
    return {**first, **second, **both}
