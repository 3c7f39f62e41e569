"""The figures that both methods find, for the words of many inputs laid end to end."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from capstext.text.bags import Integers

Floats = NDArray[np.floating]

OPEN = -1  # in place of a label's number, leaves the choice to the explainer


class Terms(NamedTuple):
    """A last axis of 2 holds the explained label, and the one that it is contrasted with."""

    labels: Integers  # [inputs, 2]
    confidences: Floats  # [inputs]
    scores: Floats  # [inputs, 2]
    biases: Floats | None  # [inputs, 2]
    words: Floats  # [words, 2]


def label_pairs(
    probabilities: Floats, chosen: Integers | list[list[int]], wanted: Integers
) -> Integers:
    """Fill in the pairs of labels that are wanted, [inputs, 2].

    `chosen` has each input's answer, as a label's number or a list of them. A first label that is
    left open is the likeliest of the answer. A second is the likeliest outside the answer, and
    that also replaces one that equals the first.
    """
    is_given = np.zeros(probabilities.shape, bool)
    if isinstance(chosen, np.ndarray):
        is_given[np.arange(len(chosen)), chosen] = True
    else:
        for row, numbers in zip(is_given, chosen, strict=True):
            row[numbers] = True
    # Probabilities are at most 1, so a shift of 2 puts one group of labels before the other.
    likeliest_given = np.where(is_given, probabilities.astype(float) + 2, probabilities).argmax(1)
    firsts = np.where(wanted[:, 0] == OPEN, likeliest_given, wanted[:, 0])
    others = np.where(is_given, probabilities - 2, probabilities)
    others[np.arange(len(firsts)), firsts] = -np.inf
    is_open = (wanted[:, 1] == OPEN) | (wanted[:, 1] == firsts)
    return np.stack([firsts, np.where(is_open, others.argmax(1), wanted[:, 1])], 1)
