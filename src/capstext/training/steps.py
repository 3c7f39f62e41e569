"""The steps of a run, from which the recipes are made: load, start, fit, calibrate, finish."""

import logging
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from functools import partial
from statistics import fmean
from typing import NamedTuple

import numpy as np
import torch

from capstext.config.effort import DEFAULT_EFFORT
from capstext.data.copy_groups import exact_groups
from capstext.families.loading import load_sources
from capstext.families.sources import Sources
from capstext.nn.networks import Network
from capstext.outputs import output_of
from capstext.outputs.scores import HeldOut
from capstext.scoring.word_inputs import new_featuriser
from capstext.storage.bundle import Bundle
from capstext.storage.component_files import ComponentFiles
from capstext.storage.manifest import Manifest, Validation
from capstext.text.bags import Integers
from capstext.training.checkpoints import Checkpoints, digest
from capstext.training.components import AFTER_THE_NETWORK, BEFORE_THE_NETWORK
from capstext.training.components.context import ComponentContext, train_each
from capstext.training.components.parser.trainer import ParserRun, has_trees_to_learn, train_parser
from capstext.training.describing.pile import EncodedPile
from capstext.training.devices import find_device
from capstext.training.distillation.targets import TeacherTargets
from capstext.training.distillation.teaching import label_with_teachers
from capstext.training.fitting.batches import Batches
from capstext.training.fitting.context import FitContext
from capstext.training.fitting.examples import Examples
from capstext.training.fitting.fit import Fitted, fit_and_score
from capstext.training.fitting.pretrained import PRETRAINED_KINDS, PretrainedParts
from capstext.training.identifiers import forgetting_identifiers
from capstext.training.job import RunOptions
from capstext.training.label_names import name_of
from capstext.training.objectives import objective_of
from capstext.training.planning.fits import PlannedFit
from capstext.training.planning.plan import Plan
from capstext.training.processes import run_fits
from capstext.training.rows.network_texts import network_corpus
from capstext.training.schedule import end_of_first_part, kept_lengths
from capstext.training.validation import MIN_TRUSTED, validation_of, warn_of_weak_scores

logger = logging.getLogger(__name__)

_WORDS_WORTH_A_PROCESS = 400_000  # training on this many takes longer than starting one
_PARTS_OF_TIME_WITH_A_PARSER = 3  # of a time limit; all before the parser gets the first


@dataclass(frozen=True, kw_only=True)
class TrainingRun:
    """A plan, with all that its fits share."""

    plan: Plan
    context: FitContext
    teacher_targets: Mapping[int, TeacherTargets]  # by the fits' `teacher`
    deadline: float | None

    @property
    def pretrained(self) -> PretrainedParts:
        return self.context.pretrained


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
        plan = _split_as_before(plan, sources)
    checkpoints = None
    if options.out:
        checkpoints = Checkpoints.beside(
            options.out,
            _data_hash(plan, sources),
            manifest,
            given=job.chosen_settings,
            resume=job.resumed is not None,
            title=options.subfolder or title,
            chooses_rows=job.resumed is None or job.resumed.chooses_rows,
        )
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


@contextmanager
def encoding_meanwhile(*runs: TrainingRun) -> Iterator[None]:
    """Have frozen encoders read all their texts, while the caller trains on one thread."""
    threads = torch.get_num_threads()
    with ExitStack() as readers:
        for run in runs:
            assert run.pretrained.states
            readers.enter_context(run.pretrained.states.reading_ahead(*_all_pieces(run)))
        torch.set_num_threads(1)
        try:
            yield
        finally:
            torch.set_num_threads(threads)


def _all_pieces(run: TrainingRun) -> tuple[Integers, Integers]:
    context = run.context
    featuriser = new_featuriser(context.manifest, run.pretrained.sources.pretrained)
    last = run.plan.fits[-1]  # it trains on, or is scored on, all that any fit reads
    texts = last.train.unanswered(
        [*last.train.inputs, *(last.scored.inputs if last.scored else [])]
    )
    texts = network_corpus(texts, context.manifest)
    return Batches(Examples.of(texts, featuriser), featuriser, context.device).all_pieces()


def fit_for_scores(run: TrainingRun) -> list[Fitted]:
    """Run the fits that give held-out scores: all but a final one, or else the only one."""
    scoring = [fit for fit in run.plan.fits if fit.scored]
    return _run_fits(run, scoring or run.plan.fits, _usual_lengths(run))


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
    validation = _validation(plan, manifest, parts, refitted=fitted[-1].held_out is None)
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


def _validation(
    plan: Plan, manifest: Manifest, parts: list[HeldOut], *, refitted: bool
) -> Validation:
    scored = [fit.scored for fit in plan.fits if fit.scored]
    method, by_folds = plan.scoring_method, bool(plan.job.folds)
    return validation_of(manifest, parts, scored, method, refitted=refitted, by_folds=by_folds)


def finish(run: TrainingRun) -> Bundle:
    """Run all the fits, and put the model's components together."""
    of_network = run
    if _trains_a_parser(run.plan):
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


def _trains_a_parser(plan: Plan) -> bool:
    return not plan.is_trial and has_trees_to_learn(plan.data.corpus, plan.manifest.config)


def with_parser(run: TrainingRun, model: Bundle, held_out: HeldOut | None) -> Bundle:
    """Add a parser, if there are trees to learn or the model that is continued has one."""
    plan, manifest = run.plan, model.manifest
    scored = [fit.scored for fit in plan.fits if fit.scored]
    has_own_epochs = "epochs" in plan.job.chosen_settings
    parser_run = ParserRun(
        fits=plan.fits,
        given_epochs=manifest.config.epochs if has_own_epochs else None,
        are_scores_fresh=plan.are_scores_fresh,
        checkpoints=run.context.checkpoints,
        deadline=run.deadline,
        held_out=held_out.first(len(scored[0])) if held_out and _trains_a_parser(plan) else None,
    )
    parser = None if plan.is_trial else train_parser(_context_of(run, model), parser_run)
    columns = manifest.columns.model_copy(update={"parses": parser is not None})
    manifest = manifest.changed(columns=columns)
    if parser is None:
        return model.with_manifest(manifest)
    manifest = manifest.changed(cut_short=manifest.cut_short or parser.is_cut_short)
    evaluation = model.evaluation
    if parser.held_out and len(scored) == 1:  # it has no scores for any other folds
        evaluation = output_of(manifest).evaluate(parser.held_out)
        refitted = plan.fits[-1].scored is None
        validation = _validation(plan, manifest, [parser.held_out], refitted=refitted)
        manifest = manifest.changed(validation=validation)
    if parser.scores and evaluation and manifest.validation:
        evaluation = parser.scores.added_to(evaluation)
        scores = {"uas": evaluation.uas, "las": evaluation.las}
        manifest = manifest.changed(validation=manifest.validation.model_copy(update=scores))
    model = replace(model, components=(parser.files, *model.components), evaluation=evaluation)
    return model.with_manifest(manifest)


def train_first_components(run: TrainingRun) -> list[ComponentFiles]:
    corpus, init_model = run.plan.data.corpus, run.context.init_model
    trained = (train(corpus, init_model, run.deadline) for train in BEFORE_THE_NETWORK)
    return [component for component in trained if component]


def fit_the_rest(run: TrainingRun, done: Sequence[Fitted] = ()) -> tuple[Bundle, Calibrated]:
    """Run the fits after those that are `done`, and return the last one's model, calibrated."""
    plan = run.plan
    fitted = list(done)
    lengths = _usual_lengths(run)
    if plan.manifest.config.patience and len(plan.fits) > 1:
        # The final fit has no dev data to stop on, so it runs as long as the others found best.
        fitted += _run_fits(run, plan.fits[len(fitted) : -1], lengths)
        lengths = _best_lengths(fitted, len(lengths)) or lengths
    fitted += _run_fits(run, plan.fits[len(fitted) :], lengths)
    calibrated = calibrate(run, fitted)
    assert fitted[-1].model
    return fitted[-1].model.with_manifest(calibrated.manifest), calibrated


def train_last_components(run: TrainingRun, model: Bundle) -> list[ComponentFiles]:
    return train_each(AFTER_THE_NETWORK, _context_of(run, model))


def _context_of(run: TrainingRun, model: Bundle) -> ComponentContext:
    return ComponentContext(
        corpus=run.plan.data.corpus,
        network=model.network,
        family=run.plan.family,
        states=run.pretrained.states,
        earlier=run.context.init_model,
        pile=run.context.pile,
    )


def warn_of_shortfalls(manifest: Manifest, run: TrainingRun) -> None:
    if manifest.cut_short:
        advice = ""
        if run.context.checkpoints:
            advice = " Run again with --resume and more time to finish."
        logger.warning("The time limit cut training short.%s", advice)
    if not run.plan.is_trial:
        warn_of_weak_scores(manifest)


def _run_fits(run: TrainingRun, fits: list[PlannedFit], phase_lengths: list[int]) -> list[Fitted]:
    """Run some of the plan's fits, several at once where that pays."""
    if not fits:
        return []
    plan = run.plan
    names = [fit.name for fit in plan.fits]
    later_fits = len(names) - 1 - names.index(fits[-1].name)
    calls = [
        partial(
            _fit_in_time,
            planned=fit,
            context=run.context,
            teacher_targets=run.teacher_targets.get(fit.teacher),
            phase_lengths=phase_lengths,
            keeps_model=plan.is_trial or fit is plan.fits[-1],
            deadline=run.deadline,
            later_fits=later_fits,
        )
        for fit in fits
    ]
    words = plan.data.summary.words.total() * sum(phase_lengths) * (len(plan.fits) - 1)
    is_long = words >= _WORDS_WORTH_A_PROCESS or bool(run.teacher_targets)
    processes = plan.family.processes if is_long and run.context.device.type == "cpu" else 1
    return run_fits(calls, processes, plan.family.threads)


def _fit_in_time(
    queued_fits: int,
    *,
    planned: PlannedFit,
    context: FitContext,
    teacher_targets: TeacherTargets | None,
    phase_lengths: list[int],
    keeps_model: bool,
    deadline: float | None,
    later_fits: int,
) -> Fitted:
    """Share the time that is left with the fits that wait in this process, and with later ones."""
    own_deadline = end_of_first_part(deadline, 1 + queued_fits + later_fits)
    fitted = fit_and_score(planned, context, phase_lengths, teacher_targets, own_deadline)
    return fitted if keeps_model else replace(fitted, model=None)


def _usual_lengths(run: TrainingRun) -> list[int]:
    """Return the most epochs of each phase of a fit."""
    config = run.plan.manifest.config
    assert config.epochs
    return [config.epochs, config.epochs] if config.two_phase else [config.epochs]


def _best_lengths(fitted: Sequence[Fitted], phases: int) -> list[int]:
    """Average the epochs that early stopping kept, over the fits that reached their last phase."""
    histories = [fit.manifest.history for fit in fitted]
    whole = [history for history in histories if history[0].best and history[-1].phase == phases]
    return [round(fmean(phase)) for phase in zip(*map(kept_lengths, whole), strict=True)]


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


def _split_as_before(plan: Plan, sources: Sources) -> Plan:
    """Keep the split of a checkpoint from format 2 or before, which parted near copies."""
    exact = plan.regrouped(exact_groups)
    return exact if has_begun(exact, sources) else plan


def has_begun(plan: Plan, sources: Sources) -> bool:
    """Say whether the run that is resumed left a checkpoint of just these rows."""
    resumed = plan.job.resumed
    return resumed is not None and _data_hash(plan, sources) in resumed.data_hashes


def _data_hash(plan: Plan, sources: Sources) -> str:
    """Hash all that shapes the result, but for the settings. Saved checkpoints hold such hashes."""
    job = plan.job
    parts: list[object] = []
    for fit in plan.fits:
        for corpus in filter(None, (fit.train, fit.dev)):
            parts.append([corpus.inputs, corpus.row_answers()])
    parts.append(job.unlabelled if job.teacher else None)
    parts.append(sources.content_hash())
    if plan.data.corpus.weights:
        parts.append(plan.data.corpus.weights)
    if job.pile:
        parts.append([list(job.pile.descriptions.items()), job.pile.texts])
    for earlier in filter(None, (job.teacher, job.init_model)):
        parts.append(np.frombuffer(earlier.network.graph, np.uint8))
    for part in job.teacher.later_parts if job.teacher else ():
        parts.append(np.frombuffer(part.network.graph, np.uint8))
    return digest(*parts)
