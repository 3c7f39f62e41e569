"""How one target's probabilities follow from another's, and how a child agrees with its parent.

Training, prediction and an exported model all apply these rules.
"""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from .bags import Floats, Integers

# Each table leans on a coarser one by this many imagined rows.
_IMAGINED_ROWS = 0.1
_JUST_UNDER = 0.999


def count_table(
    entries: Sequence[Sequence[int]], source_labels: int, values: int, labels: int
) -> Floats:
    """Lay a link's counts out, [source's labels, values + 1, labels]."""
    counts = np.zeros((source_labels, values + 1, labels), np.float32)
    for source, value, label, count in entries:
        counts[source, value, label] = count
    return counts


def chances(counts: Floats) -> tuple[Floats, Floats]:
    """Give each label's probability by the source's label and the value, and by the first alone."""
    overall = _smoothed(counts.sum((0, 1)), np.float32(1 / counts.shape[2]))
    by_source = _smoothed(counts.sum(1), overall)
    return _smoothed(counts, by_source[:, None]), by_source


def _smoothed(counts: Floats, coarser: Floats | np.float32) -> Floats:
    totals = counts.sum(-1, keepdims=True)
    return np.asarray((counts + _IMAGINED_ROWS * coarser) / (totals + _IMAGINED_ROWS), np.float32)


def value_numbers(marks: Floats) -> Integers:
    """Take a feature's marks, [rows, values], to each row's value. One past them is any other."""
    numbers: Integers = np.column_stack([marks, np.full(len(marks), 0.5)]).argmax(1)
    return numbers


def following(of_source: Floats, values: Integers, table: Floats) -> Floats:
    """Return the linked target's probabilities, [rows, labels]."""
    probabilities = np.empty((len(values), table.shape[2]), np.float32)
    for value in np.unique(values):
        probabilities[values == value] = of_source[values == value] @ table[:, value]
    return probabilities


def allowed_table(children: Sequence[Sequence[int]], labels: int) -> NDArray[np.bool_]:
    """Mark the children of each of the parent's labels, [its labels, labels]."""
    allowed = np.zeros((len(children), labels), bool)
    for row, own in zip(allowed, children, strict=True):
        row[list(own)] = True
    return allowed


def within_parents(
    probabilities: Floats, allowed: NDArray[np.bool_], boosts: Floats | None
) -> Floats:
    """Lower any label that its row's parent rules out to just under the best that it allows.

    `allowed` is [rows, labels]. `boosts` multiply the probabilities before the highest is chosen.
    """
    factors = np.float32(1) if boosts is None else boosts
    best = np.where(allowed, probabilities * factors, 0).max(1, keepdims=True)
    limits = np.where(allowed | (best == 0), 1, _JUST_UNDER * best / factors)
    lowered = np.minimum(probabilities, limits)
    return np.asarray(lowered / lowered.sum(1, keepdims=True), np.float32)
