"""How a model of several parts weighs their logits, and how much it doubts an answer.

Training, prediction and an exported model all apply these rules.
"""

from collections.abc import Container, Iterable, Sequence
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from .bags import Floats, Integers
from .words import known_form

Marks = NDArray[np.bool_]


class Weighing(Protocol):
    """The weights of a stage, at which the first so many parts have read an input."""

    @property
    def weights(self) -> Sequence[float]: ...
    @property
    def unseen_weights(self) -> Sequence[float]: ...
    @property
    def prior(self) -> float: ...


def unseen_words(tokens: Iterable[str], known_words: Container[str]) -> Marks:
    """Mark a tagger's words that the training data lacks, [words]."""
    return np.array([known_form(token) not in known_words for token in tokens], bool)


def stage_logits(
    stage: Weighing, of_parts: Sequence[Floats], unseen: Marks | None, log_frequencies: Floats
) -> Floats:
    """Add up the first parts' logits, each [rows, labels]. `unseen` marks a tagger's new words."""
    weights = np.array([stage.weights], np.float32)  # [1, parts], or [rows, parts]
    if stage.unseen_weights and unseen is not None:
        weights = np.where(unseen[:, None], np.array(stage.unseen_weights, np.float32), weights)
    logits = weights[:, :1] * of_parts[0]
    for part in range(1, len(stage.weights)):
        logits += weights[:, part, None] * of_parts[part]
    logits += stage.prior * log_frequencies
    return logits


def label_errors(probabilities: Floats) -> Floats:
    """Return the chance that each row's likeliest label is wrong, [rows]."""
    errors: Floats = 1 - probabilities.max(1)
    return errors


def set_errors(probabilities: Floats) -> Floats:
    """Count the labels that each row's likeliest set should have wrong, [rows]."""
    errors: Floats = np.minimum(probabilities, 1 - probabilities).sum(1)
    return errors


def doubts_from(errors: Floats, sizes: Integers, unseen: Marks | None) -> Floats:
    """Take the mistakes expected of each input, and its size in words, to its doubt, [inputs]."""
    if unseen is not None:
        # However sure a tagger is of a word that it never saw, that word may be a new name.
        owners = np.repeat(np.arange(len(sizes)), sizes)
        errors = errors + np.bincount(owners[unseen], minlength=len(sizes))
    return np.where(sizes > 0, errors, 0).astype(np.float32)
