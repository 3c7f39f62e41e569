"""With uneven labels, keep the probabilities honest, and choose among them for macro F1."""

import numpy as np
from scipy.optimize import minimize
from scipy.special import log_softmax

from capstext.outputs import output_of
from capstext.outputs.scores import HeldOut
from capstext.outputs.spans import Spans
from capstext.storage.manifest import UNEVEN_RATIO, Manifest
from capstext.text.sequences import Doubles
from capstext.training.objectives.calibration import WEIGHT_DEVIATION
from capstext.training.objectives.targets import number_answers

_PRIOR_DEVIATION = 0.5  # how far the weight of the labels' frequencies is expected to stray from 0
_IMAGINED_SPANS = 10  # all right, so that a few held-out ones change little
_LOWEST_F1 = 0.4  # a weaker model would only be made to guess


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

    A rare label has too few held-out examples to find its best cut among them. But with calibrated
    probabilities, that cut follows from the labels' F1: it is near half the rarer one's.
    """
    probabilities = output_of(manifest).probabilities(held_out.scores).astype(float)
    f1s = np.array([_expected_f1(of_label) for of_label in probabilities.T])
    counts = np.array(manifest.label_counts) + 1
    commonest = counts.argmax()
    # Where a label and the commonest share all the probability, giving either is as good here.
    shares = counts / (counts + counts[commonest])
    cuts = (f1s * (1 - shares) + (2 - f1s[commonest]) * shares) / 2
    wanted_logs = np.log((1 - cuts) / cuts)  # of each label's boost over the commonest's
    log_ratios = np.log(counts[commonest] / counts)
    rarity = float(np.clip(wanted_logs @ log_ratios / (log_ratios @ log_ratios), 0, 1))
    return manifest.changed(calibration=manifest.calibration.model_copy(update={"rarity": rarity}))


def with_span_rarity(manifest: Manifest, held_out: HeldOut) -> Manifest:
    """Favour the tags of spans, for F1 gains from any span that is half as likely as that F1."""
    output = Spans(manifest)
    counts, is_in_span = np.array(manifest.label_counts), output.transitions.is_in_span
    outside, inside = counts[~is_in_span].sum(), counts[is_in_span]
    if not (manifest.may_favour_rare_labels and outside >= UNEVEN_RATIO * inside.sum() > 0):
        return manifest
    right, items = output.tallies(held_out).sum(0)
    cut = max((right + _IMAGINED_SPANS) / (items + _IMAGINED_SPANS), _LOWEST_F1) / 2
    usual_log_ratio = np.average(np.log(outside / inside.clip(1)), weights=inside)
    rarity = float(min(np.log((1 - cut) / cut) / usual_log_ratio, 1))
    return manifest.changed(calibration=manifest.calibration.model_copy(update={"rarity": rarity}))


def _expected_f1(probabilities: Doubles) -> float:
    """Return the F1 of one label's best cut, if each text has it with its probability."""
    right = np.sort(probabilities)[::-1].cumsum()
    given = np.arange(1, len(right) + 1)
    return float((2 * right / (given + right[-1])).max().clip(0.01, 0.99))
