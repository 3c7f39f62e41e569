"""Direct votes for the classes, cast by a text's words, word pairs and character n-grams."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from capstext import native
from capstext.runtime.lazy import lazy
from capstext.scoring.word_cache import Tables
from capstext.storage.arrays import Arrays
from capstext.text.bags import Bags, Floats, Integers
from capstext.text.feature_names import pair_keys
from capstext.text.features import FeatureIndex
from capstext.text.sums import sum_rows

_FEW_COLUMNS = 16  # which take less time to add up than the distinct rows take to find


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
    def from_arrays(cls, ngrams: FeatureIndex, arrays: Arrays) -> "NgramVotes":
        return cls(
            ngrams=ngrams,
            ngram_table=arrays["votes.ngram_table"].astype(np.float32),
            pairs=arrays["votes.pairs"],
            pair_table=arrays["votes.pair_table"].astype(np.float32),
            bias=arrays["votes.bias"],
        )

    def describe(self, words: Sequence[str]) -> Tables:
        """Return each word's summed votes, and the number by which it enters pairs."""
        bags = self.ngrams.bags(words)
        return {"votes": sum_rows(bags, self.ngram_table), "form": bags.ids[bags.starts]}

    def scores(self, texts: Bags, tables: Tables) -> Floats:
        """Sum the votes, [texts, classes], for texts of at least one word."""
        pairs = Bags(self._pair_rows(texts, tables), texts.sizes, texts.starts)
        sums = sum_rows(texts, tables["votes"])
        sums += sum_rows(pairs, self.pair_table)
        scores: Floats = sums[:, :-1] / _norms(sums[:, -1:])
        scores += self.bias
        return scores

    def terms(self, texts: Bags, tables: Tables, classes: Integers) -> tuple[Floats, Floats]:
        """Split the votes for `classes` [texts, 2] into word terms [words, 2] and bias [texts, 2].

        They are measured from the mean over all classes. A pair's two words get half each.
        """
        of_words = classes.repeat(texts.sizes, 0)
        words, word_weights = _centred(tables["votes"], texts.ids, of_words)
        pair_rows = self._pair_rows(texts, tables)
        pairs, pair_weights = _centred(self.pair_table, pair_rows, of_words)
        halves = pairs / 2
        halves[texts.starts] = 0  # a first word has no partner
        words += pairs - halves
        words[:-1] += halves[1:]
        norms = _norms(np.add.reduceat(word_weights + pair_weights, texts.starts))
        return words / norms.repeat(texts.sizes)[:, None], self.bias[classes] - self.bias.mean()

    def _pair_rows(self, texts: Bags, tables: Tables) -> Integers:
        """Find the row of the pair that each word ends, [words]."""
        if native.is_on:
            found = np.empty(len(texts.ids), np.int32)
            self._pair_lexicon.pairs(texts.arrays(), tables["form"], found)
            return found
        keys = pair_keys(tables["form"].take(texts.ids), texts.starts)
        rows = self.pairs.searchsorted(keys)
        rows[self.pairs.take(rows, mode="clip") != keys] = 0
        return rows

    @lazy
    def _pair_lexicon(self) -> "native.core.Lexicon":
        lexicon = native.core.Lexicon([])
        lexicon.add_keys(self.pairs[1:].astype(np.int64))
        return lexicon


def _norms(squares: Floats) -> Floats:
    return np.sqrt(np.maximum(squares, 1e-6))


def _centred(table: Floats, rows: Integers, classes: Integers) -> tuple[Floats, Floats]:
    """Return the rows' votes for `classes` less their mean vote, and their squared weights."""
    width = table.shape[1]
    if width <= _FEW_COLUMNS:
        taken = table.take(rows, 0).T  # [columns, rows]
        means, weights = sum(taken[1:-1], taken[0]) / (width - 1), taken[-1]
    else:
        used, places = np.unique(rows, return_inverse=True)
        means, weights = table[used, :-1].mean(1)[places], table[rows, -1]
    votes = table.take(rows[:, None] * np.intp(width) + classes)
    return votes - means[:, None], weights
