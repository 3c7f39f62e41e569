"""Look up the features that a network learns for words, and in training hide some of them.

Rare words stand in for unseen ones, so the model learns to rely on what they have in common.
"""

import numpy as np

from capstext.text.bags import Integers
from capstext.text.features import FeatureIndex
from capstext.training.fitting.examples import Examples

_KEPT_SHARE = 0.85  # a feature that is seen n times is kept with chance 0.85 n / (n + 1)
_UNKNOWN_SHARE = 0.5  # how often a word that is seen once trains the row for unknown words


class Spellings:
    """Each word's bag of features, such as its prefixes and suffixes. The first is its form."""

    def __init__(self, index: FeatureIndex, examples: Examples, *, form_dropout: bool) -> None:
        self._bags = index.bags(examples.words)
        self._form_dropout = form_dropout
        word_counts = examples.word_counts()[self._bags.owners()]
        self._times_seen = np.bincount(self._bags.ids, word_counts)  # [features]
        self._keep_chance = _KEPT_SHARE * self._times_seen / (self._times_seen + 1)

    def of(self, words: Integers, random: np.random.Generator | None) -> tuple[Integers, Integers]:
        """Return the features of [words] end to end, and where each word's start."""
        bags = self._bags.take(words)
        owners = bags.owners()
        is_kept = (bags.ids > 0) & (words[owners] > 0)  # zeros are unknown features, and padding
        if random:
            is_kept &= random.random(len(is_kept)) < self._keep_chance[bags.ids]
        if random and self._form_dropout:
            # A new word lacks all its own features, which dropping them singly seldom shows.
            form_counts = self._times_seen[bags.ids[bags.starts]]
            plays_new = random.random(len(words)) < 1 / (1 + form_counts)
            is_shared = self._times_seen[bags.ids] > form_counts[owners]
            is_kept &= ~plays_new[owners] | is_shared
        starts = owners[is_kept].searchsorted(np.arange(len(words)))
        return bags.ids[is_kept].astype(np.int64), starts


class Forms:
    """Each word's row in a learned table, in which row 0 is for unknown words."""

    def __init__(self, index: FeatureIndex, examples: Examples, *, hides_rare: bool) -> None:
        self._rows = index.bags(examples.words).ids.astype(np.int64)
        self._rows[0] = 0  # padding
        is_hidden = (examples.word_counts() == 1) & hides_rare
        self._unknown_chance = np.where(is_hidden, _UNKNOWN_SHARE, 0.0)

    def of(self, words: Integers, random: np.random.Generator | None) -> Integers:
        """Take and return [batch, positions]."""
        rows = self._rows[words]
        if random:
            rows[random.random(words.shape) < self._unknown_chance[words]] = 0
        return rows
