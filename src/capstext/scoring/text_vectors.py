"""Vectors that say what a text is about, from parts that training does not change.

A training text's vector is therefore like any other text's, which a learned one would not be.
"""

import zlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import lru_cache
from typing import NamedTuple, Self, TypeVar

import numpy as np
from numpy.typing import NDArray

from capstext.data.checks import blocks
from capstext.data.units import Example
from capstext.scoring.encoder_session import WordEncoder
from capstext.text.bags import Bags, Floats
from capstext.text.featuriser import Featuriser
from capstext.text.windows import WINDOW_WORDS

Chunks = Iterable[Sequence[str]]  # each text, cut at its spaces
_Item = TypeVar("_Item")

_SKETCH_WIDTH = 512
_GRAM = 4  # letters
_MAX_COUNTED_WORDS = 50_000
_CHARACTER_COST = 25  # a block then has about 4,000 words, whose states take 30 MB


class Words(NamedTuple):
    """The words of some texts, each distinct one held once."""

    distinct: list[str]
    texts: Bags  # of places in `distinct`

    @classmethod
    def of(cls, chunks: Chunks, featuriser: Featuriser) -> Self:
        """Number each text's words, as far as the end of its first window."""
        numbers = featuriser.numbers()
        texts = numbers.number(text[:WINDOW_WORDS] for text in chunks).first(WINDOW_WORDS)
        used, ids = np.unique(texts.ids, return_inverse=True)
        # Number 0 is for padding, and any real word can stand there.
        words = numbers.words
        distinct = ["a", *(words[number] for number in used.tolist())]
        return cls(distinct, Bags.of(ids + 1, texts.sizes))

    def states(self, featuriser: Featuriser, encoder: WordEncoder) -> NDArray[np.floating]:
        """Return each word's state in its context, [words, dimensions]."""
        pieces = featuriser.pieces
        sizes = self.texts.sizes
        assert pieces
        if not sizes.any():
            return np.empty((0, sum(pieces.widths)), np.float32)
        return np.asarray(encoder(pieces.of_words(self.distinct)[self.texts.ids], sizes[sizes > 0]))

    def means(self, rows: NDArray[np.floating]) -> Floats:
        """Average a row for each word over each text. An empty text gets zeros."""
        means = np.zeros((len(self.texts), rows.shape[1]), np.float32)
        for mean, text_rows in zip(means, np.split(rows, self.texts.starts[1:]), strict=False):
            if len(text_rows):
                text_rows.mean(0, np.float32, out=mean)
        return means

    def keys(self) -> NDArray[np.uint32]:
        """Return a hash of each word, [words]."""
        return np.array([_hash(word.lower()) for word in self.distinct], np.uint32)[self.texts.ids]


class WordCounts(NamedTuple):
    """How many texts hold each of the commonest words."""

    keys: NDArray[np.uint32]  # sorted
    counts: NDArray[np.uint32]
    texts: int

    @classmethod
    def of(cls, words: Words, earlier: "WordCounts | None" = None) -> Self:
        # With its text's number in the upper half, a word's key comes once for each text.
        in_texts = np.unique(words.texts.owners().astype(np.int64) << 32 | words.keys())
        keys = in_texts.astype(np.uint32)
        counts = np.ones(len(keys))
        texts = len(words.texts)
        if earlier:
            keys = np.append(keys, earlier.keys)
            counts = np.append(counts, earlier.counts)
            texts += earlier.texts
        keys, places = np.unique(keys, return_inverse=True)
        sums = np.bincount(places, counts)
        kept = np.sort((-sums).argsort(kind="stable")[:_MAX_COUNTED_WORDS])
        return cls(keys[kept], sums[kept].astype(np.uint32), texts)

    def rarity(self, words: Words, *, are_counted: bool) -> Floats:
        """Return each word's inverse document frequency, leaving its own text out of the count."""
        keys = words.keys()
        places = self.keys.searchsorted(keys)
        # A place may be one past the end.
        is_known = np.append(self.keys, 0)[places] == keys
        others = np.where(is_known, np.append(self.counts, 0)[places], 0).astype(np.float32)
        if are_counted:
            others = np.maximum(others - 1, 0)
        return np.asarray(np.log((2 + self.texts) / (1 + others)), np.float32)


def text_vectors(
    words: Words,
    featuriser: Featuriser,
    encoder: WordEncoder | None,
    counts: WordCounts,
    *,
    are_counted: bool = False,
) -> Floats:
    """Return a unit vector for each text, [texts, dimensions], in which each part counts alike.

    With an encoder, the parts are the means of its layers' states. Without one, they are the means
    of any pretrained vectors and of the words' spelling, in which rare words weigh most.
    """
    if encoder and featuriser.pieces:
        means = words.means(words.states(featuriser, encoder))
        return unit_parts(means, featuriser.pieces.widths)
    tables = [_sketches(words.distinct)]
    if featuriser.pretrained:
        tables.append(featuriser.vectors(words.distinct))
    rows = np.hstack(tables)  # [distinct words, dimensions]
    rarity = counts.rarity(words, are_counted=are_counted)
    texts = words.texts
    means = np.zeros((len(texts), rows.shape[1]), np.float32)
    for mean, start, size in zip(means, texts.starts.tolist(), texts.sizes.tolist(), strict=True):
        text = slice(start, start + size)
        mean[:] = rarity[text] @ rows[texts.ids[text]] / max(size, 1)
    return unit_parts(means, [table.shape[1] for table in tables])


def unit_parts(rows: Floats, widths: Sequence[int]) -> Floats:
    """Scale the parts of each row to the same length, and so the row to length 1."""
    scaled: Floats = rows * part_scales(rows, widths)
    return scaled


def unit_rows(rows: Floats) -> Floats:
    return unit_parts(rows, [rows.shape[1]])


def mean_of_highest(similarities: Floats, count: int) -> Floats:
    """Average the `count` highest of each row, or all if there are fewer."""
    count = min(count, similarities.shape[1])
    means: Floats = np.partition(similarities, -count, axis=1)[:, -count:].mean(1)
    return means


def part_scales(rows: Floats, widths: Sequence[int]) -> Floats:
    """Return the factors by which `unit_parts` multiplies the rows, in their shape."""
    squares = np.add.reduceat(np.square(rows), np.cumsum([0, *widths[:-1]]), axis=1)
    return np.repeat(1 / np.sqrt(squares * len(widths) + 1e-12), widths, axis=1)


def small_blocks(
    items: Iterable[_Item], example_in: Callable[[_Item], Example]
) -> Iterator[list[_Item]]:
    """Group texts or token lists so that a row for each of their words takes little memory."""
    return blocks(items, lambda item: _CHARACTER_COST * len("".join(example_in(item))))


def _sketches(words: list[str]) -> Floats:
    """Hash each word's runs of letters into a unit vector, [words, width], as a count sketch."""
    hashes = list(map(_gram_hashes, words))
    keys = np.frombuffer(b"".join(hashes), np.uint32)
    owners = np.arange(len(words)).repeat([len(packed) // keys.itemsize for packed in hashes])
    signs = 1 - 2 * (keys >> 31).astype(np.float32)  # by each hash's top bit
    table = np.zeros((len(words), _SKETCH_WIDTH), np.float32)
    np.add.at(table, (owners, keys % _SKETCH_WIDTH), signs)
    table /= np.sqrt(np.einsum("ij,ij->i", table, table) + 1e-12)[:, None]
    return table


@lru_cache(_MAX_COUNTED_WORDS)
def _gram_hashes(word: str) -> bytes:
    framed = f"<{word.lower()}>"
    starts = range(max(len(framed) - _GRAM + 1, 1))
    return np.array([_hash(framed[start : start + _GRAM]) for start in starts], np.uint32).tobytes()


def _hash(text: str) -> int:
    return zlib.crc32(text.encode(errors="replace"))
