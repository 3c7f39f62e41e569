"""The votes of a model of rows: a linear model on its fields, their relation and its features."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from .bags import Floats, Integers
from .field_features import FieldFeatures, FieldWords, Scales, SparseShares, sums_by_text

PREFIX = "row_votes."  # of the names of their arrays
FEATURE = "feature"

_ENTRIES_AT_ONCE = 2_000_000  # numbers that are looked up together


class Block(NamedTuple):
    """One kind of feature, taken from some of the texts, with its own table of weights."""

    kind: str  # a property of `FieldFeatures`, or `FEATURE`
    # "all" the fields; one "field"; the first less the second, for their "order"; or all the fields
    # of the rows that have one "value" of a feature column.
    scope: str = "all"
    place: int = 0  # of that field or feature column
    value: int = 0  # its place among the column's values

    @property
    def name(self) -> str:
        return ".".join(map(str, self))

    @classmethod
    def named(cls, name: str) -> Self:
        kind, scope, place, value = name.split(".")
        return cls(kind, scope, int(place), int(value))

    def coefficients(self, rows: int, fields: int, features: Sequence[Floats]) -> Floats:
        """Say how each text's features count, [rows * fields]."""
        counts = np.ones((rows, fields), np.float32)
        if self.scope == "field":
            counts *= np.arange(fields) == self.place
        elif self.scope == "order":
            counts[:, 1] = -1
        elif self.scope == "value":
            counts *= features[self.place][:, self.value, None]
        return counts.ravel()


class VoteTerms(NamedTuple):
    """For two labels of each row, measured from the mean over all labels."""

    words: Floats  # [words, 2]
    features: Floats  # [rows, feature columns, 2]
    biases: Floats  # [rows, 2]


@dataclass(frozen=True)
class RowVotes:
    scales: Scales
    tables: Mapping[Block, Floats]  # each [width, labels]
    bias: Floats  # [labels]

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, NDArray[Any]]) -> Self:
        own = {
            name.removeprefix(PREFIX): array
            for name, array in arrays.items()
            if name.startswith(PREFIX)
        }
        scales = Scales(*(own.pop(name) for name in Scales._fields))
        bias = own.pop("bias")
        tables = {Block.named(name): own[name].astype(np.float32) for name in sorted(own)}
        return cls(scales, tables, bias)

    def arrays(self) -> dict[str, NDArray[Any]]:
        tables = {block.name: table.astype(np.float16) for block, table in self.tables.items()}
        arrays = {**self.scales._asdict(), **tables, "bias": self.bias}
        return {PREFIX + name: np.ascontiguousarray(array) for name, array in arrays.items()}

    def scores(self, words: FieldWords, fields: int, features: Sequence[Floats]) -> Floats:
        """Return [rows, labels]. `features` are the encoded feature columns."""
        found, texts = FieldFeatures(words, self.scales), words.texts
        rows = len(texts) // fields
        scores = np.tile(self.bias, (rows, 1))
        for block, table in self.tables.items():
            if block.kind == FEATURE:
                scores += features[block.place] @ table
                continue
            coefficients = block.coefficients(rows, fields, features)
            shares = found.shares(block.kind)
            if isinstance(shares, SparseShares):
                of_texts = _sparse_products(shares, texts.owners(), coefficients, table)
            else:
                of_texts = found.sums(block.kind) @ table * coefficients[:, None]
            scores += of_texts.reshape(rows, fields, -1).sum(1)
        return scores

    def terms(
        self, words: FieldWords, fields: int, features: Sequence[Floats], labels: Integers
    ) -> VoteTerms:
        """Split the scores of each row's two `labels`, [rows, 2]."""
        found, owners = FieldFeatures(words, self.scales), words.texts.owners()
        of_texts = labels.repeat(fields, 0)  # [texts, 2]
        of_words = np.zeros((len(owners), 2), np.float32)
        of_features = np.zeros((len(labels), len(features), 2), np.float32)
        for block, table in self.tables.items():
            means = table.mean(1, keepdims=True)
            if block.kind == FEATURE:
                scores = features[block.place] @ (table - means)
                of_features[:, block.place] += np.take_along_axis(scores, labels, 1)
                continue
            coefficients = block.coefficients(len(labels), fields, features)[owners, None]
            shares = found.shares(block.kind)
            if isinstance(shares, SparseShares):
                weights = table[shares.columns[:, None], of_texts[owners[shares.words]]]
                entries = (weights - means[shares.columns]) * shares.values[:, None]
                terms = sums_by_text(entries, np.bincount(shares.words, minlength=len(owners)))
            else:
                slopes = (table - means).T[of_texts] * shares.factors[:, None]  # [texts, 2, width]
                terms = np.einsum("wd,wld->wl", shares.vectors, slopes[owners])
                terms *= shares.weights[:, None]
            of_words += terms * coefficients
        return VoteTerms(of_words, of_features, (self.bias - self.bias.mean())[labels])


def _sparse_products(
    shares: SparseShares, owners: Integers, coefficients: Floats, table: Floats
) -> Floats:
    """Return each text's scores, [texts, labels]."""
    texts = owners[shares.words]
    values = shares.values * coefficients[texts]
    (used,) = values.nonzero()
    columns, values = shares.columns[used], values[used, None]
    sizes = np.bincount(texts[used], minlength=len(coefficients))
    step = max(_ENTRIES_AT_ONCE // max(len(used), 1), 1)
    parts = (table[:, first : first + step] for first in range(0, table.shape[1], step))
    return np.hstack([sums_by_text(part[columns] * values, sizes) for part in parts])
