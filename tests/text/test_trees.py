"""Decoding trees, held to a search through all of them."""

from itertools import product

import numpy as np
import pytest
from toy_trees import is_tree

from capstext.text.trees import NO_HEAD, best_tree, completed_tree, find_cycle, joined_tree


def all_trees(words):
    return np.array([heads for heads in product(range(words + 1), repeat=words) if is_tree(heads)])


def random_tree(words, draw):
    order = (draw.permutation(words) + 1).tolist()
    heads = {word: order[draw.integers(place)] if place else 0 for place, word in enumerate(order)}
    return [heads[word] for word in range(1, words + 1)]


@pytest.mark.parametrize("words", [1, 2, 3, 5])
def test_the_best_tree_is_found_with_and_without_given_arcs(words):
    trees, draw = all_trees(words), np.random.default_rng(words)
    for _ in range(150):
        scores = draw.normal(0, 3, (words, words + 1)).astype(np.float32)
        scores[:, 0] += draw.choice([-8, 0, 8])  # no word wants to be the root, or all do
        totals = scores[np.arange(words), trees].sum(1)
        assert best_tree(scores) == trees[totals.argmax()].tolist()

        given = np.where(draw.random(words) < 0.5, random_tree(words, draw), NO_HEAD)
        agree = ((trees == given) | (given == NO_HEAD)).all(1)
        assert completed_tree(scores, given) == trees[agree][totals[agree].argmax()].tolist()


def test_the_parts_of_a_sentence_are_joined_around_given_arcs():
    draw = np.random.default_rng(0)
    for _ in range(300):
        proposed = random_tree(6, draw) + [head and head + 6 for head in random_tree(6, draw)]
        given = np.where(draw.random(12) < draw.random(), random_tree(12, draw), NO_HEAD).tolist()
        joined = joined_tree(proposed, given)
        assert is_tree(joined)
        assert all(known in (NO_HEAD, head) for known, head in zip(given, joined, strict=True))
    assert joined_tree([2, 0, 0, 3], [NO_HEAD] * 4) == [2, 0, 2, 3]


@pytest.mark.parametrize(
    ("heads", "cycle"),
    [([2, 0, 2], []), ([NO_HEAD, 1, 2], []), ([0, 2], [2]), ([3, 0, 4, 5, 3], [3, 4, 5])],
)
def test_a_cycle_is_found(heads, cycle):
    assert find_cycle(heads) == cycle
