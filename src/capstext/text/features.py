"""Features read from a word's own characters, which need no pretrained vectors.

Saved models list features by name, so the names made here are part of the model format.
native/c/words.c makes the same ones.
"""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from functools import cache, lru_cache
from itertools import chain, repeat
from operator import itemgetter
from typing import Self, cast

import numpy as np

from capstext import native
from capstext.runtime.lazy import lazy
from capstext.text.bags import Bags, Integers

Extractor = Callable[[str], Sequence[str]]

# No ordinary word holds these, so they can mark its ends and the kind of a feature.
_START, _END = "\x02", "\x03"
_SYLLABLES = "\x07"  # only a model that has this feature reads the syllables of words
_TEXT_START = 2**31 - 1


def spelling(word: str) -> Sequence[str]:
    """List the lower-cased form, then its shape, length, prefixes and suffixes."""
    marked = _START + word.lower() + _END
    return marked, *_outline(word.translate(_KINDS)), *_affixes(len(marked))(marked)


def syllables(word: str) -> Sequence[str]:
    """List the parts of a word with spaces in it, its first and last, and how many it has."""
    if len(parts := word.lower().split()) < 2:
        return ()
    marks = "", f"a{parts[0]}", f"z{parts[-1]}", f"n{len(parts)}"
    return *(_SYLLABLES + mark for mark in marks), *(_START + part + _END for part in parts)


def whole_word(word: str) -> Sequence[str]:
    return (word,)


def character_ngrams(word: str) -> Sequence[str]:
    """List the form and its 3- and 4-grams; outside ASCII, where a letter says more, 1 to 4."""
    marked = _START + word + _END
    if len(word) == 1:
        return (marked,) if word.isascii() else (marked, word)
    return _ngrams(len(marked), 3 if word.isascii() else 1)(marked)


def plain_ngrams(word: str) -> Sequence[str]:
    """List the n-grams of a transformer's word, which keeps its case and may be marked as glued."""
    return character_ngrams(word.strip().lower())


@cache
def _affixes(length: int) -> Extractor:
    letters = max(length - 2, 1)
    prefixes = [slice(size + 1) for size in range(1, min(letters, 4) + 1)]
    suffixes = [slice(-size - 1, None) for size in range(1, min(letters, 5) + 1)]
    return _slicer(prefixes + suffixes)


@cache
def _ngrams(length: int, shortest: int) -> Extractor:
    inner = [
        slice(start, start + size)
        for size in range(shortest, min(length, 5))
        for start in (range(1, length - 1) if size == 1 else range(length - size + 1))
    ]
    return _slicer([slice(None), *inner])


def _slicer(slices: list[slice]) -> Extractor:
    """Make a function that takes two or more slices at once, several times faster than a loop."""
    return cast(Extractor, itemgetter(*slices))


class _CharacterKinds(dict[int, str]):
    def __missing__(self, code: int) -> str:
        character = chr(code)
        if character.isalpha():
            kind = "X" if character.isupper() else "x"
        else:
            kind = "d" if character.isdigit() else character
        return self.setdefault(code, kind)


_KINDS = _CharacterKinds()


@lru_cache(4096)
def _outline(kinds: str) -> tuple[str, str, str]:
    pairs = zip(kinds, " " + kinds, strict=False)
    shape = "".join(kind for kind, before in pairs if kind != before)
    first = kinds[:1] if kinds[:1] in "Xxd" else "."
    return f"\x04{shape}", f"\x05{first}", f"\x06{min(len(kinds), 10)}"


_NATIVE_EXTRACTORS: dict[Extractor, str] = {character_ngrams: "ngrams", spelling: "spellings"}


class FeatureIndex:
    """Numbers the features of one extractor, from 1."""

    def __init__(self, extract: Extractor, names: list[str]) -> None:
        self.names = names
        self._extract = extract
        self._native = _NATIVE_EXTRACTORS.get(extract) if native.is_on else None
        self._has_syllables = extract is spelling and _SYLLABLES in names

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
        return cls(extract, list(dict.fromkeys(earlier.names + names)) if earlier else names)

    @property
    def rows(self) -> int:
        return len(self.names) + 1

    def bags(self, words: Sequence[str]) -> Bags:
        """Number each word's features, of which the first is its form."""
        if self._native:
            bags = Bags.from_native(getattr(self._lexicon, self._native)(words))
        else:
            bags = self._numbered(self._extract, words)
        if not self._has_syllables:
            return bags
        more = self._numbered(syllables, words)
        order = np.append(bags.owners(), more.owners()).argsort(kind="stable")
        return Bags.of(np.append(bags.ids, more.ids)[order], bags.sizes + more.sizes)

    def _numbered(self, extract: Extractor, words: Sequence[str]) -> Bags:
        features = list(map(extract, words))
        ids = map(self._ids.get, chain.from_iterable(features), repeat(0))
        return Bags.of(np.fromiter(ids, np.int32), np.fromiter(map(len, features), np.intp))


def pair_keys(forms: Integers, text_starts: Integers) -> Integers:
    """Return one number for each word and the word before it, or 0 if either is unknown.

    forms: [words], the feature ids of the words' forms, with texts laid end to end.
    """
    before = np.empty(len(forms), np.int64)
    before[1:] = forms[:-1]
    before[text_starts] = _TEXT_START
    return (before << 32 | forms) * (before * forms > 0)
