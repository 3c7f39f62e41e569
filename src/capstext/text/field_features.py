"""What the row votes read in the fields of some rows.

Each kind of feature is a sum of one share for each word, so that an explanation can give every
word its exact term. A text here is one field of one row, and the texts come row after row.
"""

import zlib
from collections.abc import Sequence
from functools import cached_property, lru_cache
from typing import NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

from .bags import Bags, Floats, Integers
from .splitting import GLUED
from .words import simplify

Keys = NDArray[np.uint32]
_Number = TypeVar("_Number", bound=np.generic)

SPARSE_KINDS = frozenset({"grams", "unmatched_words"})  # these have a column for each gram
MAX_FIELD_WORDS = 4096  # the votes read no further, since comparing two fields takes their square

_GRAM_LENGTHS = 3, 4
_WORD_WEIGHT = 2.0  # a word has several runs of letters, so it and its pair weigh more
_PAIR_FACTOR = np.uint32(0x9E3779B1)
_STEM_LETTERS = 5
_REMEMBERED_WORDS = 100_000
_TINY = 1e-12
# A measure of distance is read through these bends too, in units of its usual size.
_BENDS = np.array([0.25, 0.5, 1.0, 2.0], np.float32)


class FieldWords(NamedTuple):
    distinct: Sequence[str]
    texts: Bags  # of places in `distinct`
    vectors: Floats | None  # [words, dimensions]: pretrained ones, or an encoder's states


class Scales(NamedTuple):
    """What the training rows say is usual. The first key is 0, which stands for any unknown one."""

    keys: Keys  # [grams], sorted
    rarities: Floats  # [grams], the inverse document frequencies
    centre: Floats  # [dimensions], of the texts' mean vectors
    widths: Integers  # of the vectors' parts, such as an encoder's layers
    distances: Floats  # [measures], the mean of each measure of the distance between two fields


class SparseShares(NamedTuple):
    """Each entry is what one word adds to one column. They are in the order of their words."""

    words: Integers
    columns: Integers
    values: Floats


class DenseShares(NamedTuple):
    """A word adds its vector, times its weight and its text's factors."""

    vectors: Floats  # [words, width]
    weights: Floats  # [words]
    factors: Floats  # [texts, width]


Shares = SparseShares | DenseShares


def sums_by_text(rows: Floats, sizes: Integers) -> Floats:
    """Add up runs of rows, of which some may be empty."""
    sums = np.zeros((len(sizes), *rows.shape[1:]), np.float32)
    if len(rows):
        sums[sizes > 0] = np.add.reduceat(rows, (sizes.cumsum() - sizes)[sizes > 0])
    return sums


def gram_keys(words: FieldWords) -> tuple[Integers, Keys, Floats]:
    """Return each gram's word, key and weight. A word has itself, runs of letters, and a pair."""
    texts = words.texts
    packed = list(map(_packed_keys, words.distinct))
    of_distinct = Bags.of(
        np.frombuffer(b"".join(packed), "<u4"), np.array([len(each) // 4 for each in packed], int)
    )
    grams = of_distinct.take(texts.ids)
    keys = np.asarray(grams.ids, np.uint32)
    forms = keys[grams.starts]
    before = np.roll(forms, 1)
    before[texts.starts[texts.sizes > 0]] = 1
    keys[grams.starts + 1] = before * _PAIR_FACTOR + forms
    weights = np.ones(len(keys), np.float32)
    weights[grams.starts] = weights[grams.starts + 1] = _WORD_WEIGHT
    return grams.owners(), keys, weights


class FieldFeatures:
    """Works each kind of feature out when it is first asked for, by the name of its property."""

    def __init__(self, words: FieldWords, scales: Scales) -> None:
        self.words = words
        self._scales = scales
        self._texts = words.texts
        self._owners = words.texts.owners()
        self._evenly = (1 / words.texts.sizes[self._owners]).astype(np.float32)

    def shares(self, kind: str) -> Shares:
        found: Shares = getattr(self, kind)
        return found

    def sums(self, kind: str) -> Floats:
        """Add up each text's dense shares, [texts, width]."""
        shares = self.shares(kind)
        assert isinstance(shares, DenseShares)
        if shares.weights is self._evenly:  # several kinds rest on the means
            return self._mean_vectors * shares.factors
        weighed = shares.vectors * shares.weights[:, None]
        return sums_by_text(weighed, self._texts.sizes) * shares.factors

    # Of one field

    @cached_property
    def grams(self) -> SparseShares:
        """TF-IDF, which has the same length in a title as in a long body."""
        words, keys, weights = gram_keys(self.words)
        columns = self._columns_of(keys)
        values = weights * self._scales.rarities[columns] * (columns > 0)
        return self._of_unit_length(SparseShares(words, columns, values))

    @cached_property
    def means(self) -> DenseShares:
        """The centred mean of the vectors, in which each part has the same length."""
        return DenseShares(self._centred, self._evenly, self._to_unit(self._mean_vectors))

    # Of a pair of fields

    @cached_property
    def gaps(self) -> DenseShares:
        """|u - v|, of the two means."""
        signs = np.sign(self._directions - _of_the_other(self._directions))
        return self.means._replace(factors=self.means.factors * signs)

    @cached_property
    def products(self) -> DenseShares:
        """u * v, of which each field has half."""
        return self.means._replace(factors=self.means.factors * _of_the_other(self._directions) / 2)

    @cached_property
    def unmatched_words(self) -> SparseShares:
        """The words that the other field lacks."""
        (words,) = np.nonzero(self._is_unmatched(None))
        ones = np.ones(len(words), np.float32)
        return self._of_unit_length(SparseShares(words, self._form_columns[words], ones))

    @cached_property
    def unmatched_vectors(self) -> DenseShares:
        """The words' vectors, each as far as no word of the other field is like it."""
        misses = self._misses.mean(1)
        lengths = np.sqrt(sums_by_text(misses**2, self._texts.sizes) + 0.25)
        factors = np.ones((len(self._texts), self._centred.shape[1]), np.float32)
        return DenseShares(self._unit_vectors, misses / lengths[self._owners], factors)

    @cached_property
    def distances(self) -> DenseShares:
        """Several measures of how far apart the fields are, each straight and through bends."""
        shares = self.distance_shares / self._scales.distances  # [words, measures]
        of_texts = sums_by_text(shares, self._texts.sizes)
        of_rows = (of_texts + _of_the_other(of_texts))[:, :, None]
        # Times the distance d, these are d itself, and d / (d + bend).
        factors = np.dstack([np.ones_like(of_rows), 2 / (of_rows.clip(0) + _BENDS)])
        ones = np.ones(len(shares), np.float32)
        return DenseShares(
            shares.repeat(factors.shape[2], 1), ones, factors.reshape(len(factors), -1)
        )

    @cached_property
    def distance_shares(self) -> Floats:
        """Return each word's part of each measure, [words, measures]."""
        rarities = self._scales.rarities[self._form_columns]
        by_rarity = rarities / sums_by_text(rarities, self._texts.sizes)[self._owners]
        is_new, has_new_stem = self._is_unmatched(None), self._is_unmatched(_STEM_LETTERS)
        has_digit = np.array([any(map(str.isdigit, word)) for word in self.words.distinct])
        is_new_number = is_new & has_digit[self._texts.ids]
        sizes = self._texts.sizes
        excess = (sizes - _of_the_other(sizes)).clip(0)[self._owners] * self._evenly
        measures = [
            is_new * self._evenly,
            has_new_stem * by_rarity,
            is_new_number * by_rarity,
            excess * self._evenly,
        ]
        if self.words.vectors is not None:
            # Over both fields, (u - v) . u / 2 adds up to one less the cosine.
            slopes = (self._directions - _of_the_other(self._directions)) * self.means.factors / 2
            of_means = self._by_part(self._centred * slopes[self._owners].astype(np.float32))
            measures += [of_means * self._evenly[:, None], self._misses * by_rarity[:, None]]
        return np.column_stack(measures).astype(np.float32)

    # What those share

    def _columns_of(self, keys: Keys) -> Integers:
        known = self._scales.keys
        places = known.searchsorted(keys).clip(max=len(known) - 1)
        return np.where(known[places] == keys, places, 0)

    @cached_property
    def _form_columns(self) -> Integers:
        forms = b"".join(_packed_keys(word)[:4] for word in self.words.distinct)
        return self._columns_of(np.frombuffer(forms, "<u4"))[self._texts.ids]

    def _of_unit_length(self, shares: SparseShares) -> SparseShares:
        texts = self._owners[shares.words]
        lengths = np.sqrt(np.bincount(texts, shares.values**2) + _TINY)
        return shares._replace(values=(shares.values / lengths[texts]).astype(np.float32))

    def _is_unmatched(self, letters: int | None) -> NDArray[np.bool_]:
        """Mark the words that start otherwise than every word of the other field."""
        numbers: dict[str, int] = {}
        starts = (word.removeprefix(GLUED).lower()[:letters] for word in self.words.distinct)
        forms = np.array([numbers.setdefault(start, len(numbers)) for start in starts])
        forms = forms[self._texts.ids]
        owners = self._owners.astype(np.int64)
        return np.isin(owners << 32 | forms, (owners ^ 1) << 32 | forms, invert=True)

    @cached_property
    def _centred(self) -> Floats:
        assert self.words.vectors is not None
        return np.asarray(self.words.vectors - self._scales.centre, np.float32)

    @cached_property
    def _mean_vectors(self) -> Floats:
        return sums_by_text(self._centred * self._evenly[:, None], self._texts.sizes)

    @cached_property
    def _directions(self) -> Floats:
        return self._mean_vectors * self.means.factors

    @cached_property
    def _unit_vectors(self) -> Floats:
        return self._centred * self._to_unit(self._centred)

    @cached_property
    def _misses(self) -> Floats:
        """Return one less each word's highest cosine with the other field's, [words, parts]."""
        widths = self._scales.widths
        misses = np.ones((len(self._owners), len(widths)), np.float32)
        parts = np.split(
            self._unit_vectors * np.float32(len(widths) ** 0.5), widths.cumsum()[:-1], 1
        )
        starts, sizes = self._texts.starts.tolist(), self._texts.sizes.tolist()
        for start, size, other_size in zip(starts[::2], sizes[::2], sizes[1::2], strict=True):
            if not (size and other_size):
                continue
            first, second = (
                slice(start, start + size),
                slice(start + size, start + size + other_size),
            )
            for part, vectors in enumerate(parts):
                cosines = vectors[first] @ vectors[second].T
                misses[first, part] -= cosines.max(1)
                misses[second, part] -= cosines.max(0)
        return misses

    def _by_part(self, rows: Floats) -> Floats:
        widths = self._scales.widths
        return np.add.reduceat(rows, widths.cumsum() - widths, axis=1)

    def _to_unit(self, rows: Floats) -> Floats:
        """Return the factors that give the parts of each row one length, and the row length 1."""
        widths = self._scales.widths
        lengths = np.sqrt(self._by_part(rows * rows) * len(widths) + _TINY)
        return np.repeat(1 / lengths, widths, axis=1)


def _of_the_other(of_texts: NDArray[_Number]) -> NDArray[_Number]:
    """Give each field of a pair the row of the other."""
    return of_texts.take(np.arange(len(of_texts)) ^ 1, 0)


@lru_cache(_REMEMBERED_WORDS)
def _packed_keys(word: str) -> bytes:
    """Hash the word, and its runs of letters. The second place is kept for its pair."""
    form = simplify(word.removeprefix(GLUED))
    framed = f"<{form}>"
    runs = [
        framed[at : at + size] for size in _GRAM_LENGTHS for at in range(len(framed) - size + 1)
    ]
    names = [f" {form}", "", *runs]
    return np.array([zlib.crc32(name.encode(errors="replace")) for name in names], "<u4").tobytes()
