"""What training asks of each kind of answer."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence

import numpy as np
from torch import Tensor

from capstext.data.corpus import Corpus
from capstext.data.labels import Answer
from capstext.families import family_of
from capstext.outputs.scores import HeldOut
from capstext.storage.manifest import Manifest
from capstext.text.bags import Floats
from capstext.text.sequences import Doubles
from capstext.training.objectives.targets import Targets, memberships

# From logits, [rows, labels], to their negative log-likelihood and its slope at each.
LogitLoss = Callable[[Doubles], tuple[float, Doubles]]


class Objective(ABC):
    """Scores are [rows, labels]. Targets are labels' numbers, [rows], or else [rows, labels]."""

    def __init__(self, manifest: Manifest) -> None:
        self.manifest = manifest
        self.head = family_of(manifest.config.preset, manifest.task).head_class(manifest.config)

    @abstractmethod
    def targets(self, corpus: Corpus) -> Targets: ...

    def vote_targets(self, corpus: Corpus) -> Floats:
        """Return what the row votes are fitted to, [rows, labels]: 1 for a label, and else -1."""
        marks = memberships(corpus.row_answers(), self.manifest.labels)
        return np.where(marks, 1, -1).astype(np.float32)

    @abstractmethod
    def summed_loss(self, scores: Tensor, targets: Tensor) -> Tensor: ...

    @abstractmethod
    def count_right(self, scores: Tensor, targets: Tensor) -> int: ...

    @abstractmethod
    def harden(self, targets: Tensor) -> Tensor:
        """Turn any probabilities into the answers that `count_right` takes."""

    @abstractmethod
    def soften(self, probabilities: Floats, temperature: float) -> Floats:
        """Turn a teacher's probabilities for the student's labels into targets."""

    @abstractmethod
    def with_usual_calibration(self) -> Manifest:
        """Give a new model the calibration that held-out data tends to choose."""

    @abstractmethod
    def calibrated(self, held_out: HeldOut) -> Manifest:
        """Return the manifest with all that these held-out scores decide."""

    @abstractmethod
    def loss_of_logits(self, truth: Sequence[Answer | None]) -> LogitLoss:
        """Return what a model's parts are weighed by, given each held-out row's answer."""

    @abstractmethod
    def with_decision_rule(self, held_out: HeldOut) -> Manifest:
        """Settle the rest, for scores that are the logits of parts which have been weighed."""
