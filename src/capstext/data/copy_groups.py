"""Gather copies and near copies into the groups that no split may divide."""

from collections import Counter
from collections.abc import Callable

import numpy as np

from capstext.data.corpus import Corpus
from capstext.data.near_copies import Hashes, Pairs

# It gives each example a number that is equal within a group, whatever the order of the rows.
Grouping = Callable[[Corpus], Hashes]

_MIN_GROUPS = 10  # the usual hold-out is a tenth
# Texts that make up this much of the data, or of a label, are its template and not an accident.
_TEMPLATE_TEXTS = 10
_SHARE_OF_DATA = 0.1
_SHARE_OF_LABEL = 0.5


def copy_groups(corpus: Corpus) -> Hashes:
    """Name each example's group by the smallest of its hashes. A text alone keeps its own hash."""
    hashes = corpus.hashes()
    fingerprints = corpus.fingerprints
    ever_looser_pairs = (
        fingerprints.same_wordings(),
        fingerprints.two_words_apart(),
        # Four words can be all that a ticket says among its boilerplate, so the label decides.
        _with_the_same_label(corpus, fingerprints.four_words_apart()),
    )
    groups = hashes
    for pairs in ever_looser_pairs:
        joined = _joined(groups, pairs)
        joined = np.where(_are_templates(corpus, hashes, joined), groups, joined)
        if len(np.unique(joined)) >= _MIN_GROUPS:
            groups = joined
    return groups


def exact_groups(corpus: Corpus) -> Hashes:
    """Join only texts that differ in case or spacing, as the splits of earlier releases did."""
    return corpus.hashes()


def _with_the_same_label(corpus: Corpus, pairs: Pairs) -> Pairs:
    labels = np.array(corpus.strata(), object)
    for rows, others in pairs:
        is_same = labels[rows] == labels[others]
        yield rows[is_same], others[is_same]


def _joined(groups: Hashes, pairs: Pairs) -> Hashes:
    """Merge the groups of each pair of rows, by union and find."""
    names, numbers = np.unique(groups, return_inverse=True)
    parents = list(range(len(names)))

    def root(number: int) -> int:
        while parents[number] != number:
            parents[number] = parents[parents[number]]
            number = parents[number]
        return number

    for rows, others in pairs:
        links = np.stack([numbers[rows], numbers[others]], 1)
        for one, other in links[links[:, 0] != links[:, 1]].tolist():
            lower, higher = sorted((root(one), root(other)))
            parents[higher] = lower
    roots = np.array([root(number) for number in range(len(names))], np.intp)
    return names[roots[numbers]]


def _are_templates(corpus: Corpus, hashes: Hashes, groups: Hashes) -> list[bool]:
    """Say of each example whether its group is too large to go to one side."""
    _, distinct_rows = np.unique(hashes, return_index=True)
    strata = corpus.strata()
    labels = [strata[row] for row in distinct_rows]
    distinct_groups = groups[distinct_rows].tolist()
    label_sizes = Counter(labels)
    group_sizes = Counter(distinct_groups)
    templates = set()
    for (group, label), count in Counter(zip(distinct_groups, labels, strict=True)).items():
        fills_data = group_sizes[group] > max(_TEMPLATE_TEXTS, _SHARE_OF_DATA * len(labels))
        fills_label = count > max(_TEMPLATE_TEXTS, _SHARE_OF_LABEL * label_sizes[label])
        if fills_data or fills_label:
            templates.add(group)
    return [group in templates for group in groups.tolist()]
