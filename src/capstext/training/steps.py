"""The steps of a run, from which the recipes are made: load, start, fit, calibrate, finish."""

import logging
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

from capstext.config.effort import DEFAULT_EFFORT
from capstext.families.loading import load_sources
from capstext.families.sources import Sources
from capstext.nn.networks import Network
from capstext.outputs import output_of
from capstext.outputs.scores import HeldOut
from capstext.scoring.word_inputs import new_featuriser
from capstext.storage.bundle import Bundle
from capstext.storage.component_files import ComponentFiles
from capstext.storage.manifest import Manifest
from capstext.training.components import AFTER_THE_NETWORK, BEFORE_THE_NETWORK
from capstext.training.components.context import train_each
from capstext.training.components.parser.adding import trains_a_parser, with_parser
from capstext.training.describing.pile import EncodedPile
from capstext.training.devices import find_device
from capstext.training.distillation.teaching import label_with_teachers
from capstext.training.fit_queue import best_lengths, run_planned_fits, usual_lengths
from capstext.training.fitting.context import FitContext
from capstext.training.fitting.fit import Fitted
from capstext.training.fitting.pretrained import PRETRAINED_KINDS, PretrainedParts
from capstext.training.identifiers import forgetting_identifiers
from capstext.training.job import RunOptions
from capstext.training.label_names import name_of
from capstext.training.objectives import objective_of
from capstext.training.planning.plan import Plan
from capstext.training.resuming import checkpoints_of, split_as_before
from capstext.training.run import TrainingRun
from capstext.training.schedule import end_of_first_part
from capstext.training.validation import MIN_TRUSTED, warn_of_weak_scores

logger = logging.getLogger(__name__)

_PARTS_OF_TIME_WITH_A_PARSER = 3  # of a time limit; all before the parser gets the first


class Calibrated(NamedTuple):
    manifest: Manifest  # of the last fit, with its calibration and validation
    held_out: HeldOut | None  # all the fits' uncalibrated scores
    seconds_per_word: float  # that one core took for those
    fold_models: Mapping[str, Bundle] = {}  # a trial's, by the names of the fits before the last


def load(plan: Plan, sources: Sources | None = None) -> PretrainedParts:
    """Download or read the vectors or the encoder, unless their `sources` are at hand."""
    if sources is None:
        init_model = plan.job.init_model
        sources = load_sources(
            plan.family,
            plan.manifest.config,
            plan.data.summary,
            init_model=init_model.network if init_model else None,
        )
    return PRETRAINED_KINDS[plan.family.encoder_use].of(sources)


def start(
    plan: Plan,
    pretrained: PretrainedParts,
    options: RunOptions,
    title: str = "",
    after_epoch: Callable[[Network], None] | None = None,
) -> TrainingRun:
    """Find any checkpoints, and have any teacher label its texts.

    The `title` tells apart the progress and the checkpoints of models that share a run.
    """
    job, sources = plan.job, pretrained.sources
    manifest = plan.manifest.changed(config=sources.named_in(plan.manifest.config))
    if not job.init_model:
        manifest = objective_of(manifest).with_usual_calibration()
    if job.resumed and not plan.is_later_part:
        plan = split_as_before(plan, sources)
    checkpoints = checkpoints_of(plan, sources, manifest, options, title)
    context = FitContext(
        manifest=manifest,
        family=plan.family,
        pretrained=pretrained,
        device=find_device(options.device),
        init_model=_continued_model(plan),
        checkpoints=checkpoints,
        label_names=_label_names(plan),
        title=title,
        pile=_encoded_pile(plan, manifest, pretrained),
        after_epoch=after_epoch,
    )
    if not plan.is_later_part:
        _say_what_is_held_out(plan)
    teacher_targets = {}
    if job.teacher:
        half_way = end_of_first_part(options.deadline, 2)
        places = sorted({fit.teacher for fit in plan.fits})
        teachers = [job.teachers[place] for place in places]
        targets = label_with_teachers(teachers, plan.data.corpus, job.unlabelled, context, half_way)
        teacher_targets = dict(zip(places, targets, strict=True))
    return TrainingRun(
        plan=plan, context=context, teacher_targets=teacher_targets, deadline=options.deadline
    )


def fit_for_scores(run: TrainingRun) -> list[Fitted]:
    """Run the fits that give held-out scores: all but a final one, or else the only one."""
    scoring = [fit for fit in run.plan.fits if fit.scored]
    return run_planned_fits(run, scoring or run.plan.fits, usual_lengths(run))


def calibrate(run: TrainingRun, fitted: Sequence[Fitted]) -> Calibrated:
    """Calibrate the last fit on all the held-out scores, and record how good they are."""
    plan = run.plan
    is_cut_short = any(fit.manifest.cut_short for fit in fitted)
    if any(targets.is_cut_short for targets in run.teacher_targets.values()):
        is_cut_short = True
    # A final fit has no dev accuracies, so the first one's history is the one worth keeping.
    manifest = fitted[-1].manifest.changed(
        history=fitted[0].manifest.history, cut_short=is_cut_short
    )
    parts = [fit.held_out for fit in fitted if fit.held_out]
    if not parts:
        return Calibrated(manifest, None, 0.0)

    held_out = HeldOut.join(parts)
    # A few rows, or rows that it knew already, would spoil a calibration that is inherited.
    are_too_few = plan.job.init_model is not None and len(held_out.truth) < MIN_TRUSTED
    if plan.are_scores_fresh and not are_too_few:
        manifest = objective_of(manifest).calibrated(held_out)
    validation = run.validation(manifest, parts, refitted=fitted[-1].held_out is None)
    seconds_per_word = min(fit.seconds_per_word for fit in fitted if fit.held_out)
    if run.pretrained.states:  # the fits found them ready
        seconds_per_word += run.pretrained.states.seconds_per_word
    manifest = manifest.changed(validation=validation)
    fold_models = {
        planned.name: fit.model.with_manifest(manifest)
        for planned, fit in zip(plan.fits[:-1], fitted, strict=False)
        if fit.model
    }
    return Calibrated(manifest, held_out, seconds_per_word, fold_models)


def finish(run: TrainingRun) -> Bundle:
    """Run all the fits, and put the model's components together."""
    of_network = run
    if trains_a_parser(run.plan):
        deadline = end_of_first_part(run.deadline, _PARTS_OF_TIME_WITH_A_PARSER)
        of_network = replace(run, deadline=deadline)
    before = train_first_components(of_network)
    model, calibrated = fit_the_rest(of_network)
    held_out = calibrated.held_out
    model = Bundle(
        components=(*before, *model.components, *train_last_components(run, model)),
        evaluation=output_of(model.manifest).evaluate(held_out) if held_out else None,
        held_outs={DEFAULT_EFFORT: held_out} if held_out else None,
        fold_models=tuple(calibrated.fold_models.values()),
    )
    model = with_parser(run, model, held_out)
    warn_of_shortfalls(model.manifest, run)
    return model


def train_first_components(run: TrainingRun) -> list[ComponentFiles]:
    corpus, init_model = run.plan.data.corpus, run.context.init_model
    trained = (train(corpus, init_model, run.deadline) for train in BEFORE_THE_NETWORK)
    return [component for component in trained if component]


def fit_the_rest(run: TrainingRun, done: Sequence[Fitted] = ()) -> tuple[Bundle, Calibrated]:
    """Run the fits after those that are `done`, and return the last one's model, calibrated."""
    plan = run.plan
    fitted = list(done)
    lengths = usual_lengths(run)
    if plan.manifest.config.patience and len(plan.fits) > 1:
        # The final fit has no dev data to stop on, so it runs as long as the others found best.
        fitted += run_planned_fits(run, plan.fits[len(fitted) : -1], lengths)
        lengths = best_lengths(fitted, len(lengths)) or lengths
    fitted += run_planned_fits(run, plan.fits[len(fitted) :], lengths)
    calibrated = calibrate(run, fitted)
    assert fitted[-1].model
    return fitted[-1].model.with_manifest(calibrated.manifest), calibrated


def train_last_components(run: TrainingRun, model: Bundle) -> list[ComponentFiles]:
    return train_each(AFTER_THE_NETWORK, run.component_context(model))


def warn_of_shortfalls(manifest: Manifest, run: TrainingRun) -> None:
    if manifest.cut_short:
        advice = ""
        if run.context.checkpoints:
            advice = " Run again with --resume and more time to finish."
        logger.warning("The time limit cut training short.%s", advice)
    if not run.plan.is_trial:
        warn_of_weak_scores(manifest)


def _continued_model(plan: Plan) -> Bundle | None:
    if plan.job.init_model is None:
        return None
    model = plan.job.init_model.quick_part  # any later part has a plan of its own
    return forgetting_identifiers(model) if plan.manifest.config.mask_identifiers else model


def _encoded_pile(
    plan: Plan, manifest: Manifest, pretrained: PretrainedParts
) -> EncodedPile | None:
    """Read the descriptions and their pile, of which only a frozen encoder can make use."""
    if not (plan.job.pile and pretrained.states):
        return None
    featuriser = new_featuriser(manifest, pretrained.sources.pretrained)
    rows = plan.data.corpus
    return EncodedPile(plan.job.pile, rows, manifest.labels, featuriser, pretrained.states)


def _label_names(plan: Plan) -> list[str]:
    # The data's own labels may carry names, which the manifest's copies have lost.
    given = {label: name_of(label) for label in plan.data.summary.labels}
    return [given.get(label) or name_of(label) for label in plan.manifest.labels]


def _say_what_is_held_out(plan: Plan) -> None:
    last = plan.fits[-1]
    held_sizes = [len(fit.scored) for fit in plan.fits if fit.scored]
    if not held_sizes or plan.data.dev or plan.is_trial:
        return
    refit = "" if last.scored else "; the saved model learns from everything"
    held = f"{sum(held_sizes):,} examples"
    if len(held_sizes) > 1:
        held += f", in {len(held_sizes)} turns,"
    logger.info("Holding out %s for scores and calibration%s.", held, refit)
