"""Features read from a word's own characters, which need no pretrained vectors.

Saved models list features by name, so the names made here are part of the model format.
capstext's native/c/features.c makes the same ones.
"""

from collections.abc import Callable, Sequence
from functools import cache, lru_cache
from operator import itemgetter

import numpy as np

from .bags import Integers

Extractor = Callable[[str], Sequence[str]]

# No ordinary word holds these, so they can mark its ends and the kind of a feature.
_START, _END = "\x02", "\x03"
_SHAPE, _FIRST_KIND, _LENGTH = "\x04", "\x05", "\x06"
SYLLABLES = "\x07"  # only a model that has this feature reads the syllables of words

_TEXT_START = 2**31 - 1  # in a pair, it stands for the word before a text's first
_LONGEST_PREFIX = 4
_LONGEST_SUFFIX = 5
_LONGEST_NGRAM = 4
_LONGEST_COUNTED = 10


def spelling(word: str) -> Sequence[str]:
    """List the lower-cased form, then its shape, length, prefixes and suffixes."""
    bounded = _START + word.lower() + _END
    take_affixes = _affix_slicer(len(bounded))
    return bounded, *_outline(word.translate(_KINDS)), *take_affixes(bounded)


def syllables(word: str) -> Sequence[str]:
    """List the parts of a word with spaces in it, its first and last, and how many it has."""
    parts = word.lower().split()
    if len(parts) < 2:
        return ()
    return (
        SYLLABLES,
        f"{SYLLABLES}a{parts[0]}",
        f"{SYLLABLES}z{parts[-1]}",
        f"{SYLLABLES}n{len(parts)}",
        *(_START + part + _END for part in parts),
    )


def whole_word(word: str) -> Sequence[str]:
    return (word,)


def character_ngrams(word: str) -> Sequence[str]:
    """List the form and its 3- and 4-grams; outside ASCII, where a letter says more, 1 to 4."""
    bounded = _START + word + _END
    if len(word) == 1:
        return (bounded,) if word.isascii() else (bounded, word)
    shortest = 3 if word.isascii() else 1
    return _ngram_slicer(len(bounded), shortest)(bounded)


def plain_ngrams(word: str) -> Sequence[str]:
    """List the n-grams of a transformer's word, which keeps its case and may be marked as glued."""
    return character_ngrams(word.strip().lower())


def pair_keys(forms: Integers, text_starts: Integers) -> Integers:
    """Return one number for each word and the word before it, or 0 if either is unknown.

    forms: [words], the feature ids of the words' forms, with texts laid end to end.
    """
    before = np.empty(len(forms), np.int64)
    before[1:] = forms[:-1]
    before[text_starts] = _TEXT_START
    are_known = before * forms > 0
    return np.where(are_known, before << 32 | forms, 0)


# An `itemgetter` takes two or more slices at once, several times faster than a loop.


@cache
def _affix_slicer(length: int) -> Extractor:
    """Take the prefixes and suffixes of a word that is this long with the marks at its ends."""
    letters = max(length - 2, 1)
    prefixes = [slice(size + 1) for size in range(1, min(letters, _LONGEST_PREFIX) + 1)]
    suffixes = [slice(-size - 1, None) for size in range(1, min(letters, _LONGEST_SUFFIX) + 1)]
    return itemgetter(*prefixes, *suffixes)


@cache
def _ngram_slicer(length: int, shortest: int) -> Extractor:
    """Take all of such a word, and then its n-grams that are shorter than it."""
    slices = [slice(None)]
    for size in range(shortest, min(length, _LONGEST_NGRAM + 1)):
        # The mark at an end is no n-gram by itself.
        starts = range(1, length - 1) if size == 1 else range(length - size + 1)
        slices += [slice(start, start + size) for start in starts]
    return itemgetter(*slices)


class _CharacterKinds(dict[int, str]):
    """A table for `str.translate`: X for a capital, x for another letter and d for a digit."""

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
    """Name the shape, the first kind and the length of a word that is given as its kinds."""
    pairs = zip(kinds, " " + kinds, strict=False)
    shape = "".join(kind for kind, before in pairs if kind != before)
    first = kinds[:1] if kinds[:1] in "Xxd" else "."
    length = min(len(kinds), _LONGEST_COUNTED)
    return _SHAPE + shape, _FIRST_KIND + first, f"{_LENGTH}{length}"
