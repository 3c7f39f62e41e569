"""Find words in a pretrained table that has a row for each whole word."""

from collections.abc import Sequence

import numpy as np

from .bags import Bags


class WordLookup:
    """A row per word: as written, or else in any other case."""

    def __init__(self, words: list[str]) -> None:
        self.words = words
        numbered = list(enumerate(words, 1))
        # Of the words that differ only in case, the first stands for the lower case.
        self._rows = {word.lower(): row for row, word in reversed(numbered)}
        self._rows.update((word, row) for row, word in numbered)

    def bags(self, words: Sequence[str]) -> Bags:
        find = self._rows.get
        rows = np.array([find(word) or find(word.lower(), 0) for word in words], np.int32)
        return Bags.of(rows, np.ones(len(words), np.intp))
