"""Hold-out sets and folds that keep label shares, and keep near copies of a text on one side."""

import random
from collections import defaultdict

from capstext.data.copy_groups import Grouping, copy_groups
from capstext.data.corpus import Corpus
from capstext.data.labels import Label
from capstext.errors import CapstextError

Split = tuple[list[int], list[int]]  # the rows to train on, and the rows to score


def hold_out(corpus: Corpus, share: float, seed: int, grouping: Grouping = copy_groups) -> Split:
    """Set aside about `share` of the examples, but never the last text of a class."""
    held: list[int] = []
    owed = 0.0  # how many examples the hold-out is still short of its share
    for groups in _groups_by_class(corpus, seed, grouping):
        owed += share * sum(map(len, groups))
        for group in groups[1:]:
            if owed >= len(group) / 2:
                held += group
                owed -= len(group)
        owed = min(owed, 1)  # a class does not make up for rare ones that could spare nothing
    return _split_holding_out(held, len(corpus))


def make_folds(
    corpus: Corpus, count: int, seed: int, grouping: Grouping = copy_groups
) -> list[Split]:
    """Make `count` splits, in which each example is scored exactly once."""
    groups = [group for groups in _groups_by_class(corpus, seed, grouping) for group in groups]
    if count not in range(2, len(groups) + 1) or isinstance(count, float):
        raise CapstextError(
            f"--folds must be between 2 and the number of distinct examples, {len(groups)}, "
            f"not {count!r}."
        )
    splits = []
    for fold in range(count):
        held = [row for group in groups[fold::count] for row in group]
        splits.append(_split_holding_out(held, len(corpus)))
    return splits


def _groups_by_class(corpus: Corpus, seed: int, grouping: Grouping) -> list[list[list[int]]]:
    """List each class's groups of rows that must stay together, in random order."""
    copies: dict[int, list[int]] = defaultdict(list)
    for row, key in enumerate(grouping(corpus).tolist()):
        copies[key].append(row)
    # Sorting first makes the split independent of the order of the rows.
    groups = [copies[key] for key in sorted(copies)]
    random.Random(seed).shuffle(groups)
    classes: dict[Label | None, list[list[int]]] = defaultdict(list)
    class_of = corpus.strata()
    for group in groups:
        classes[class_of[group[0]]].append(group)
    return list(classes.values())


def _split_holding_out(held: list[int], total: int) -> Split:
    return sorted(set(range(total)).difference(held)), sorted(held)
