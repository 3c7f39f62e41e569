"""The figures that both methods find, for the words of many inputs laid end to end."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from capstext.text.bags import Integers

Floats = NDArray[np.floating]


class Terms(NamedTuple):
    """A last axis of 2 holds the predicted label, and the one that it is contrasted with."""

    labels: Integers  # [inputs, 2]
    confidences: Floats  # [inputs]
    scores: Floats  # [inputs, 2]
    biases: Floats | None  # [inputs, 2]
    words: Floats  # [words, 2]


def label_pairs(probabilities: Floats, best: Integers, against: int | None) -> Integers:
    """Pair each best label with `against`, or the runner-up where they are equal: [inputs, 2]."""
    rows = np.arange(len(probabilities))
    others = probabilities.copy()
    others[rows, best] = -np.inf
    rivals = others.argmax(1)
    if against is not None:
        rivals[best != against] = against
    return np.stack([best, rivals], 1)
