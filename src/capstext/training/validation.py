"""Record how good a model's held-out scores are."""

import logging

import numpy as np
from scipy.special import stdtrit

from capstext.config.effort import DEFAULT_EFFORT
from capstext.data.copy_groups import copy_groups
from capstext.data.corpus import Corpus
from capstext.data.intervals import fold_interval, score_of
from capstext.metrics import Evaluation
from capstext.outputs import output_of
from capstext.outputs.scores import HeldOut
from capstext.storage.manifest import Manifest, Validation, WeakestLabel

logger = logging.getLogger(__name__)

MIN_TRUSTED = 50  # scores of fewer examples say little
_MIN_EXAMPLES_OF_A_LABEL = 3


def validation_of(
    manifest: Manifest,
    parts: list[HeldOut],
    scored: list[Corpus],
    method: str,
    *,
    refitted: bool,
    by_folds: bool,
) -> Validation:
    """Score the folds, or the one held-out part. `scored` has their examples."""
    output = output_of(manifest)
    held_out = HeldOut.join(parts)
    result = output.evaluate(held_out)
    if result.number:
        return Validation.model_validate(vars(result) | {"method": method, "refitted": refitted})
    folds = [output.evaluate(part).accuracy for part in parts] if len(parts) > 1 else []
    # Two or three folds that the user did not ask for say too little of the spread, so they get
    # Wilson's interval alone, as a single part does.
    t_quantile = float(stdtrit(len(folds) - 1, 0.975)) if folds and by_folds else 0.0
    worth = _independent_share(scored)
    count = max(round(result.count * worth), 1)
    interval = fold_interval(folds or [result.accuracy] * 2, count, t_quantile)
    facts = {"method": method, "refitted": refitted, "fold_accuracies": folds, "interval": interval}
    if result.span_f1 is not None or result.micro_f1 is not None:
        estimate = score_of(output.tallies(held_out), worth)
        facts["f1_interval"] = estimate.low, estimate.high
    weakest = _weakest_label(result) if manifest.has_uneven_labels else None
    shortfalls = {"weakest": weakest, "new_spans": output.new_spans(held_out)}
    return Validation.model_validate(vars(result) | facts | shortfalls)


def _weakest_label(result: Evaluation) -> WeakestLabel:
    """Find the lowest recall, of the labels that have enough examples to show one if any has."""
    enough = min(_MIN_EXAMPLES_OF_A_LABEL, max(each.count for each in result.per_label.values()))
    shown = {label: each for label, each in result.per_label.items() if each.count >= enough}
    label = min(shown, key=lambda label: (shown[label].recall, shown[label].count))
    return WeakestLabel(label=label, recall=shown[label].recall, count=shown[label].count)


def _independent_share(scored: list[Corpus]) -> float:
    """Return what an example is worth, if near copies are right or wrong together (Kish, 1965)."""
    sizes = np.concatenate([np.unique(copy_groups(part), return_counts=True)[1] for part in scored])
    return float(sizes.sum() / (sizes @ sizes))


def warn_of_weak_scores(manifest: Manifest) -> None:
    """Warn if the scores mean little, or show that nothing was learned."""
    result = manifest.validation
    if not result and manifest.described:
        logger.warning(
            "There are too few labelled rows to score the model on, so its accuracy is unknown "
            "and its confidences are estimates. capstext suggest chooses texts to label."
        )
        return
    if not result:
        logger.warning("No examples were held out, so the model is neither scored nor calibrated.")
        return
    if result.count < MIN_TRUSTED:
        advice = "" if "fold" in result.method else " --folds 5 would score every example."
        logger.warning("The scores rest on only %d examples.%s", result.count, advice)
    if result.number:
        if result.number.error_saved <= 0:
            logger.warning(
                "The model is no better than always giving the median. Check the columns, or add "
                "examples."
            )
        return
    # Where most words are outside any span, or rare labels weigh more, accuracy says little.
    favours_some = manifest.label_weights or manifest.at(DEFAULT_EFFORT).calibration.rarity
    is_telling = not (result.span_f1 or result.micro_f1 or favours_some)
    if is_telling and result.accuracy <= result.majority_baseline and result.accuracy < 1:
        logger.warning(
            "The model (%.1f%% right) is no better than always giving the majority class "
            "(%.1f%%). Check the columns and labels, or add examples.",
            100 * result.accuracy,
            100 * result.majority_baseline,
        )
