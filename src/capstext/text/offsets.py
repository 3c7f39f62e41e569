"""Where each of a model's words stands in the user's own text."""

import sys
from bisect import bisect_left
from collections.abc import Callable, Sequence
from functools import cache
from itertools import accumulate
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from capstext import native
from capstext.text.bags import Bags, Integers
from capstext.text.words import characters, normalise

Bounds = tuple[int, int]  # a start and an exclusive end, in code points

_LAST_SPACE = 0x3000  # no later code point is white space
_REMEMBERED_CHUNKS = 100_000
_LONGEST_REMEMBERED = 48


class Segment(NamedTuple):
    """A sentence within a text. The words of a multiword token all have that token's offsets."""

    words: list[str]
    offsets: list[Bounds]  # counted from `start`
    start: int = 0


WordSplitter = Callable[[Sequence[str]], list[Segment]]  # of texts that are one sentence each


class RawSentence(NamedTuple):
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
        starts_chunk = is_space[:-1] & ~is_space[1:]
        chunk_starts = np.repeat(np.flatnonzero(starts_chunk), counts)  # [words]
        ends = chunk_starts + np.frombuffer(b"".join(packed), np.int32)
        earlier_ends = np.concatenate([[0], ends])[:-1]
        return np.maximum(chunk_starts, earlier_ends), ends


class NativeWordOffsets(WordOffsets):
    """Cuts ASCII chunks in native code, as `words.WORD` does, and the others in Python."""

    def find(self, text: str) -> tuple[Integers, Integers]:
        bounds = Bags.from_native(native.core.word_bounds([text], self.__getitem__)).ids
        return bounds[::2].astype(np.intp), bounds[1::2].astype(np.intp)


def token_starts(text: str, tokens: Sequence[str]) -> list[int]:
    """Locate tokens that stand in the text in this order, with only white space between."""
    starts = []
    end = 0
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
    # Where each character ends, in the chunk and in its normalised spelling.
    graphemes = characters(chunk)
    original = [0, *accumulate(map(len, graphemes))]
    normalised = [0, *accumulate(len(normalise(each).lower()) for each in graphemes)]
    counts = [min(bisect_left(normalised, end), len(graphemes)) for end in ends[:-1]]
    return [*(original[count] for count in counts), len(chunk)]
