"""Learn one label for each row."""

from collections.abc import Sequence

import numpy as np
from scipy.special import log_softmax
from torch import Tensor
from torch.nn.functional import cross_entropy

from capstext.config import Config
from capstext.data.corpus import Corpus
from capstext.data.descriptions import ENOUGH_ROWS
from capstext.data.labels import Answer
from capstext.data.unfilled import choices_of
from capstext.nn.functional import margin_loss
from capstext.nn.paper.layers import LENGTH_SCALE
from capstext.outputs import output_of
from capstext.outputs.scores import HeldOut
from capstext.storage.manifest import Calibration, Manifest
from capstext.text.bags import Floats, Integers
from capstext.text.sequences import Doubles
from capstext.training.objectives.calibration import (
    MAX_SCORES,
    WEIGHT_DEVIATION,
    deviation_of_weights,
    imagined_words,
    log_loss,
    most_probable_weights,
)
from capstext.training.objectives.objective import LogitLoss, Objective
from capstext.training.objectives.rare_labels import with_prior, with_rarity
from capstext.training.objectives.targets import IGNORED, PartialTags, Targets, number_answers

LINEAR_VOTE_WEIGHT = 25.0  # the usual one
_TEXTS_PER_ROW = 10  # of a pile, which teach as much as one labelled row


class Softmax(Objective):
    """The labels compete for each row."""

    def targets(self, corpus: Corpus) -> Targets:
        numbers = number_answers(corpus.row_answers(), self.manifest.labels)
        if not corpus.unfilled:
            return Targets(numbers)
        kinds, possible = choices_of(corpus, self.manifest.labels)
        kinds = np.where(numbers == IGNORED, -1, kinds)
        return Targets(numbers, partial=PartialTags(kinds, possible))

    def summed_loss(self, scores: Tensor, targets: Tensor) -> Tensor:
        if not self.head.uses_margin_loss:
            smoothing = self.manifest.config.label_smoothing
            return cross_entropy(scores, targets, reduction="sum", label_smoothing=smoothing)
        is_labelled = targets != IGNORED
        if not is_labelled.any():
            return scores.sum() * 0  # a zero that has a gradient
        mean_loss = margin_loss(scores[is_labelled] / LENGTH_SCALE, targets[is_labelled])
        return mean_loss * is_labelled.sum()

    def count_right(self, scores: Tensor, targets: Tensor) -> int:
        return int((scores.argmax(1) == targets).sum())

    def harden(self, targets: Tensor) -> Tensor:
        return targets.argmax(1) if targets.ndim > 1 else targets

    def soften(self, probabilities: Floats, temperature: float) -> Floats:
        softened: Floats = (probabilities + 1e-9) ** (1 / temperature)
        softened /= softened.sum(1, keepdims=True)
        return softened

    def with_usual_calibration(self) -> Manifest:
        return self.manifest.changed(calibration=self._usual_calibration())

    def _usual_calibration(self) -> Calibration:
        manifest = self.manifest
        if manifest.has_row_votes:
            return Calibration(network=0.3, ngrams=1.2 + 0.9 * float(np.log(len(manifest.labels))))
        usual = usual_calibration(manifest.config, len(manifest.labels))
        if not manifest.described:
            return usual
        # What the network learned from stand-ins for labelled rows, the votes have said already.
        real_share = np.minimum(manifest.label_counts, ENOUGH_ROWS).mean() / ENOUGH_ROWS
        # The votes have also read the pile, whereas the network knows only the rows.
        rows = max(manifest.described.rows, 1)  # no weight may be zero
        known_share = rows / (rows + manifest.described.pile / _TEXTS_PER_ROW)
        weight = usual.network * float(real_share) * known_share
        return usual.model_copy(update={"network": weight})

    def calibrated(self, held_out: HeldOut) -> Manifest:
        targets = number_answers(held_out.truth, self.manifest.labels)
        usual = self._usual_calibration()
        calibration = fit_calibration(held_out, targets, usual, deviation_of_weights(self.manifest))
        manifest = self.manifest.changed(calibration=calibration)
        if not output_of(manifest).favours_rare_labels:
            return manifest
        return with_rarity(with_prior(manifest, held_out), held_out)

    def loss_of_logits(self, truth: Sequence[Answer | None]) -> LogitLoss:
        targets = number_answers(truth, self.manifest.labels)
        rows = np.flatnonzero(targets >= 0)

        def loss(logits: Doubles) -> tuple[float, Doubles]:
            log_probabilities = log_softmax(logits, 1)
            slopes = np.exp(log_probabilities) * (targets >= 0)[:, None]
            slopes[rows, targets[rows]] -= 1
            return float(-log_probabilities[rows, targets[rows]].sum()), slopes

        return loss

    def with_decision_rule(self, held_out: HeldOut) -> Manifest:
        if output_of(self.manifest).favours_rare_labels:
            return with_rarity(self.manifest, held_out)
        return self.manifest


def usual_calibration(config: Config, labels: int) -> Calibration:
    """Return what held-out data tends to choose, which is used as it is when there is none."""
    if config.linear_votes:
        network = 0.4 if config.aligned_votes else 0.7
        return Calibration(network=network, ngrams=LINEAR_VOTE_WEIGHT)
    if config.ngram_votes:
        return Calibration(network=0.6, ngrams=0.6 + 0.5 * float(np.log(labels)))
    return Calibration()


def fit_calibration(
    held_out: HeldOut, targets: Integers, usual: Calibration, deviation: float = WEIGHT_DEVIATION
) -> Calibration:
    """Fit the most probable weights of the network's scores, and of any votes.

    A negative target is that of a row without an answer, or with a label that the model lacks.
    """
    scores = held_out.scores
    rows = np.flatnonzero([answer is not None for answer in held_out.truth])
    stride = 1 + len(rows) * scores.network.shape[1] // MAX_SCORES
    rows = rows[::stride]
    parts = [scores.network] if scores.votes is None else [scores.network, scores.votes]
    stacked = np.stack([part[rows] for part in parts], -1).astype(float)  # [rows, labels, parts]
    targets = targets[rows]
    is_known = targets >= 0
    imagined = imagined_words(held_out)

    def loss(weights: Doubles) -> float:
        log_probabilities = log_softmax(stacked @ weights, 1)
        of_known = -log_probabilities[is_known, targets[is_known]].sum()
        # With a label that it lacks, the model is wrong whatever it answers.
        confidences = np.exp(log_probabilities[~is_known].max(1))
        of_unknown = log_loss(1 - confidences)
        return float(of_known + of_unknown - imagined * log_probabilities.mean())

    if scores.votes is None:
        (network,) = most_probable_weights(loss, [usual.network], len(rows), deviation)
        return Calibration(network=network)
    network, ngrams = most_probable_weights(
        loss, [usual.network, usual.ngrams], len(rows), deviation
    )
    return Calibration(network=network, ngrams=ngrams)
