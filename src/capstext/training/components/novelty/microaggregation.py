"""Put vectors in small groups of similar ones, whose means give no single text away.

This is microaggregation (Domingo-Ferrer and Mateo-Sanz, 2002): the vector that is farthest from
the centre takes its nearest neighbours, and so on with the rest.
"""

import numpy as np

from capstext.text.bags import Floats, Integers

_UNGROUPED = -1


def group_means(vectors: Floats, labels: Integers, texts: Integers, min_texts: int) -> Floats:
    """Return the mean of each group, [groups, dimensions]. With too few texts there is none.

    A group has vectors of at least `min_texts` texts, and keeps to one label where it can.
    """
    groups = np.full(len(vectors), _UNGROUPED)
    for label in np.unique(labels):
        _form_groups(groups, np.flatnonzero(labels == label), vectors, texts, min_texts)
    _form_groups(groups, np.flatnonzero(groups == _UNGROUPED), vectors, texts, min_texts)
    _join_nearest(groups, np.arange(len(vectors)), vectors)
    means = [vectors[groups == group].mean(0) for group in range(groups.max(initial=-1) + 1)]
    return np.array(means, np.float32).reshape(-1, vectors.shape[1])


def _form_groups(
    groups: Integers, rows: Integers, vectors: Floats, texts: Integers, min_texts: int
) -> None:
    """Give these rows new groups, if they come from enough texts."""
    if not len(rows):
        return
    own = vectors[rows]
    number = groups.max() + 1
    is_free = np.ones(len(rows), bool)
    for first in (own @ own.mean(0)).argsort(kind="stable"):
        if not is_free[first]:
            continue
        nearest = (-(own @ own[first])).argsort(kind="stable")
        nearest = nearest[is_free[nearest]]
        _, one_of_each_text = np.unique(texts[rows[nearest]], return_index=True)
        if len(one_of_each_text) < min_texts:
            break
        members = nearest[np.sort(one_of_each_text)[:min_texts]]
        groups[rows[members]] = number
        is_free[members] = False
        number += 1
    _join_nearest(groups, rows, vectors)


def _join_nearest(groups: Integers, rows: Integers, vectors: Floats) -> None:
    """Put those of these rows that are left over in the group of the nearest of the others."""
    left = rows[groups[rows] == _UNGROUPED]
    placed = rows[groups[rows] != _UNGROUPED]
    if len(left) and len(placed):
        groups[left] = groups[placed[(vectors[left] @ vectors[placed].T).argmax(1)]]
