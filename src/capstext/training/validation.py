"""Record how good a model's held-out scores are."""

import logging

from scipy.special import stdtrit

from capstext.metrics import fold_interval
from capstext.outputs import output_of
from capstext.outputs.scores import HeldOut
from capstext.storage.bundle import Manifest, Validation

logger = logging.getLogger(__name__)

MIN_TRUSTED = 50


def validation_of(
    manifest: Manifest, parts: list[HeldOut], method: str, *, refitted: bool
) -> Validation:
    """Score the folds, or the one held-out part, and warn if the result means little."""
    output, folds = output_of(manifest), {}
    result = output.evaluate(HeldOut.join(parts))
    if len(parts) > 1:
        accuracies = [output.evaluate(part).accuracy for part in parts]
        interval = fold_interval(accuracies, result.count, float(stdtrit(len(parts) - 1, 0.975)))
        folds = {"fold_accuracies": accuracies, "interval": interval}
    if result.count < MIN_TRUSTED:
        advice = "" if folds else " --folds 5 would score every example."
        logger.warning("The scores rest on only %d examples.%s", result.count, advice)
    # Where most words are outside any span, or rare labels weigh more, accuracy says little.
    is_telling = not (result.span_f1 or result.micro_f1 or manifest.label_weights)
    if is_telling and result.accuracy <= result.majority_baseline and result.accuracy < 1:
        logger.warning(
            "The model (%.1f%% right) is no better than always giving the majority class "
            "(%.1f%%). Check the columns and labels, or add examples.",
            100 * result.accuracy,
            100 * result.majority_baseline,
        )
    facts = {"method": method, "refitted": refitted}
    return Validation.model_validate(vars(result) | folds | facts)
