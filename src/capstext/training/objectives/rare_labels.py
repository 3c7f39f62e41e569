"""With uneven labels, keep the probabilities honest, and choose among them for macro F1."""

import numpy as np
from scipy.optimize import minimize
from scipy.special import log_softmax

from capstext.outputs import output_of
from capstext.outputs.scores import HeldOut
from capstext.storage.manifest import Manifest
from capstext.text.sequences import Doubles
from capstext.training.objectives.calibration import WEIGHT_DEVIATION
from capstext.training.objectives.targets import number_answers

_PRIOR_DEVIATION = 0.5  # how far the weight of the labels' frequencies is expected to stray from 0
_RARITIES = np.linspace(0, 1, 21)
_NEGLIGIBLE_GAIN = 0.002  # of macro F1, which is not worth any accuracy


def favours_rare_labels(manifest: Manifest) -> bool:
    is_wanted = manifest.config.favour_rare_labels and not manifest.label_weights
    return is_wanted and manifest.has_uneven_labels


def with_prior(manifest: Manifest, held_out: HeldOut) -> Manifest:
    """Calibrate again with the labels' frequencies, which votes and label smoothing leave out."""
    targets = number_answers(held_out.truth, manifest.labels)
    rows = np.flatnonzero(targets >= 0)
    network, votes, _ = held_out.scores
    network = network[rows].astype(float)
    votes = np.zeros_like(network) if votes is None else votes[rows].astype(float)
    log_frequencies = np.array(manifest.log_frequencies)
    calibration = manifest.calibration
    start = np.array([np.log(calibration.network), np.log(calibration.ngrams), 0])
    deviations = np.array([WEIGHT_DEVIATION, WEIGHT_DEVIATION, _PRIOR_DEVIATION])

    def cost(values: Doubles) -> float:
        logits = (
            np.exp(values[0]) * network + np.exp(values[1]) * votes + values[2] * log_frequencies
        )
        likelihood = log_softmax(logits, 1)[np.arange(len(rows)), targets[rows]].sum()
        return float(np.square((values - start) / deviations).sum() / 2 - likelihood)

    best = minimize(cost, start, bounds=[(value - 3, value + 3) for value in start]).x.tolist()
    fitted = {"network": np.exp(best[0]).item(), "ngrams": np.exp(best[1]).item(), "prior": best[2]}
    return manifest.changed(calibration=calibration.model_copy(update=fitted))


def with_rarity(manifest: Manifest, held_out: HeldOut) -> Manifest:
    """Choose how far rare labels are favoured.

    A rare label has too few held-out examples to find its best cut among them. So each example
    counts as its calibrated probabilities, in which every text has a say.
    """
    probabilities = output_of(manifest).probabilities(held_out.scores).astype(float)
    log_frequencies = np.array(manifest.log_frequencies)
    f1s = np.array(
        [
            _expected_macro_f1(probabilities, np.exp(-rarity * log_frequencies))
            for rarity in _RARITIES
        ]
    )
    rarity = float(_RARITIES[np.argmax(f1s >= f1s.max() - _NEGLIGIBLE_GAIN)])
    return manifest.changed(calibration=manifest.calibration.model_copy(update={"rarity": rarity}))


def _expected_macro_f1(probabilities: Doubles, boosts: Doubles) -> float:
    """Take [texts, labels], and what multiplies each label's probability before one is chosen."""
    labels = len(boosts)
    chosen = (probabilities * boosts).argmax(1)
    right = np.bincount(chosen, probabilities[np.arange(len(chosen)), chosen], labels)
    given_and_true = np.bincount(chosen, minlength=labels) + probabilities.sum(0)
    return float((2 * right / given_and_true.clip(1e-9)).mean())
