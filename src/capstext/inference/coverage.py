"""Find the texts of a pool that none of a model's labels covers.

One text alone says little, so each is judged together with its nearest neighbours in the pool.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from capstext.components import anchors
from capstext.inference.pipeline import Pipeline
from capstext.scoring.text_vectors import unit_parts, unit_rows
from capstext.text.bags import Floats

_MAX_NEIGHBOURS = 6
_TEXTS_PER_NEIGHBOUR = 20  # a small pool has small themes
# The mean novelty from which a text and its neighbours are uncovered. Every pool has some novel
# texts, so it is the lower one only where the pool has more of the most novel than by chance.
_NOVEL_FROM = 0.75
_SURELY_NOVEL_FROM = 0.9
_MOST_NOVEL_SHARE = 0.05
# Of the nearness to a label that the best covered quarter of the pool has.
_FAR_FROM_ANCHORS = 0.45
# A theme's texts are nearer to their neighbours than this share of the covered texts are.
_LOOSEST_SHARE = 0.45


class Coverage(NamedTuple):
    is_uncovered: NDArray[np.bool_]  # [texts]
    is_scattered: NDArray[np.bool_]  # [texts]: whether few others are like it, as with stray texts


def coverage_of(pipeline: Pipeline, vectors: Floats, novelty: Floats) -> Coverage:
    """Take distinct texts' `text_vectors`, [texts, dimensions], and their novelty, [texts]."""
    described = pipeline.components.get(anchors.NAME)
    if isinstance(described, anchors.Anchors):
        directions = described.directions(vectors)
    else:
        pieces = pipeline.scorer.featuriser.pieces
        widths = pieces.widths if pieces else [vectors.shape[1]]
        directions = unit_parts(vectors - vectors.mean(0), widths)
    similarities = directions @ directions.T
    neighbours = np.clip(len(vectors) // _TEXTS_PER_NEIGHBOUR, 2, _MAX_NEIGHBOURS)
    size = min(1 + neighbours, len(vectors))
    groups = np.argpartition(-similarities, size - 1)[:, :size]  # [texts, size], with itself

    is_uncovered = novelty[groups].mean(1) >= _novelty_limit(novelty)
    if isinstance(described, anchors.Anchors):
        group_means = unit_rows(np.stack([directions[group].mean(0) for group in groups]))
        nearness = (group_means @ described.labels.T).max(1)
        is_uncovered |= nearness < _FAR_FROM_ANCHORS * np.quantile(nearness, 0.75)

    density = np.take_along_axis(similarities, groups, 1).mean(1)
    loosest = 0.0 if is_uncovered.all() else np.quantile(density[~is_uncovered], _LOOSEST_SHARE)
    return Coverage(is_uncovered, density < loosest)


def _novelty_limit(novelty: Floats) -> float:
    """Novelty is a rank among ordinary texts, so their count at its top is binomial."""
    expected = _MOST_NOVEL_SHARE * len(novelty)
    has_excess = (novelty > 1 - _MOST_NOVEL_SHARE).sum() > expected + 2 * np.sqrt(expected)
    return _NOVEL_FROM if has_excess else _SURELY_NOVEL_FROM
