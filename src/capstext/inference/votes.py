"""Direct votes for the classes, cast by a text's words, word pairs and character n-grams."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from capstext.inference.word_cache import Tables
from capstext.text.bags import Bags, Floats
from capstext.text.features import FeatureIndex, pair_keys


@dataclass(frozen=True)
class NgramVotes:
    """A linear model over TF-IDF features, arranged so that a word's share can be cached.

    A table row holds a feature's vote for each class, and last its squared TF-IDF weight. A text's
    scores are `bias` plus its rows' votes, divided by the root of their last column.
    """

    ngrams: FeatureIndex
    ngram_table: Floats  # [n-grams, classes + 1]
    pairs: NDArray[np.int64]  # [pairs], sorted keys; the first is 0, for any other pair
    pair_table: Floats  # [pairs, classes + 1]
    bias: Floats  # [classes]

    @classmethod
    def from_arrays(cls, ngrams: FeatureIndex, arrays: dict[str, NDArray[Any]]) -> "NgramVotes":
        return cls(
            ngrams,
            arrays["votes.ngram_table"].astype(np.float32),
            arrays["votes.pairs"],
            arrays["votes.pair_table"].astype(np.float32),
            arrays["votes.bias"],
        )

    def describe(self, words: Sequence[str]) -> Tables:
        bags = self.ngrams.bags(words)
        return {"votes": bags.sum(self.ngram_table), "form": bags.ids[bags.starts]}

    def scores(self, texts: Bags, tables: Tables) -> Floats:
        """[texts, classes], for texts of at least one word."""
        keys = pair_keys(tables["form"].take(texts.ids), texts.starts)
        rows = self.pairs.searchsorted(keys)
        rows *= self.pairs.take(rows, mode="clip") == keys
        sums = texts.sum(tables["votes"]) + Bags(rows, texts.sizes, texts.starts).sum(
            self.pair_table
        )
        scores: Floats = sums[:, :-1] / np.sqrt(np.maximum(sums[:, -1:], 1e-6)) + self.bias
        return scores
