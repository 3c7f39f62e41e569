"""Train each part of `auto`, weigh them, and put those that are kept together."""

import logging
import time
from collections.abc import Sequence
from dataclasses import replace
from statistics import fmean

import numpy as np

from capstext.config import Config
from capstext.config.effort import DEFAULT_EFFORT, Effort
from capstext.data.corpus import Corpus
from capstext.errors import CapstextError
from capstext.outputs import output_of
from capstext.outputs.scores import HeldOut
from capstext.storage.bundle import Bundle
from capstext.storage.manifest import Blend, Manifest, Validation
from capstext.text.stages import Marks
from capstext.training import steps
from capstext.training.blending.budget import cost_of
from capstext.training.blending.later_parts import LaterRuns, load_later_parts, start_later_parts
from capstext.training.blending.reading_ahead import encoding_meanwhile
from capstext.training.blending.weighing import (
    ScoredPart,
    Weighed,
    untuned_blend,
    weigh,
    weigh_all,
    weighed_as_before,
)
from capstext.training.blending.weights import QUICK_STAGE, usual_stage
from capstext.training.job import RunOptions
from capstext.training.planning.warm_start import allowed_calibration
from capstext.training.recipes import FAST, FEW_SHOT
from capstext.training.run import TrainingRun
from capstext.training.steps import Calibrated
from capstext.training.validation import MIN_TRUSTED, validation_of

logger = logging.getLogger(__name__)

_QUICK_SHARE_OF_TIME = 0.6  # of a time limit. The encoders read meanwhile.


def train_parts(quick: TrainingRun, few_shot: Config, options: RunOptions) -> Bundle:
    later = start_later_parts(quick.plan, load_later_parts(quick.plan, few_shot), options)
    if later is None and quick.plan.job.init_model:
        raise CapstextError(
            "The encoders of the --init model have no time for a text of each label. A longer "
            "--time-limit gives them more, and --preset fast continues the quick part alone."
        )
    if later is None:
        logger.info(
            "Training fast alone, as the encoders have no time for a text of each label. A longer "
            "--time-limit gives them more."
        )
        return steps.finish(quick)
    if options.deadline is not None:
        now = time.time()
        quick = replace(quick, deadline=now + _QUICK_SHARE_OF_TIME * (options.deadline - now))

    # One core would be idle for much of a fit, so the encoders read meanwhile.
    *smaller, largest = later.runs
    with encoding_meanwhile(largest):
        quick_model, quick_result = _quick_part(quick)
    with encoding_meanwhile(*smaller):
        fitted = [steps.fit_for_scores(largest)]
    fitted[:0] = map(steps.fit_for_scores, smaller)
    results = [quick_result, *map(steps.calibrate, later.runs, fitted)]

    runs = [quick, *later.runs]
    weighed = _weighed(runs, results, later.scored)
    kept = weighed.kept[1:] if weighed else [len(runs) - 1]
    if not weighed and quick.plan.job.init_model:
        kept = list(range(1, len(runs)))
    later_models = []
    for place, (run, done) in enumerate(zip(later.runs, fitted, strict=True), 1):
        if place in kept:
            model, _ = steps.fit_the_rest(run, done)
            extras = steps.train_last_components(run, model) if place == kept[-1] else []
            later_models.append(Bundle((*model.components, *extras)))
        run.pretrained.release()

    if weighed:
        model = _scored_whole(quick_model, weighed, runs, results, later)
    else:
        model = quick_model.with_manifest(_unscored_whole(quick_model.manifest, quick))
    is_cut_short = any(each.manifest.cut_short for each in (quick_model, *later_models))
    model = model.with_manifest(model.manifest.changed(cut_short=is_cut_short))
    steps.warn_of_shortfalls(model.manifest, quick)
    fold_models = _fold_models(model.manifest, quick_result, [results[place] for place in kept])
    return replace(model, later_parts=tuple(later_models), fold_models=fold_models)


def _fold_models(
    whole: Manifest, quick: Calibrated, later: Sequence[Calibrated]
) -> tuple[Bundle, ...]:
    """Join the parts that each of a trial's fits gave, by the rule of the whole."""
    models = []
    for name, model in quick.fold_models.items():
        # A sample may hold none of a fold's rows, and the encoders then had no such fit.
        if all(name in part.fold_models for part in later):
            parts = tuple(part.fold_models[name] for part in later)
            models.append(replace(model.with_manifest(whole), later_parts=parts))
        else:
            models.append(model)
    return tuple(models)


def _quick_part(run: TrainingRun) -> tuple[Bundle, Calibrated]:
    before = steps.train_first_components(run)
    model, result = steps.fit_the_rest(run)
    return Bundle((*before, *model.components, *steps.train_last_components(run, model))), result


def _weighed(
    runs: Sequence[TrainingRun], results: Sequence[Calibrated], scored: Marks
) -> Weighed | None:
    """Choose the parts and their rule, unless nothing is held out."""
    if not scored.any():
        return None
    plan = runs[0].plan
    parts = scored_parts(runs, results, scored)
    earlier, fits_prior = plan.job.init_model, not plan.data.corpus.weights
    if not earlier:
        return weigh(parts, fits_prior=fits_prior)
    # No part is left out, since new rows cannot show what it knows of the old ones.
    if plan.are_scores_fresh and len(parts[0].held_out.truth) >= MIN_TRUSTED:
        return weigh_all(parts, fits_prior=fits_prior)
    # A few rows, or rows that it knew already, would spoil a rule that is inherited.
    return weighed_as_before(parts, _inherited_blend(earlier.manifest, plan.manifest))


def scored_parts(
    runs: Sequence[TrainingRun], results: Sequence[Calibrated], scored: Marks
) -> list[ScoredPart]:
    """Set the parts' scores side by side. `scored` marks the quick part's that the others have."""
    parts = []
    for run, (manifest, held_out, *_) in zip(runs, results, strict=True):
        assert held_out
        parts.append(ScoredPart(manifest, held_out, cost_of(run.pretrained.sources)))
    of_quick = parts[0].held_out
    rows = scored.repeat(runs[0].plan.data.corpus.unit.row_counts(of_quick.scores.sizes))
    return [parts[0]._replace(held_out=of_quick.select(scored, rows)), *parts[1:]]


def _inherited_blend(earlier: Manifest, quick: Manifest) -> Blend:
    assert earlier.blend
    thresholds = earlier.blend.thresholds
    if thresholds:  # new labels start at the mean of the old ones
        thresholds += (fmean(thresholds),) * (len(quick.labels) - len(thresholds))
    calibration = allowed_calibration(earlier.blend.calibration, quick)
    return Blend(stages=earlier.blend.stages, calibration=calibration, thresholds=thresholds)


def _unscored_whole(quick: Manifest, run: TrainingRun) -> Manifest:
    """With nothing to weigh them on, the quick part answers no text alone."""
    quick = quick.changed(validation=None)  # rows too long for the encoders scored only this part
    if earlier := run.plan.job.init_model:
        return quick.changed(blend=_inherited_blend(earlier.manifest, quick))
    return quick.changed(blend=untuned_blend([QUICK_STAGE, usual_stage(2, quick)], quick))


def _scored_whole(
    quick: Bundle,
    weighed: Weighed,
    runs: Sequence[TrainingRun],
    results: Sequence[Calibrated],
    later: LaterRuns,
) -> Bundle:
    """Record each effort's scores on the same held-out examples, and how fast it was there."""
    plan = later.runs[-1].plan
    scored = [fit.scored for fit in plan.fits if fit.scored]
    of_parts = scored_parts(runs, results, later.scored)
    candidates = {
        preset: _main_score(part)
        for preset, part in ((FAST, of_parts[0]), (FEW_SHOT, of_parts[-1]))
    }

    def validation_at(effort: Effort, held_out: HeldOut) -> Validation:
        validation = validation_of(
            weighed.manifest.at(effort),
            _by_fit(held_out, scored),
            scored,
            runs[0].plan.scoring_method,
            refitted=runs[0].plan.fits[-1].scored is None,
            by_folds=bool(plan.job.folds),
        )
        return validation.model_copy(update={"candidates": candidates})

    held_outs: dict[Effort, HeldOut] = {
        "quick": of_parts[0].held_out,
        "balanced": weighed.balanced,
        "best": weighed.best,
    }
    validations = {effort: validation_at(effort, each) for effort, each in held_outs.items()}
    manifest = weighed.manifest.changed(validation=validations[DEFAULT_EFFORT])
    if manifest.blend:
        manifest = manifest.changed(
            blend=manifest.blend.model_copy(update={"validations": validations})
        )
    else:
        logger.info("The encoders add nothing on held-out data, so the quick part is saved alone.")
    return replace(
        quick.with_manifest(manifest),
        evaluation=output_of(manifest.at(DEFAULT_EFFORT)).evaluate(held_outs[DEFAULT_EFFORT]),
        rates=_rates(weighed, results),
        held_outs=held_outs,
    )


def _by_fit(held_out: HeldOut, scored: Sequence[Corpus]) -> list[HeldOut]:
    """Undo the joining of the fits' scores."""
    fit_of_inputs = np.repeat(np.arange(len(scored)), list(map(len, scored)))
    fit_of_rows = fit_of_inputs.repeat(scored[0].unit.row_counts(held_out.scores.sizes))
    return [held_out.select(fit_of_inputs == fit, fit_of_rows == fit) for fit in range(len(scored))]


def _rates(weighed: Weighed, results: Sequence[Calibrated]) -> dict[Effort, float]:
    """Work out the inputs a second at each effort, from the time that each part took."""
    sizes = weighed.best.scores.sizes.clip(1)
    seconds_per_word = np.cumsum([results[place].seconds_per_word for place in weighed.kept])
    return {
        "quick": len(sizes) / float(seconds_per_word[0] * sizes.sum()),
        "balanced": len(sizes) / float(seconds_per_word[weighed.stages] @ sizes),
        "best": len(sizes) / float(seconds_per_word[-1] * sizes.sum()),
    }


def _main_score(part: ScoredPart) -> float:
    right, items = output_of(part.manifest).tallies(part.held_out).sum(0)
    return float(right / max(items, 1))
