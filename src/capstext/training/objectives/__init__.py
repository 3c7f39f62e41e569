"""What training minimises for each kind of answer, and how its scores are then calibrated.

Targets are label numbers [rows], or probabilities [rows, labels].
"""

from typing import Any

from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits, cross_entropy

from capstext.config import Config
from capstext.families import family_of
from capstext.nn.functional import margin_loss
from capstext.nn.paper.layers import LENGTH_SCALE
from capstext.outputs import output_of
from capstext.outputs.scores import HeldOut
from capstext.outputs.spans import Spans
from capstext.storage.manifest import Calibration, Manifest
from capstext.text.bags import Floats
from capstext.training.fitting.examples import IGNORED, targets_of
from capstext.training.objectives import sigmoids as multi_label
from capstext.training.objectives.calibration import (
    fit_calibration,
    fit_span_calibration,
    usual_calibration,
)


class Softmax:
    """The labels compete for each row."""

    def __init__(self, config: Config, head: Any) -> None:
        """Take the settings, and the class of the head whose scores are judged."""
        self._smoothing = config.label_smoothing
        self._even_score, self._uses_margin = head.even_score, head.uses_margin_loss

    def summed_loss(self, scores: Tensor, targets: Tensor) -> Tensor:
        if not self._uses_margin:
            return cross_entropy(scores, targets, reduction="sum", label_smoothing=self._smoothing)
        labelled = targets != IGNORED
        if not labelled.any():
            return scores.sum() * 0
        return margin_loss(scores[labelled] / LENGTH_SCALE, targets[labelled]) * labelled.sum()

    def count_right(self, scores: Tensor, targets: Tensor) -> int:
        return int((scores.argmax(1) == targets).sum())

    def harden(self, targets: Tensor) -> Tensor:
        """Turn any probabilities into the answers that `count_right` takes."""
        return targets.argmax(1) if targets.ndim > 1 else targets

    def soften(self, probabilities: Floats, temperature: float) -> Floats:
        """Turn a teacher's probabilities for the student's labels into targets."""
        softened: Floats = (probabilities + 1e-9) ** (1 / temperature)
        softened /= softened.sum(1, keepdims=True)
        return softened

    def uncalibrated(self, manifest: Manifest) -> Manifest:
        """Give a new model the calibration that dev data tends to choose."""
        usual = usual_calibration(manifest.config, len(manifest.labels))
        return manifest.model_copy(update={"calibration": usual})

    def calibrate(self, manifest: Manifest, held_out: HeldOut) -> dict[str, Any]:
        """Return the entries of the manifest that held-out scores decide."""
        targets = targets_of(held_out.truth, manifest.labels)
        usual = usual_calibration(manifest.config, len(manifest.labels))
        return {"calibration": fit_calibration(held_out, targets, usual)}


class Sequences(Softmax):
    """Tags that mark spans are learned word by word, and calibrated among valid sequences."""

    def uncalibrated(self, manifest: Manifest) -> Manifest:
        return manifest.model_copy(update={"calibration": Calibration(in_spans=1.0)})

    def calibrate(self, manifest: Manifest, held_out: HeldOut) -> dict[str, Any]:
        targets = targets_of(held_out.truth, manifest.labels)
        return {"calibration": fit_span_calibration(held_out, targets, Spans(manifest))}


class Sigmoids(Softmax):
    """Each label is a question of its own."""

    def summed_loss(self, scores: Tensor, targets: Tensor) -> Tensor:
        if self._uses_margin:
            return margin_loss(scores / LENGTH_SCALE, targets) * len(targets)
        wanted = targets * (1 - self._smoothing) + self._smoothing / scores.shape[1]
        return binary_cross_entropy_with_logits(scores - self._even_score, wanted, reduction="sum")

    def count_right(self, scores: Tensor, targets: Tensor) -> int:
        return int(((scores > self._even_score) == targets.bool()).all(1).sum())

    def harden(self, targets: Tensor) -> Tensor:
        return targets.round()

    def soften(self, probabilities: Floats, temperature: float) -> Floats:
        return probabilities

    def uncalibrated(self, manifest: Manifest) -> Manifest:
        assert manifest.multi_label
        usual = Calibration(network=0.7 if manifest.config.ngram_votes else 1.0)
        if manifest.config.linear_votes:
            usual = Calibration(network=0.7, ngrams=15.0)
        offsets = (-usual.network * self._even_score,) * len(manifest.labels)
        rule = manifest.multi_label.model_copy(update={"offsets": offsets})
        return manifest.model_copy(update={"calibration": usual, "multi_label": rule})

    def calibrate(self, manifest: Manifest, held_out: HeldOut) -> dict[str, Any]:
        return multi_label.calibrate(manifest, held_out, self._even_score)


OBJECTIVES = {"softmax": Softmax, "sequences": Sequences, "sigmoid": Sigmoids}


def objective_of(manifest: Manifest) -> Softmax:
    config = manifest.config
    head = family_of(config.preset, manifest.task).head_class(config)
    return OBJECTIVES[output_of(manifest).objective](config, head)
