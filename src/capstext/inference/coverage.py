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
# A described label covers texts that are this near to it, as a share of how near its own are.
_COVERED_FROM = 0.65
_LEAST_OWN_NEARNESS = 0.45  # of the best covered quarter's, in case a label has no texts here
# A theme's texts are nearer to their neighbours than this share of the covered texts are.
_LOOSEST_SHARE = 0.45
# Odd texts of a label are far from everything, whereas those of a missing theme are near to each
# other. So the densest texts gain this much on the loosest, and those of this rank gain nothing.
_DENSITY_WEIGHT = 0.25
_NEUTRAL_RANK = 0.42


class Coverage(NamedTuple):
    gaps: Floats  # [texts]: how far each is beyond what the labels cover; negative if within
    density: Floats  # [texts]: how near each is to its neighbours

    def is_of_missing_theme(self) -> NDArray[np.bool_]:
        """Say which texts are uncovered, and are no strays either."""
        is_uncovered = self.gaps >= 0
        if is_uncovered.all():
            return is_uncovered
        loosest = np.quantile(self.density[~is_uncovered], _LOOSEST_SHARE)
        return is_uncovered & (self.density >= loosest)

    def evidence(self) -> Floats:
        """Weigh both signs for each text. A group is a missing theme if its mean is positive."""
        ranks = (self.density.argsort().argsort() + 0.5) / len(self.density)
        return np.asarray(self.gaps + _DENSITY_WEIGHT * (ranks - _NEUTRAL_RANK), np.float32)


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

    gaps = novelty[groups].mean(1) - _novelty_limit(novelty)
    if isinstance(described, anchors.Anchors):
        group_means = unit_rows(np.stack([directions[group].mean(0) for group in groups]))
        gaps = np.maximum(gaps, _COVERED_FROM - _relative_nearness(group_means, described.labels))
    return Coverage(gaps, np.take_along_axis(similarities, groups, 1).mean(1))


def _relative_nearness(directions: Floats, labels: Floats) -> Floats:
    """Return how near each text is to a label, where 1 is as near as that label's own texts.

    Some descriptions are far even from their own texts, so each label has its own scale. Its own
    texts are taken to be its nearest, half as many as an even share of the pool would give it.
    """
    nearness = directions @ labels.T  # [texts, labels]
    own_count = max(len(directions) // len(labels) // 2, 1)
    of_own = np.sort(nearness, 0)[-own_count]
    least = max(_LEAST_OWN_NEARNESS * float(np.quantile(nearness.max(1), 0.75)), 1e-6)
    relative: Floats = (nearness / np.maximum(of_own, least)).max(1)
    return relative


def _novelty_limit(novelty: Floats) -> float:
    """Novelty is a rank among ordinary texts, so their count at its top is binomial."""
    expected = _MOST_NOVEL_SHARE * len(novelty)
    has_excess = (novelty > 1 - _MOST_NOVEL_SHARE).sum() > expected + 2 * np.sqrt(expected)
    return _NOVEL_FROM if has_excess else _SURELY_NOVEL_FROM
