"""The novelty of a model of format 2, which holds a vector for each of its training texts."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from capstext.runtime.lazy import lazy
from capstext.scoring.encoder_session import WordEncoder
from capstext.scoring.text_vectors import (
    WordCounts,
    Words,
    mean_of_highest,
    text_vectors,
    unit_rows,
)
from capstext.storage.arrays import Arrays
from capstext.text.bags import Floats, Integers
from capstext.text.featuriser import Featuriser

_NEIGHBOURS = 3


@dataclass(frozen=True)
class TextIndex:
    """Nearness adds the mean cosine to the nearest texts and that to the nearest label."""

    vectors: Floats  # [texts, dimensions]
    origin: Floats  # [dimensions], from which they are compared
    labels: Integers  # [texts], the number of each one's first label, or -1
    nearness: Floats  # [texts], of each to the others, sorted
    counts: WordCounts

    @classmethod
    def from_arrays(cls, arrays: Arrays) -> Self:
        return cls(
            vectors=unit_rows(arrays["vectors"].astype(np.float32)),
            origin=arrays["origin"],
            labels=arrays["labels"],
            nearness=arrays["nearness"],
            counts=WordCounts(arrays["words"], arrays["word_counts"], arrays["texts"].item()),
        )

    @lazy
    def _centred(self) -> Floats:
        return unit_rows(self.vectors - self.origin)

    @lazy
    def _label_centres(self) -> Floats:
        sums = [self._centred[self.labels == label].sum(0) for label in np.unique(self.labels)]
        return unit_rows(np.stack(sums))

    def novelty_of(
        self, texts: Sequence[str], featuriser: Featuriser, encoder: WordEncoder | None
    ) -> Floats:
        """Return the share of training texts that are nearer to the rest than each of these is."""
        words = Words.of(map(str.split, texts), featuriser)
        vectors = unit_rows(text_vectors(words, featuriser, encoder, self.counts) - self.origin)
        neighbours = min(_NEIGHBOURS, len(self.vectors) - 1)
        nearness = mean_of_highest(vectors @ self._centred.T, neighbours)
        nearness += (vectors @ self._label_centres.T).max(1)
        no_nearer = self.nearness.searchsorted(nearness, "right")
        return (1 - no_nearer / len(self.nearness)).astype(np.float32)
