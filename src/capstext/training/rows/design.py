"""The features of many rows, as matrices for a linear model."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse

from capstext.scoring.row_scorer import ReadRows
from capstext.scoring.text_vectors import small_blocks
from capstext.text.bags import Floats
from capstext.text.field_features import (
    FieldFeatures,
    FieldWords,
    Scales,
    SparseShares,
    gram_keys,
    sums_by_text,
)
from capstext.text.row_reading import RowReading
from capstext.text.row_votes import FEATURE, Block

Matrix = Any  # a dense array, or one of SciPy's sparse ones, which have no types
WordReader = Callable[[list[str]], FieldWords]

_MIN_ROWS_OF_A_VALUE = 30  # for the words to get weights of their own beside it
_MAX_VALUES = 6
_SCALED_ROWS = 1000  # that give the usual vector and distances
_SMALLEST_DISTANCE = 0.01


@dataclass(frozen=True)
class Design:
    """A block's features are `selector @ features`, which is never written out for many rows."""

    selector: sparse.csr_array  # [rows, texts]
    features: Matrix  # [texts, width], which the blocks of one kind share

    def times(self, weights: Floats) -> Floats:
        return np.asarray(self.selector @ (self.features @ weights))

    def transposed_times(self, of_rows: Floats) -> Floats:
        return np.asarray(self.features.T @ (self.selector.T @ of_rows))

    def gram(self) -> Floats:
        """Return the rows' dot products, [rows, rows], measured from their mean."""
        of_rows = self.selector @ self.features
        if sparse.issparse(of_rows):
            products = (of_rows @ of_rows.T).toarray()
            products -= products.mean(0)
            return np.asarray(products - products.mean(1, keepdims=True), np.float32)
        of_rows -= of_rows.mean(0)
        return np.asarray(of_rows @ of_rows.T, np.float32)


def blocks_for(
    reading: RowReading, features: Sequence[Floats], *, has_vectors: bool
) -> list[Block]:
    """List all that might matter. The fit finds how much each does."""
    of_one = ["grams", "means"] if has_vectors else ["grams"]
    blocks = [Block(kind) for kind in of_one]
    if reading.fields > 1 and not reading.is_symmetric:
        blocks += [
            Block(kind, "field", field) for kind in of_one for field in range(reading.fields)
        ]
    if reading.fields == 2:
        directed = ["unmatched_words", "distances"]
        undirected = []
        if has_vectors:
            directed.append("unmatched_vectors")
            undirected = ["gaps", "products"]
        blocks += [Block(kind) for kind in (*directed, *undirected)]
        if not reading.is_symmetric:
            blocks += [Block(kind, "order") for kind in directed]
    blocks += [Block(FEATURE, place=place) for place in range(len(features))]
    # The same words may mean another answer in another category.
    counts = Counter(
        {
            (place, value): int(features[place][:, value].sum())
            for place, column in enumerate(reading.features)
            for value in range(len(column.values))
        }
    )
    for (place, value), count in counts.most_common(_MAX_VALUES):
        if _MIN_ROWS_OF_A_VALUE <= count < len(features[place]):
            blocks += [Block(kind, "value", place, value) for kind in of_one]
    return blocks


def learn_scales(
    rows: ReadRows, fields: int, read: WordReader, widths: Sequence[int], most_grams: int
) -> Scales:
    """Find the grams that are in two rows or more, and what is usual of the vectors."""
    count = len(rows.fields) // fields
    in_rows = []
    for texts in _in_parts(rows.fields, fields):
        words = read(texts)
        of_words, keys, _ = gram_keys(words)
        owners = words.texts.owners()[of_words].astype(np.int64) // fields
        in_rows.append(np.unique(owners << 32 | keys).astype(np.uint32))
    keys, counts = np.unique(np.concatenate(in_rows), return_counts=True)
    commonest = np.sort((-counts).argsort(kind="stable")[:most_grams])
    kept = commonest[(counts[commonest] > 1) & (keys[commonest] > 0)]
    rarities = np.log((1 + count) / (1 + np.append(0, counts[kept]))) + 1
    scales = Scales(
        keys=np.append(0, keys[kept]).astype(np.uint32),
        rarities=rarities.astype(np.float32),
        centre=np.zeros(sum(widths), np.float32),
        widths=np.array(widths, np.int64),
        distances=np.ones(1, np.float32),
    )

    spaced = range(0, count, 1 + count // _SCALED_ROWS)
    sample = [rows.fields[row * fields + field] for row in spaced for field in range(fields)]
    if widths:
        means = [_mean_vectors(read(texts)) for texts in _in_parts(sample, fields)]
        scales = scales._replace(centre=np.concatenate(means).mean(0))
    if fields == 2:
        totals = [
            FieldFeatures(read(texts), scales).distance_shares.sum(0)
            for texts in _in_parts(sample, fields)
        ]
        usual = np.sum(totals, 0) / len(spaced)
        scales = scales._replace(distances=usual.clip(_SMALLEST_DISTANCE))
    return scales


def designs_of(
    rows: ReadRows, fields: int, read: WordReader, scales: Scales, blocks: Iterable[Block]
) -> dict[Block, Design]:
    count = len(rows.fields) // fields
    parts: dict[str, list[Matrix]] = {block.kind: [] for block in blocks if block.kind != FEATURE}
    for texts in _in_parts(rows.fields, fields):
        found = FieldFeatures(read(texts), scales)
        for kind, matrices in parts.items():
            matrices.append(_matrix_of(found, kind, len(scales.keys)))
    of_kinds = {kind: _stacked(parts.pop(kind)) for kind in list(parts)}

    designs = {}
    for block in blocks:
        if block.kind == FEATURE:
            each_row = sparse.eye_array(count, dtype=np.float32, format="csr")
            designs[block] = Design(each_row, rows.features[block.place])
            continue
        coefficients = block.coefficients(count, fields, rows.features)
        (used,) = coefficients.nonzero()
        entries = coefficients[used], (used // fields, used)
        selector = sparse.csr_array(entries, shape=(count, count * fields))
        designs[block] = Design(selector, of_kinds[block.kind])
    return designs


def _in_parts(texts: list[str], fields: int) -> Iterator[list[str]]:
    """Group whole rows, so that a vector for each of their words takes little memory."""
    rows = (texts[first : first + fields] for first in range(0, len(texts), fields))
    for part in small_blocks(rows, lambda row: row):
        yield [text for row in part for text in row]


def _mean_vectors(words: FieldWords) -> Floats:
    assert words.vectors is not None
    sizes = words.texts.sizes
    return np.asarray(
        sums_by_text(words.vectors, sizes)[sizes > 0] / sizes[sizes > 0, None], np.float32
    )


def _matrix_of(found: FieldFeatures, kind: str, grams: int) -> Matrix:
    shares, texts = found.shares(kind), found.words.texts
    if not isinstance(shares, SparseShares):
        return found.sums(kind)
    places = texts.owners()[shares.words].astype(np.int32), shares.columns.astype(np.int32)
    matrix = sparse.csr_array((shares.values, places), shape=(len(texts), grams))
    matrix.eliminate_zeros()
    return matrix


def _stacked(parts: list[Matrix]) -> Matrix:
    if sparse.issparse(parts[0]):
        return sparse.vstack(parts, format="csr")
    return np.concatenate(parts)
