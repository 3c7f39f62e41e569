"""Turn a sample of passages into means of groups, and a scale of nearness to those."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from capstext.components.novelty.groups import (
    GroupIndex,
    Scale,
    nearness_to,
)
from capstext.data.near_copies import NO_WORDING, Hashes
from capstext.scoring.text_vectors import WordCounts, unit_rows
from capstext.text.bags import Floats, Integers
from capstext.text.featuriser import Featuriser
from capstext.training.components.novelty.microaggregation import group_means

_MIN_TEXTS = 5  # that each saved mean is of
# Of four fifths of the texts, groups of four are as many as the saved ones.
_FOLDS = 5
_MIN_TEXTS_IN_FOLDS = 4
# Means of word vectors have much in common, which says little about the topic.
_COMMON_SHARE = 0.8
_NEIGHBOURS = 3
_NEIGHBOURS_WITH_AN_ENCODER = 1
# Passages this much closer than the usual pair count once, or their mean would be one of them.
_COPY_DISTANCE = 0.2
_ROWS_AT_ONCE = 1024


@dataclass(frozen=True)
class Sample:
    """Passages of training texts. Those of one text stand together."""

    vectors: Floats  # [passages, dimensions]
    labels: Integers  # [passages], the number of each one's first label, or -1
    texts: Integers  # [passages], the number of each one's text, rising
    wordings: Hashes  # [passages]

    def take(self, rows: Integers) -> Self:
        return replace(self, **{name: values[rows] for name, values in vars(self).items()})

    def means(self, rows: Integers, min_texts: int) -> Floats:
        """Group these passages, each once."""
        own = self.take(np.unique(rows))
        return group_means(own.vectors, own.labels, own.texts, min_texts)


def build_index(
    sample: Sample, featuriser: Featuriser, counts: WordCounts, earlier: GroupIndex | None
) -> GroupIndex | None:
    """Group a sample, unless it is of too few texts, and add it to what is there already."""
    if len(sample.vectors) < _MIN_TEXTS:
        return None
    originals = _originals(sample)
    distinct = sample.vectors[np.unique(originals)]
    if earlier:
        gains = earlier.gains
        origin = earlier.origin
    elif featuriser.pieces:
        gains = _gains(distinct, featuriser.pieces.widths)
        origin = np.zeros_like(distinct[0])
    else:
        gains = np.ones_like(distinct[0])
        origin = _COMMON_SHARE * distinct.mean(0)
    earlier_means = earlier.means if earlier else distinct[:0]
    sample = replace(sample, vectors=unit_rows(unit_rows(sample.vectors * gains) - origin))
    means = sample.means(originals, _MIN_TEXTS)
    if not len(means):
        return None
    means = np.concatenate([means, earlier_means])
    neighbours = _NEIGHBOURS_WITH_AN_ENCODER if featuriser.pieces else _NEIGHBOURS
    nearness = nearness_to(means, sample.vectors, neighbours)

    # The scale must come from groups that were formed without the passage, as for a new text.
    # One that other texts have too, such as a footer, would be in the groups anyway.
    is_shared = np.isin(originals, originals[sample.texts != sample.texts[originals]])
    folds = _folds(sample)
    for fold in range(_FOLDS):
        others = sample.means(originals[folds != fold], _MIN_TEXTS_IN_FOLDS)
        others = np.concatenate([others, earlier_means])
        held = (folds == fold) & ~is_shared
        if len(others):
            nearness[held] = nearness_to(others, sample.vectors[held], neighbours)
    _, sizes = np.unique(sample.texts, return_counts=True)
    scale = _scale(nearness, np.unique(originals), sizes, earlier.scale if earlier else None)
    return GroupIndex(
        means=means, gains=gains, origin=origin, neighbours=neighbours, scale=scale, counts=counts
    )


def _gains(vectors: Floats, widths: Sequence[int]) -> Floats:
    """Even out the spread of each encoder layer's dimensions, of which a few would dominate."""
    gains = []
    for part in np.split(vectors, np.cumsum(widths)[:-1], axis=1):
        deviations = part.std(0)
        evening = 1 / (deviations + 0.1 * deviations.mean() + 1e-6)
        gains.append(evening / evening.mean())
    return np.concatenate(gains).astype(np.float32)


def _folds(sample: Sample) -> Integers:
    """Give each passage a fold: its text's, unless that would take its whole label away."""
    _, firsts, sizes = np.unique(sample.texts, return_index=True, return_counts=True)
    labels = sample.labels[firsts]
    ranks = labels.argsort(kind="stable").argsort().repeat(sizes)
    distinct, counts = np.unique(labels, return_counts=True)
    is_alone = np.isin(sample.labels, distinct[counts == 1])
    return np.where(is_alone, np.arange(len(ranks)), ranks) % _FOLDS


def _originals(sample: Sample) -> Integers:
    """Return the first passage that each one repeats, in its words or all but; or else itself."""
    vectors, wordings = sample.vectors, sample.wordings
    usual_distance = 1 - np.square(vectors.mean(0)).sum()
    originals = np.arange(len(vectors))
    for start in range(0, len(vectors), _ROWS_AT_ONCE):
        rows = slice(start, start + _ROWS_AT_ONCE)
        repeats = 1 - vectors[rows] @ vectors.T <= _COPY_DISTANCE * usual_distance + 1e-5
        repeats |= (wordings[rows, None] == wordings) & (wordings != NO_WORDING)
        for row, first in enumerate(repeats.argmax(1).tolist(), start):
            originals[row] = originals[first]
    return originals


def _scale(nearness: Floats, distinct: Integers, sizes: Integers, earlier: Scale | None) -> Scale:
    """Rank by the `distinct` passages, as among ties the least change would move a rank far."""
    if earlier:
        scale = earlier.with_passages(nearness[distinct])
    else:
        scale = Scale(np.sort(nearness[distinct]), nearness[:0], sizes[:0])
    scores = np.append(scale.scores, scale.text_scores(nearness, sizes))
    return Scale(scale.nearness, scores, np.append(scale.sizes, sizes))
