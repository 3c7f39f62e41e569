"""Gather copies and near copies into the groups that no split may divide."""

from collections import Counter
from collections.abc import Callable

import numpy as np

from capstext.data.corpus import Corpus
from capstext.data.near_copies import Hashes, Pairs

# It gives each example a number that is equal within a group, whatever the order of the rows.
Grouping = Callable[[Corpus], Hashes]

_LEAST_GROUPS = 10  # the usual hold-out is a tenth
# Texts that make up this much of the data, or of a label, are its template and not an accident.
_TEMPLATE_TEXTS, _SHARE_OF_DATA, _SHARE_OF_LABEL = 10, 0.1, 0.5


def copy_groups(corpus: Corpus) -> Hashes:
    """Name each example's group by the least of its hashes. A text alone keeps its own hash."""
    hashes, prints = corpus.hashes(), corpus.fingerprints
    groups = hashes
    # Four words can be all that a ticket says among its boilerplate, so there the label decides.
    further = _with_the_same_label(corpus, prints.four_words_apart())
    for pairs in prints.same_wordings(), prints.two_words_apart(), further:
        joined = _joined(groups, pairs)
        joined = np.where(_are_templates(corpus, hashes, joined), groups, joined)
        if len(np.unique(joined)) >= _LEAST_GROUPS:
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
            least, greatest = sorted((root(one), root(other)))
            parents[greatest] = least
    roots = np.array([root(number) for number in range(len(names))], np.intp)
    return names[roots[numbers]]


def _are_templates(corpus: Corpus, hashes: Hashes, groups: Hashes) -> list[bool]:
    """Say of each example whether its group is too large to go to one side."""
    _, distinct = np.unique(hashes, return_index=True)
    strata = corpus.strata()
    labels, names = [strata[row] for row in distinct], groups[distinct].tolist()
    label_sizes, group_sizes = Counter(labels), Counter(names)
    templates = {
        name
        for (name, label), count in Counter(zip(names, labels, strict=True)).items()
        if group_sizes[name] > max(_TEMPLATE_TEXTS, _SHARE_OF_DATA * len(distinct))
        or count > max(_TEMPLATE_TEXTS, _SHARE_OF_LABEL * label_sizes[label])
    }
    return [name in templates for name in groups.tolist()]
