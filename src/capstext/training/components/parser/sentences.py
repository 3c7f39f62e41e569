"""The sentences that a parser learns from, and new ones that are made by swapping subtrees.

A phrase can stand in for any other with the same relation, whose own head has the same tag and lies
on the same side of the same kind of word (Dehouck and Gómez-Rodríguez, 2020). The whole tag must
match, so that agreement survives.
"""

import random
from collections import defaultdict
from collections.abc import Hashable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from capstext.text.bags import Integers
from capstext.text.parsing import WINDOW_WORDS, heads_within
from capstext.text.trees import NO_HEAD, ROOT

_SWAPPED_SHARE = 0.5  # of the sentences, in each epoch
_WORDS_PER_SWAP = 6
_MOST_GROWTH = 1.5
_SHORT_SENTENCE = 30  # any may grow to this many words


class Sentence(NamedTuple):
    words: Integers  # [words]: their places among all the words of the corpus
    heads: Integers  # [words]

    def windows(self) -> Iterator["Sentence"]:
        """Cut a sentence that is too long, and forget the arcs between its parts."""
        count = -(-len(self.words) // WINDOW_WORDS)
        for places in np.array_split(np.arange(len(self.words)), count):
            yield Sentence(self.words[places], heads_within(self.heads[places], places[0]))


class _Subtree(NamedTuple):
    sentence: Sentence
    start: int
    end: int
    top: int  # the place of the word that heads it
    alike: list["_Subtree"]  # those that may replace it, with itself


class Swapper:
    def __init__(
        self, sentences: Sequence[Sentence], relations: Integers, tags: Integers, classes: Integers
    ) -> None:
        """Take each word's relation, tag and word class, [words of the corpus]."""
        self._sentences = sentences
        by_kind: dict[Hashable, list[_Subtree]] = defaultdict(list)
        found: list[list[_Subtree]] = []
        for sentence in sentences:
            found.append([])
            for start, end, top in _unbroken_subtrees(sentence.heads.tolist()):
                head = sentence.heads[top] - 1
                word, parent = sentence.words[top], sentence.words[head]
                alike = by_kind[relations[word], tags[word], classes[parent], head < top]
                alike.append(_Subtree(sentence, start, end, top, alike))
                found[-1].append(alike[-1])
        self._subtrees = [[each for each in own if len(each.alike) > 1] for own in found]

    def varied(self, draw: random.Random) -> list[Sentence]:
        """Return every sentence, of which some have had subtrees replaced."""
        return [
            _with_swaps(sentence, subtrees, draw)
            if subtrees and draw.random() < _SWAPPED_SHARE
            else sentence
            for sentence, subtrees in zip(self._sentences, self._subtrees, strict=True)
        ]


def _unbroken_subtrees(heads: list[int]) -> Iterator[tuple[int, int, int]]:
    """Yield the start, end and top of each subtree that has no gap, if the tree is whole."""
    if NO_HEAD in heads:
        return
    below: list[list[int]] = [[] for _ in heads]
    for place in range(len(heads)):
        ancestor = place
        while ancestor >= 0:
            below[ancestor].append(place)
            ancestor = heads[ancestor] - 1
    for top, places in enumerate(below):
        if heads[top] != ROOT and places[-1] - places[0] + 1 == len(places):
            yield places[0], places[-1] + 1, top


def _with_swaps(sentence: Sentence, subtrees: list[_Subtree], draw: random.Random) -> Sentence:
    words, heads = sentence
    longest = min(max(_MOST_GROWTH * len(words), _SHORT_SENTENCE), WINDOW_WORDS)
    chosen: list[_Subtree] = []
    for each in draw.choices(subtrees, k=1 + len(words) // _WORDS_PER_SWAP):
        if all(each.end <= other.start or each.start >= other.end for other in chosen):
            chosen.append(each)
    # From the right, so that the places of those still to come stay as they are.
    for old in sorted(chosen, key=lambda each: -each.start):
        new = draw.choice(old.alike)
        growth = (new.end - new.start) - (old.end - old.start)
        if len(words) + growth > longest:
            continue
        heads = np.where(heads > old.end, heads + growth, heads)
        new_heads = new.sentence.heads[new.start : new.end] - new.start + old.start
        new_heads[new.top - new.start] = heads[old.top]
        heads = np.concatenate([heads[: old.start], new_heads, heads[old.end :]])
        new_words = new.sentence.words[new.start : new.end]
        words = np.concatenate([words[: old.start], new_words, words[old.end :]])
    return Sentence(words, heads)
