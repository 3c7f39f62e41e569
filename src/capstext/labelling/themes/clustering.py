"""Group text vectors by k-means, with as many groups as stand apart best."""

import warnings

import numpy as np
from sklearn.cluster import AgglomerativeClustering, KMeans
from sklearn.decomposition import PCA
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics import silhouette_score
from sklearn.metrics.pairwise import cosine_distances

from capstext.scoring.text_vectors import unit_rows
from capstext.text.bags import Floats, Integers

_AXES = 50
_TEXTS_PER_AXIS = 5  # in a small pile, further axes would only tell single texts apart
_COUNTS = (2, 3, 4, 5, 6, 7, 8, 10, 12, 15, 18, 22, 27, 33, 40, 50)  # more are too many to read
_MIN_MEAN_SIZE = 5
_SCORED_TEXTS = 2000
_NEARLY_AS_GOOD = 0.95  # of the best silhouette, which fewer groups are allowed to have

UNGROUPED = -1
# The mean size of small groups, which is less in a pile that would have too few of them.
_SMALL_SIZE = 12
_SMALLEST_SIZE = 4
_MIN_SMALL_GROUPS = 25
_LEAST_EVIDENCE = -0.05  # of a point that stays in its group
_SAME_THEME = 0.5  # the cosine of two groups' means, seen from the centre of the whole pile


def reduced(vectors: Floats) -> Floats:
    """Centre a pile's vectors, and keep their main axes, at unit length."""
    axes = min(max(len(vectors) // _TEXTS_PER_AXIS, 2), _AXES, *vectors.shape)
    if not np.ptp(vectors, axis=0).any():
        return np.zeros((len(vectors), 1), np.float32)
    return unit_rows(PCA(axes, random_state=0).fit_transform(vectors))


def cluster(points: Floats, count: int | None) -> Integers:
    """Return each point's group. Without a `count`, the silhouette chooses one."""
    if count:
        return _k_means(points, min(count, len(points)), tries=10)
    scores = {}
    for each in _COUNTS:
        if each * _MIN_MEAN_SIZE > len(points):
            break
        groups = _k_means(points, each, tries=2)
        sample = slice(None, None, 1 + len(points) // _SCORED_TEXTS)
        if len(set(groups[sample].tolist())) > 1:
            scores[each] = silhouette_score(points[sample], groups[sample], metric="cosine")
    enough = _NEARLY_AS_GOOD * max(scores.values(), default=0)
    chosen = next((each for each, score in scores.items() if score >= enough), 1)
    return _k_means(points, chosen, tries=10)


def uncovered_groups(points: Floats, evidence: Floats) -> Integers:
    """Group the regions whose mean `evidence` is positive. The other points get `UNGROUPED`.

    Small groups keep a rare theme apart from its neighbours. Those that are alike are then joined.
    """
    size = int(np.clip(len(points) // _MIN_SMALL_GROUPS, _SMALLEST_SIZE, _SMALL_SIZE))
    _, small = np.unique(_k_means(points, max(len(points) // size, 1), 2), return_inverse=True)
    (kept,) = np.nonzero(np.bincount(small, evidence) >= 0)
    joined = np.full(small.max() + 1, UNGROUPED)
    if len(kept) > 1:
        means = np.stack([points[small == number].mean(0) for number in kept])
        joining = AgglomerativeClustering(
            None, metric="precomputed", linkage="average", distance_threshold=1 - _SAME_THEME
        )
        joined[kept] = joining.fit_predict(cosine_distances(means))
    else:
        joined[kept] = 0
    return np.where(evidence >= _LEAST_EVIDENCE, joined[small], UNGROUPED)


def _k_means(points: Floats, count: int, tries: int) -> Integers:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)  # points that coincide form one group
        groups: Integers = KMeans(count, n_init=tries, random_state=0).fit_predict(points)
    return groups
