"""Find texts that are the same but for a number, a name, a greeting, or a word or two of many.

Two texts are near copies if they share a wording, or if both are long and few of their words
differ. Long texts are paired by MinHash (Broder, 1997), and each pair is checked with an odd
sketch (Mitzenmacher, Pagh and Pham, 2014), so time grows with the number of texts, not of pairs.
"""

import hashlib
import zlib
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from capstext.text.bags import Integers, spans
from capstext.text.wording import wording_of

Hashes = NDArray[np.uint64]
Pairs = Iterator[tuple[Integers, Integers]]  # of rows, a batch at a time

NO_WORDING = 0  # the hash of a text that is all numbers or punctuation
_LONG_WORDS = 16
# A changed word is two differences: one word goes, and another comes.
_TWO_WORDS = 4
# Two copies of a third text may each have two words of their own.
_TWO_WORDS_EACH = 8
_WORDS_PER_DIFFERENCE = 4  # so that a shorter text is allowed fewer
_BANDS = 12  # two texts are compared if they agree in any one
_BAND_MINIMA = 5  # how many MinHash values make up a band
_SKETCH_BITS = 128
_MOST_CANDIDATES = 8  # for each text and band, as a template puts very many texts in one bucket
_BITS_IN_A_BYTE = np.unpackbits(np.arange(256, dtype=np.uint8)[:, None], axis=1).sum(1, np.uint8)


def hash_of(text: str) -> int:
    return int.from_bytes(hashlib.blake2b(text.encode(), digest_size=8).digest(), "little")


def _mixed(numbers: Hashes) -> Hashes:
    """Scramble 64-bit numbers, with the finaliser of SplitMix64."""
    numbers = (numbers ^ (numbers >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    numbers = (numbers ^ (numbers >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return numbers ^ (numbers >> np.uint64(31))


_MULTIPLIERS = _mixed(np.arange(1, _BANDS * _BAND_MINIMA + 1, dtype=np.uint64)) | np.uint64(1)


@dataclass(frozen=True)
class Sketches:
    """Forty bytes for each long text. Each bit or hash fits very many words or sets of words."""

    bands: NDArray[np.uint16]  # [texts, bands], each a hash of a few of its words
    parities: NDArray[np.uint8]  # [texts, bytes], in which each word flips one bit

    def pairs_with(self, other: "Sketches", limits: Integers) -> Pairs:
        """Give rows of these and of `other` that differ in at most these rows' `limits`."""
        for band in range(_BANDS):
            rows, others = self._candidates(other, band)
            differences = _BITS_IN_A_BYTE[self.parities[rows] ^ other.parities[others]].sum(1)
            is_near = differences <= limits[rows]
            yield rows[is_near], others[is_near]

    def _candidates(self, other: "Sketches", band: int) -> tuple[Integers, Integers]:
        """Pair each row with a few of those of `other` that agree with it in this band."""
        keys = self._sort_keys(band)
        other_keys = other._sort_keys(band)
        order = other_keys.argsort(kind="stable")
        other_keys = other_keys[order]
        buckets = other_keys >> np.uint64(48)  # this band's own 16 bits
        first = buckets.searchsorted(self.bands[:, band], "left")
        end = buckets.searchsorted(self.bands[:, band], "right")
        # In a full bucket, the texts that share the next bands too are the likeliest.
        nearby = other_keys.searchsorted(keys) - _MOST_CANDIDATES // 2
        first = np.maximum(first, np.minimum(nearby, end - _MOST_CANDIDATES))
        counts = np.minimum(end - first, _MOST_CANDIDATES)
        return np.arange(len(keys)).repeat(counts), order[spans(first, counts)]

    def _sort_keys(self, band: int) -> Hashes:
        """Join this band and the next three into one number for each text."""
        keys = np.zeros(len(self.bands), np.uint64)
        for step in range(4):
            keys = keys << np.uint64(16) | self.bands[:, (band + step) % _BANDS]
        return keys


@dataclass(frozen=True)
class Fingerprints:
    """What near copies are told by. No number, code or address goes into it."""

    wordings: Hashes  # [texts, 2], of the two lists of words that `wording_of` gives
    long_rows: Integers  # [long texts], their places among the texts
    lengths: Integers  # [long texts], in words
    sketches: Sketches

    @classmethod
    def of(cls, texts: Iterable[str]) -> Self:
        wordings, long_rows, lengths, bands, parities = [], [], [], [], []
        for row, text in enumerate(texts):
            plain, core = wording_of(text)
            wordings.append([_wording_hash(plain), _wording_hash(core)])
            if len(core) >= _LONG_WORDS:
                words = _word_hashes(core)
                long_rows.append(row)
                lengths.append(len(core))
                bands.append(_bands(words))
                parities.append(_parities(words))
        sketches = Sketches(
            np.array(bands, np.uint16).reshape(-1, _BANDS),
            np.array(parities, np.uint8).reshape(-1, _SKETCH_BITS // 8),
        )
        return cls(
            wordings=np.array(wordings, np.uint64).reshape(-1, 2),
            long_rows=np.array(long_rows, np.intp),
            lengths=np.array(lengths, np.intp),
            sketches=sketches,
        )

    def same_wordings(self) -> Pairs:
        """Give each row with the first one that shares a wording with it."""
        rows, columns = np.nonzero(self.wordings != NO_WORDING)
        _, firsts, groups = np.unique(
            self.wordings[rows, columns], return_index=True, return_inverse=True
        )
        yield rows, rows[firsts][groups]

    def two_words_apart(self) -> Pairs:
        """Give pairs of rows whose texts are long, and differ in a word or two."""
        return self._within(np.full(len(self.lengths), _TWO_WORDS))

    def four_words_apart(self) -> Pairs:
        """Give pairs of rows whose texts may each be two words from a third."""
        return self._within(np.minimum(self.lengths // _WORDS_PER_DIFFERENCE, _TWO_WORDS_EACH))

    def _within(self, limits: Integers) -> Pairs:
        for rows, others in self.sketches.pairs_with(self.sketches, limits):
            yield self.long_rows[rows], self.long_rows[others]

    def found_among(self, wordings: Hashes, sketches: Sketches) -> NDArray[np.bool_]:
        """Say of each text whether it is a near copy of one of some others."""
        is_found = (np.isin(self.wordings, wordings) & (self.wordings != NO_WORDING)).any(1)
        limits = np.full(len(self.lengths), _TWO_WORDS)
        for rows, _ in self.sketches.pairs_with(sketches, limits):
            is_found[self.long_rows[rows]] = True
        return np.asarray(is_found)


def _wording_hash(words: list[str]) -> int:
    # Without spaces, "top-up", "top up" and "topup" are the same.
    return hash_of("".join(words)) if words else NO_WORDING


def _word_hashes(words: list[str]) -> Hashes:
    """Hash each word with how often it has come so far, so that repeats count."""
    numbers = [
        zlib.crc32(word.encode()) | repeat << 32
        for word, count in Counter(words).items()
        for repeat in range(count)
    ]
    return _mixed(np.array(numbers, np.uint64))


def _bands(words: Hashes) -> NDArray[np.uint16]:
    minima = np.outer(words, _MULTIPLIERS).min(0)
    return _mixed(minima.reshape(_BANDS, _BAND_MINIMA).sum(1)).astype(np.uint16)


def _parities(words: Hashes) -> NDArray[np.uint8]:
    flips = np.bincount((words % np.uint64(_SKETCH_BITS)).astype(np.intp), minlength=_SKETCH_BITS)
    return np.packbits(flips % 2)
