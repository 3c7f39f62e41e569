"""Number the features of words, as rows of a learned table."""

from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import chain, repeat
from typing import Self

import numpy as np

from capstext import native
from capstext.runtime.lazy import lazy
from capstext.text.bags import Bags
from capstext.text.feature_names import SYLLABLES, Extractor, character_ngrams, spelling, syllables


class FeatureIndex:
    """Numbers the features of one extractor, from 1."""

    def __init__(self, extract: Extractor, names: list[str]) -> None:
        self.names = names
        self._extract = extract
        self._is_native = native.is_on
        self._has_syllables = extract is spelling and SYLLABLES in names

    @lazy
    def _ids(self) -> dict[str, int]:
        return dict(zip(self.names, range(1, len(self.names) + 1), strict=True))

    @lazy
    def _lexicon(self) -> "native.core.Lexicon":
        return native.core.Lexicon(self.names)

    @classmethod
    def fit(
        cls,
        extract: Extractor,
        words: Iterable[tuple[str, int]],
        limit: int,
        earlier: Self | None = None,
        *,
        with_syllables: bool = False,
    ) -> Self:
        """Index the `limit` commonest features of words that come with their counts.

        Those of an `earlier` index stay too, with their numbers.
        """
        counts: Counter[str] = Counter()
        for word, count in words:
            for feature in chain(extract(word), syllables(word) if with_syllables else ()):
                counts[feature] += count
        names = [name for name, _ in counts.most_common(limit)]
        if earlier:
            names = list(dict.fromkeys(earlier.names + names))
        return cls(extract, names)

    @property
    def rows(self) -> int:
        """Count the table's rows, of which row 0 is for unknown features."""
        return len(self.names) + 1

    def bags(self, words: Sequence[str]) -> Bags:
        """Number each word's features, of which the first is its form."""
        if self._is_native and self._extract is character_ngrams:
            bags = Bags.from_native(self._lexicon.ngrams(words))
        elif self._is_native and self._extract is spelling:
            bags = Bags.from_native(self._lexicon.spellings(words))
        else:
            bags = self._numbered(self._extract, words)
        if not self._has_syllables:
            return bags
        of_syllables = self._numbered(syllables, words)
        ids = np.append(bags.ids, of_syllables.ids)
        by_word = np.append(bags.owners(), of_syllables.owners()).argsort(kind="stable")
        return Bags.of(ids[by_word], bags.sizes + of_syllables.sizes)

    def _numbered(self, extract: Extractor, words: Sequence[str]) -> Bags:
        features = list(map(extract, words))
        ids = map(self._ids.get, chain.from_iterable(features), repeat(0))
        return Bags.of(np.fromiter(ids, np.int32), np.fromiter(map(len, features), np.intp))
