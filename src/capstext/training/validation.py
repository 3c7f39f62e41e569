"""Calibrate a model on held-out scores, and record how good they are."""

import logging
from dataclasses import replace

from scipy.special import stdtrit

from capstext.inference.evaluation import HeldOut, evaluate
from capstext.metrics import fold_interval
from capstext.storage.bundle import Bundle, Validation
from capstext.training import multi_label
from capstext.training.calibration import fit_calibration
from capstext.training.examples import targets_of

logger = logging.getLogger(__name__)

MIN_TRUSTED = 50


def calibrated(bundle: Bundle, scored: HeldOut) -> Bundle:
    if bundle.manifest.multi_label:
        return replace(bundle, manifest=multi_label.calibrated(bundle.manifest, scored))
    targets = targets_of(scored.truth, bundle.manifest.labels)
    return bundle.with_manifest(calibration=fit_calibration(scored.scores, targets))


def validated(bundle: Bundle, parts: list[HeldOut], method: str, *, refitted: bool) -> Bundle:
    scored = HeldOut.join(parts)
    result = evaluate(scored, bundle.manifest)
    folds = {}
    if len(parts) > 1:
        accuracies = [evaluate(part, bundle.manifest).accuracy for part in parts]
        interval = fold_interval(accuracies, result.count, float(stdtrit(len(parts) - 1, 0.975)))
        folds = {"fold_accuracies": accuracies, "interval": interval}
    if result.count < MIN_TRUSTED:
        advice = "" if folds else " --folds 5 would score every example."
        logger.warning("The scores rest on only %d examples.%s", result.count, advice)
    # Where most words are outside any span, or rare labels weigh more, accuracy says little.
    is_telling = not (result.span_f1 or result.micro_f1 or bundle.manifest.label_weights)
    if is_telling and result.accuracy <= result.majority_baseline and result.accuracy < 1:
        logger.warning(
            "The model (%.1f%% right) is no better than always giving the majority class "
            "(%.1f%%). Check the columns and labels, or add examples.",
            100 * result.accuracy,
            100 * result.majority_baseline,
        )
    facts = vars(result) | folds | {"method": method, "refitted": refitted}
    return bundle.with_manifest(validation=Validation.model_validate(facts))
