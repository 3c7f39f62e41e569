"""Probabilities among the sequences of tags that a scheme allows.

A sequence weighs the product of its tags' probabilities, or nothing if it is not valid. This is a
linear-chain CRF with fixed transitions. Every function takes many sentences laid end to end.
"""

from collections.abc import Sequence
from itertools import product

import numpy as np
from numpy.typing import NDArray

from .bags import Floats, Integers, spans, starts_of
from .spans import OUTSIDE, Scheme, continues_span, may_follow, span_label

Doubles = NDArray[np.float64]
Flags = NDArray[np.bool_]

MIN_PROBABILITY = 1e-30
# Neither rules a step out altogether, so that a sentence gets tags even where the model's few
# allow no valid sequence.
_FORBIDDEN_SCORE = -1e9
_FORBIDDEN_WEIGHT = 1e-100
_END = -1  # in place of a tag's number, what stands before and after a sentence


class Transitions:
    """Which tag may follow which. The tables' last row and column stand for a sentence's ends."""

    def __init__(self, tags: Sequence[str], scheme: Scheme) -> None:
        pairs = list(product([*tags, OUTSIDE], repeat=2))
        shape = len(tags) + 1, len(tags) + 1
        self.allowed: Flags = np.reshape([may_follow(a, b, scheme) for a, b in pairs], shape)
        self.continues: Flags = np.reshape([continues_span(a, b) for a, b in pairs], shape)
        self.weights: Doubles = np.where(self.allowed, 1.0, _FORBIDDEN_WEIGHT)
        labels = [span_label(tag) for tag in tags]
        self.is_in_span: Flags = np.array([label is not None for label in labels])  # [tags]
        # [tags, tags]
        self.same_label: Flags = np.array([[a == b for b in labels] for a in labels])

    def likeliest(self, probabilities: Floats, sizes: Integers) -> Integers:
        """Return each word's tag in its sentence's likeliest valid sequence, [words]."""
        best: Integers = probabilities.argmax(1)
        if not len(best):
            return best
        sizes = sizes[sizes > 0]
        starts = starts_of(sizes)
        is_valid = np.logical_and.reduceat(self.allowed[tags_before(best, sizes), best], starts)
        is_valid &= self.allowed[best[starts + sizes - 1], _END]
        for start, size in zip(starts[~is_valid], sizes[~is_valid], strict=True):
            best[start : start + size] = self._viterbi(probabilities[start : start + size])
        return best

    def spans_in(self, tags: Integers, sizes: Integers) -> tuple[Integers, Integers]:
        """Return the first row and the length of each span that these tags mark."""
        is_continued = self.continues[tags_before(tags, sizes), tags]
        (firsts,) = np.nonzero(~is_continued)
        lengths = np.diff(firsts, append=len(tags))
        is_span = self.is_in_span[tags[firsts]]
        return firsts[is_span], lengths[is_span]

    def _viterbi(self, probabilities: Floats) -> list[int]:
        steps = np.where(self.allowed, 0, _FORBIDDEN_SCORE)
        scores = np.log(np.maximum(probabilities, MIN_PROBABILITY), dtype=float)  # [words, tags]
        totals = steps[_END, :-1] + scores[0]  # [tags], of the best path that ends in each
        sources = []  # for each later word, the best tag before each of its own
        for word in scores[1:]:
            paths = totals[:, None] + steps[:-1, :-1]
            sources.append(paths.argmax(0).astype(np.int16))
            totals = paths.max(0) + word
        path = [int((totals + steps[:-1, _END]).argmax())]
        for source in reversed(sources):
            path.append(int(source[path[-1]]))
        return path[::-1]


class Lattice:
    """All the valid sequences of some sentences, summed by the forward-backward algorithm."""

    def __init__(self, transitions: Transitions, probabilities: Floats, sizes: Integers) -> None:
        """Take what the network makes of each word alone, [words, tags]."""
        self._transitions = transitions
        self._sizes = sizes[sizes > 0]
        tag_weights = np.maximum(probabilities, MIN_PROBABILITY, dtype=float)
        weights = transitions.weights
        # Each is [words, tags]: the weight of a sentence up to a word with that tag, or from it on.
        self._forward = _forward(tag_weights, self._sizes, weights)
        self._backward = _forward(tag_weights[::-1], self._sizes[::-1], weights.T)[::-1]
        self.marginals = _normalised(self._forward * self._backward / tag_weights)

    def span_probabilities(self, tags: Integers, firsts: Integers, lengths: Integers) -> Doubles:
        """Return the probability of each span in `tags`, [spans]: its label, with both its ends.

        It counts every way to write the span, of which IOB1 and IOE1 have two.
        """
        transitions = self._transitions
        forward = self._forward
        steps = transitions.weights[:-1, :-1]
        continuing = steps * transitions.continues[:-1, :-1]
        lasts = firsts + lengths - 1
        is_sentence_start = np.zeros(len(tags) + 1, bool)
        is_sentence_start[starts_of(self._sizes)] = is_sentence_start[-1] = True

        # [spans, tags]: given the current word's tag, the chance that the span holds up to there.
        holds = transitions.same_label[tags[firsts]].astype(float)
        has_before = ~is_sentence_start[firsts]
        before = forward[firsts[has_before] - 1]
        holds[has_before] *= (before @ (steps - continuing)) / (before @ steps)
        unfinished = np.arange(len(firsts))
        for step in range(1, lengths.max(initial=0)):
            unfinished = unfinished[lengths[unfinished] > step]
            before = forward[firsts[unfinished] + step - 1]
            holds[unfinished] = ((before * holds[unfinished]) @ continuing) / (before @ steps)
        has_after = ~is_sentence_start[lasts + 1]
        after = self._backward[lasts[has_after] + 1]
        holds[has_after] *= (after @ (steps - continuing).T) / (after @ steps.T)
        return np.asarray((holds * self.marginals[lasts]).sum(1))


def tags_before(tags: Integers, sizes: Integers) -> Integers:
    """Return the tag before each word's, which indexes the tables of `Transitions`."""
    before = np.roll(tags, 1)
    before[starts_of(sizes)[sizes > 0]] = _END
    return before


def _forward(tag_weights: Doubles, sizes: Integers, weights: Doubles) -> Doubles:
    """Weigh each sentence's beginnings by their last tag, [words, tags], scaled to sum to 1.

    All the sentences advance together, so the steps are as many as the longest has words.
    """
    # How many sentences have a first word, a second word, and so on.
    counts = np.bincount(sizes)[:0:-1].cumsum()[::-1]
    longest_first = starts_of(sizes)[np.argsort(-sizes)]
    places = np.repeat(np.arange(len(counts)), counts)
    rows = longest_first[spans(np.zeros_like(counts), counts)] + places
    packed = tag_weights[rows]  # every first word, then every second word

    steps = np.ascontiguousarray(weights[:-1, :-1])
    ones = np.ones((tag_weights.shape[1], 1))
    arriving = weights[_END:, :-1]
    for first, count in zip(starts_of(counts).tolist(), counts.tolist(), strict=True):
        words = packed[first : first + count]
        words *= arriving[:count]
        words /= words.dot(ones)  # several times faster than `sum` over so short an axis
        arriving = words.dot(steps)
    forward: Doubles = np.empty_like(packed)
    forward[rows] = packed
    return forward


def _normalised(weights: Doubles) -> Doubles:
    return np.asarray(weights / weights.dot(np.ones((weights.shape[1], 1))))
