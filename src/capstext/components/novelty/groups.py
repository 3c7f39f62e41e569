"""How unlike the training texts a text is.

A text is judged by its passages, since the mean of a long text's words is near to everything.
Each passage is compared with the means of small groups of training passages.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from statistics import NormalDist
from typing import Self

import numpy as np
from numpy.typing import NDArray

from capstext.runtime.lazy import lazy
from capstext.scoring.encoder_session import WordEncoder
from capstext.scoring.text_vectors import (
    WordCounts,
    Words,
    mean_of_highest,
    small_blocks,
    text_vectors,
    unit_rows,
)
from capstext.storage.arrays import Arrays
from capstext.text.bags import Floats, Integers, starts_of
from capstext.text.featuriser import Featuriser
from capstext.text.masking import masked_texts
from capstext.text.passages import passages_of

_NORMAL = NormalDist()
# A text's passages share a topic, so several of them say less than as many texts would.
_CORRELATION = 0.4
# Where few training texts are of a text's length, the normal distribution stands in for them.
_PRIOR_TEXTS = 20
_MAX_SHORTFALL = 2  # so that one strange passage does not outweigh many ordinary ones


@dataclass(frozen=True)
class Scale:
    """How near training passages and texts are to the groups, when they are left out of them."""

    nearness: Floats  # [distinct passages], sorted
    scores: Floats  # [texts], as `text_scores` gives them
    sizes: Integers  # [texts], in passages

    @lazy
    def _normal_scores(self) -> NDArray[np.float64]:
        shares = (np.arange(len(self.nearness)) + 0.5) / len(self.nearness)
        return np.array([_NORMAL.inv_cdf(share) for share in shares])

    def text_scores(self, nearness: Floats, sizes: Integers) -> Floats:
        """Join each text's passages into a score that is about standard normal at any length."""
        normal_scores = np.interp(nearness, self.nearness, self._normal_scores)
        # Below every training passage, the score goes on falling by one for each deviation.
        shortfalls = np.maximum(self.nearness[0] - nearness, 0) / (self.nearness.std() + 1e-6)
        normal_scores -= np.minimum(shortfalls, _MAX_SHORTFALL)
        means = np.add.reduceat(normal_scores, starts_of(sizes)) / sizes
        return np.asarray(means / _deviations(sizes), np.float32)

    def with_passages(self, nearness: Floats) -> "Scale":
        """Add passages, and move the texts' scores to where they stand among all of them."""
        wider = Scale(np.sort(np.append(self.nearness, nearness)), self.scores, self.sizes)
        deviations = _deviations(self.sizes)
        usual_nearness = np.interp(self.scores * deviations, self._normal_scores, self.nearness)
        means = np.interp(usual_nearness, wider.nearness, wider._normal_scores)
        return Scale(wider.nearness, (means / deviations).astype(np.float32), self.sizes)

    def shares_above(self, scores: Floats, sizes: Integers) -> Floats:
        """Return the share of ordinary texts, of about each one's length, that score higher."""
        shares = np.array([_NORMAL.cdf(-score) for score in scores.tolist()], np.float32)
        for size in np.unique(sizes).tolist():
            alike = np.sort(self.scores[(size / 2 < self.sizes) & (self.sizes < 2 * size)])
            rows = sizes == size
            higher = len(alike) - alike.searchsorted(scores[rows], "right")
            shares[rows] = (higher + _PRIOR_TEXTS * shares[rows]) / (len(alike) + _PRIOR_TEXTS)
        return shares


def _deviations(sizes: Integers) -> NDArray[np.float64]:
    """Return the standard deviation of the mean of so many passages' normal scores."""
    return np.asarray(np.sqrt(_CORRELATION + (1 - _CORRELATION) / sizes))


@dataclass(frozen=True)
class GroupIndex:
    means: Floats  # [groups, dimensions], each of the unit vectors of several texts' passages
    gains: Floats  # [dimensions], by which a passage's vector is first multiplied
    origin: Floats  # [dimensions], from which it then points
    neighbours: int  # how many of the nearest groups count
    scale: Scale
    counts: WordCounts

    @classmethod
    def from_arrays(cls, arrays: Arrays) -> Self:
        return cls(
            means=arrays["means"].astype(np.float32),
            gains=arrays["gains"],
            origin=arrays["origin"],
            neighbours=arrays["neighbours"].item(),
            scale=Scale(arrays["nearness"], arrays["text_scores"], arrays["text_sizes"]),
            counts=WordCounts(arrays["words"], arrays["word_counts"], arrays["texts"].item()),
        )

    def arrays(self) -> Arrays:
        return {
            "means": self.means.astype(np.float16),
            "gains": self.gains,
            "origin": self.origin,
            "neighbours": np.array([self.neighbours]),
            "nearness": self.scale.nearness,
            "text_scores": self.scale.scores,
            "text_sizes": self.scale.sizes.astype(np.int16),
            "words": self.counts.keys,
            "word_counts": self.counts.counts,
            "texts": np.array([self.counts.texts]),
        }

    def novelty_of(
        self, texts: Sequence[str], featuriser: Featuriser, encoder: WordEncoder | None
    ) -> Floats:
        """Return the share of ordinary texts that look more like the training data than each."""
        passages, sizes = passages_in(texts, featuriser)
        vectors = passage_vectors(passages, featuriser, encoder, self.counts)
        vectors = unit_rows(unit_rows(vectors * self.gains) - self.origin)
        nearness = nearness_to(self.means, vectors, self.neighbours)
        return self.scale.shares_above(self.scale.text_scores(nearness, sizes), sizes)


def nearness_to(means: Floats, vectors: Floats, neighbours: int) -> Floats:
    """Return each unit vector's mean similarity to the groups that are nearest to it."""
    # The means are scaled only half-way to unit length, so that a loose group counts for less.
    lengths = np.sqrt(np.einsum("ij,ij->i", means, means) + 1e-12)
    return mean_of_highest(vectors @ means.T / np.sqrt(lengths), neighbours)


def passages_in(texts: Sequence[str], featuriser: Featuriser) -> tuple[list[str], Integers]:
    """Return the texts' passages laid end to end, and how many each text has."""
    passages, sizes = [], []
    for text in texts:
        # Half of a number that a cut went through would not be known for an identifier.
        if featuriser.masks_identifiers and not featuriser.pieces:
            text = "\n\n".join(masked_texts(text.split("\n\n")))
        text_passages = passages_of(text)
        passages += text_passages
        sizes.append(len(text_passages))
    return passages, np.array(sizes, np.intp)


def passage_vectors(
    passages: list[str],
    featuriser: Featuriser,
    encoder: WordEncoder | None,
    counts: WordCounts,
    *,
    are_counted: bool = False,
) -> Floats:
    """Return [passages, dimensions], working in blocks of bounded size."""
    vectors = []
    for block in small_blocks(passages, str):
        words = Words.of(map(str.split, block), featuriser)
        vectors.append(text_vectors(words, featuriser, encoder, counts, are_counted=are_counted))
    return np.concatenate(vectors)
