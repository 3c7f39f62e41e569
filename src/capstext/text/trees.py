"""Dependency trees: check one, and find the best one for the scores of a sentence's arcs.

Words count from 1, as in CoNLL-U. `heads[n]` is the head of word n + 1, and 0 is the root.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from .bags import Floats, Integers

ROOT = 0
NO_HEAD = -1  # of a word whose arc is not annotated

FORBIDDEN = -1e6  # the score of an arc that is taken only if no tree does without it
# It outweighs the sum of any tree's scores, and float64 still tells those apart beside it.
_ROOT_COST = 1e10


class Tree(NamedTuple):
    """A sentence's arcs, as far as they are annotated."""

    heads: list[int]
    relations: list[str | None]

    @classmethod
    def blank(cls, words: int) -> "Tree":
        return cls([NO_HEAD] * words, [None] * words)

    @property
    def has_arcs(self) -> bool:
        """Say whether any word has another as its head."""
        return max(self.heads, default=NO_HEAD) > ROOT


def find_cycle(heads: Sequence[int]) -> list[int]:
    """List the words of a cycle, each followed by its head. It is empty if there is none."""
    reached_from = [0] * (len(heads) + 1)
    for start in range(1, len(heads) + 1):
        word = start
        while word > ROOT and not reached_from[word]:
            reached_from[word] = start
            word = heads[word - 1]
        if word > ROOT and reached_from[word] == start:
            cycle = [word]
            while (word := heads[word - 1]) != cycle[0]:
                cycle.append(word)
            return cycle
    return []


def best_tree(scores: Floats) -> list[int]:
    """Return the heads of the best tree that has one root. Its arcs may cross.

    scores: [words, 1 + words], finite, of each word's arc from the root and from each word.
    """
    square = np.full((len(scores) + 1,) * 2, -np.inf)
    square[1:] = scores
    np.fill_diagonal(square, -np.inf)
    heads = square[1:].argmax(1).tolist()
    if heads.count(ROOT) == 1 and not find_cycle(heads):
        return list(heads)
    heads = _chu_liu_edmonds(square.copy())
    if heads.count(ROOT) == 1:
        return list(heads)
    square[:, ROOT] -= _ROOT_COST  # so that no more such arcs are used than the one that must be
    return _chu_liu_edmonds(square)


def _chu_liu_edmonds(scores: NDArray[np.float64]) -> list[int]:
    """Find the best tree with any number of roots, for [dependents, heads], which it overwrites.

    Each cycle of best arcs is contracted into its first word, and opened again at the end.
    """
    heads: Integers = scores.argmax(1)
    contractions = []
    while cycle := find_cycle(heads[1:].tolist()):
        members, own_heads = np.array(cycle), heads[cycle]
        # What it gains to give one of the members another head, [members, heads].
        entering = scores[members] - scores[members, own_heads][:, None]
        leaving = scores[:, members]  # [dependents, members]
        contractions.append((members, own_heads, entering.argmax(0), leaving.argmax(1)))
        merged = cycle[0]
        scores[merged], scores[:, merged] = entering.max(0), leaving.max(1)
        scores[members[1:]] = scores[:, members[1:]] = scores[merged, merged] = -np.inf
        heads = scores.argmax(1)  # the other members are left with the root, until they are opened

    for members, own_heads, entered_by, left_by in reversed(contractions):
        outer_head = heads[members[0]]
        dependents = heads == members[0]
        heads[dependents] = members[left_by[dependents]]
        heads[members] = own_heads
        heads[members[entered_by[outer_head]]] = outer_head
    return list(heads[1:].tolist())


def completed_tree(scores: Floats, heads: Integers) -> list[int]:
    """Return the best tree that has the given `heads`, which hold no cycle and at most one root."""
    (known,) = np.nonzero(heads != NO_HEAD)
    forced = scores.copy()
    forced[known] = FORBIDDEN
    forced[known, heads[known]] = 0
    return best_tree(forced)


def joined_tree(proposed: Sequence[int], given: Sequence[int]) -> list[int]:
    """Make one tree of the trees that were `proposed` for the parts of a sentence.

    The `given` heads come first. A word whose own arc would then close a cycle, or be a second
    root, hangs on the root.
    """
    heads = list(given)
    above = list(range(len(heads) + 1))  # an ancestor of each word; the highest has itself

    def top_of(word: int) -> int:
        while above[word] != word:
            above[word] = above[above[word]]
            word = above[word]
        return word

    for word, head in enumerate(given, 1):
        if head > ROOT:
            above[word] = head
    for word, head in enumerate(proposed, 1):
        if heads[word - 1] == NO_HEAD and head != ROOT and top_of(head) != word:
            heads[word - 1] = above[word] = head
    if ROOT not in heads:
        heads[heads.index(NO_HEAD)] = ROOT
    root = heads.index(ROOT) + 1
    return [root if head == NO_HEAD else head for head in heads]
