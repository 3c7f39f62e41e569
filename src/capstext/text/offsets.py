"""Where each of a model's words stands in the user's own text."""

import sys
from bisect import bisect_left
from collections.abc import Callable, Sequence
from functools import cache
from itertools import accumulate, chain
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from capstext.text.bags import Integers
from capstext.text.words import characters, normalise

Bounds = tuple[int, int]  # a start and an exclusive end, in code points

_LAST_SPACE = 0x3000
_REMEMBERED_CHUNKS, _LONGEST_REMEMBERED = 100_000, 48


class Segment(NamedTuple):
    """A sentence within a text. The words of a multiword token all have that token's offsets."""

    words: list[str]
    offsets: list[Bounds]  # counted from `start`
    start: int = 0


WordSplitter = Callable[[Sequence[str]], list[Segment]]  # of texts that are one sentence each


class Written(NamedTuple):
    """A treebank's sentence as raw text. The words of a multiword token share its offsets."""

    text: str
    offsets: list[Bounds]
    starts_paragraph: bool
    has_space_after: bool
    is_given: bool  # whether the treebank has the text, or only its words
    is_sentence: bool = True  # or else it is a text with marked spans, of any number of sentences


class WordOffsets(dict[str, bytes]):
    """Maps what stands between two spaces to the ends of its words, packed as int32."""

    def __init__(self, unclipped_words: Callable[[str], list[str]]) -> None:
        self._words_of = unclipped_words

    def __missing__(self, chunk: str) -> bytes:
        ends = _word_ends(chunk, self._words_of(chunk))
        packed = b"".join(end.to_bytes(4, sys.byteorder) for end in ends)
        if len(self) >= _REMEMBERED_CHUNKS:
            self.clear()
        if len(chunk) <= _LONGEST_REMEMBERED:
            self[chunk] = packed
        return packed

    def find(self, text: str) -> tuple[Integers, Integers]:
        """Locate each word. A piece that begins inside a character may be left empty."""
        packed = list(map(self.__getitem__, text.split()))
        counts = np.fromiter(map(len, packed), np.intp, len(packed)) // 4
        codes = np.frombuffer(f" {text}".encode("utf-32-le", "surrogatepass"), "<u4")
        is_space = _spaces().take(codes, mode="clip")
        chunk_starts = np.repeat(np.flatnonzero(is_space[:-1] > is_space[1:]), counts)
        ends = chunk_starts + np.frombuffer(b"".join(packed), np.int32)
        return np.maximum(chunk_starts, np.concatenate([[0], ends])[:-1]), ends


def token_starts(text: str, tokens: Sequence[str]) -> list[int]:
    """Locate tokens that stand in the text in this order, with only white space between."""
    starts, end = [], 0
    for token in tokens:
        starts.append(text.index(token, end))
        end = starts[-1] + len(token)
    return starts


def located(text: str, tokens: Sequence[str]) -> tuple[str, list[Bounds]]:
    """Return a text with the tokens' bounds in it: this one if they spell it, else them joined."""
    if "".join(text.split()) != "".join(tokens):
        text = " ".join(tokens)
    pairs = zip(token_starts(text, tokens), tokens, strict=True)
    return text, [(start, start + len(token)) for start, token in pairs]


@cache
def _spaces() -> NDArray[np.bool_]:
    return np.array([chr(code).isspace() for code in range(_LAST_SPACE + 2)])


def _word_ends(chunk: str, words: list[str]) -> list[int]:
    """Find where `words` end in a chunk. They spell it normalised, perhaps at another length."""
    ends = list(accumulate(map(len, words)))
    if chunk.isascii() or not ends:
        return ends
    seen = characters(chunk)
    original = [0, *accumulate(map(len, seen))]
    normalised = [0, *accumulate(len(normalise(character).lower()) for character in seen)]
    inner = (original[min(bisect_left(normalised, end), len(seen))] for end in ends[:-1])
    return list(chain(inner, [len(chunk)]))
