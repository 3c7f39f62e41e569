"""Widen doubts about single words to whole entities, with other tags that the scheme allows."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import softmax

from capstext.labelling.noise import Array
from capstext.text.bags import Integers
from capstext.text.sequences import Lattice, Transitions
from capstext.text.spans import Scheme, spans_of

# Keeps the logarithm of a tag that cannot stand somewhere on the scale of the others.
_LEAST_PROBABILITY = 1e-9
# How a tag that nobody doubts weighs against the others, so that it changes only if it must.
_KEEPING = 100.0


class Stretch(NamedTuple):
    """Words that hold whole entities, both as they are tagged and as they might be."""

    start: int
    suggested: list[int]  # the number of each word's tag


class Entities:
    def __init__(self, tags: Sequence[str], scheme: Scheme) -> None:
        self._tags, self._transitions = tags, Transitions(tags, scheme)

    def logits(self, own_logits: Array, sizes: Integers) -> Array:
        """Score each word's tags among its sentence's valid sequences, [words, tags]."""
        lattice = Lattice(self._transitions, softmax(own_logits, 1), sizes)
        return np.asarray(np.log(lattice.marginals + _LEAST_PROBABILITY), np.float32)

    def stretches(
        self, logits: Array, given: list[int | None], preferred: dict[int, int]
    ) -> Iterator[Stretch]:
        """Retag a sentence, [words, tags]. `preferred` has another tag for each doubted word."""
        weights = np.exp(logits, dtype=np.float32)
        for word, tag in enumerate(given):
            if word in preferred:
                weights[word, tag] = 0
                weights[word, preferred[word]] += 1
            elif tag is not None:
                weights[word, tag] = _KEEPING
        new = self._transitions.likeliest(weights, np.array([len(given)])).tolist()
        old = [new[word] if tag is None else tag for word, tag in enumerate(given)]
        changed = {word for word, tag in enumerate(old) if tag != new[word]}
        entities = [
            set(range(span.start, span.end))
            for tags in (old, new)
            for span in spans_of([self._tags[tag] for tag in tags])
        ]
        while grown := [words for words in entities if words & changed and words - changed]:
            changed = changed.union(*grown)
        for start in sorted(word for word in changed if word - 1 not in changed):
            end = next(word for word in range(start, len(given) + 1) if word not in changed)
            if not preferred.keys().isdisjoint(range(start, end)):
                yield Stretch(start, new[start:end])
