"""Carry out a plan: load, fit, score, calibrate."""

import logging
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from statistics import fmean
from typing import Any, NamedTuple

import numpy as np
import torch

from capstext.families.loading import load_sources
from capstext.families.sources import Sources
from capstext.inference.pipeline import Pipeline
from capstext.inference.segmenters import segmenter_of, with_segmenter
from capstext.nn.networks import Network
from capstext.outputs import output_of
from capstext.outputs.scores import HeldOut
from capstext.scoring.word_inputs import new_featuriser
from capstext.storage.bundle import Bundle
from capstext.training.checkpoints import Checkpoints, data_hashes, digest
from capstext.training.cores import run_fits
from capstext.training.devices import find_device
from capstext.training.distillation.targets import TeacherTargets
from capstext.training.distillation.teaching import label_with_teacher
from capstext.training.examples import Batches, Examples
from capstext.training.fit import FitContext, fit
from capstext.training.label_names import name_of
from capstext.training.novelty import with_novelty
from capstext.training.objectives import objective_of
from capstext.training.plan import Plan, Run
from capstext.training.schedule import kept_lengths
from capstext.training.stages import Stage
from capstext.training.state_cache import StateCache
from capstext.training.treebank.segmenter import learn_segmenter
from capstext.training.validation import MIN_TRUSTED, validation_of, warn_of_weak_scores

logger = logging.getLogger(__name__)

_WORDS_WORTH_A_PROCESS = 400_000  # training on this many takes longer than starting one


class Result(NamedTuple):
    bundle: Bundle  # only the last stage's has weights; another's holds just its manifest
    held_out: HeldOut | None  # uncalibrated scores, with each example's row in the user's data
    seconds_per_word: float = 0.0  # that one core took for those


class Trainer:
    """Loads what a plan's fits share, once. No fit is run twice, whichever methods are called.

    `loaded` is its run with all that it loaded, for other plans of the same family.
    """

    def __init__(
        self, plan: Plan, run: Run, after_epoch: Callable[[Network], None] | None = None
    ) -> None:
        self._plan, self._deadline, device = plan, run.deadline, find_device(run.device)
        config, init_model = plan.manifest.config, plan.init_model
        sources = run.sources or load_sources(plan.family, config, plan.data, init_model=init_model)
        manifest = plan.manifest.model_copy(update={"config": sources.named_in(config)})
        self._objective = objective_of(manifest)
        manifest = manifest if init_model else self._objective.uncalibrated(manifest)
        checkpoints = None
        if run.out and run.resume:
            exact = plan.with_exact_splits()
            if _data_hash(exact, sources) in data_hashes(run.out):
                plan = self._plan = exact
        if run.out:
            data_hash = _data_hash(plan, sources)
            options: Any = {"given": run.given, "resume": run.resume, "title": run.title}
            checkpoints = Checkpoints.beside(run.out, data_hash, manifest.config, **options)
        is_frozen = sources.encoder and not sources.encoder.config_json
        states = run.states or (StateCache(sources) if is_frozen else None)
        self._run, self.loaded = run, replace(run, sources=sources, states=states)
        given = {label: name_of(label) for label in plan.data.labels}
        names = [given.get(label) or name_of(label) for label in manifest.labels]
        self._context = FitContext(
            manifest,
            plan.family,
            sources,
            device,
            init_model,
            checkpoints,
            states,
            names,
            run.title,
            after_epoch,
        )
        held = sum(len(stage.scored or ()) for stage in plan.stages)
        if held and not (plan.dev or run.is_trial):
            refit = "; the saved model learns from everything" * (len(plan.stages) > 1)
            logger.info("Holding out %s examples for scores and calibration%s.", f"{held:,}", refit)
        self._targets: TeacherTargets | None = None
        if plan.teacher:
            half_way = _first_part(run.deadline, 2)
            self._targets = label_with_teacher(plan.teacher, plan.corpus, self._context, half_way)
        assert config.epochs
        self._lengths = [config.epochs] * (2 if config.two_phase else 1)
        self._results: dict[str, Result] = {}

    @contextmanager
    def encoding_ahead(self) -> Iterator[None]:
        """Have a frozen encoder read all the texts, while the caller does something else."""
        context, plan = self._context, self._plan
        featuriser = new_featuriser(context.manifest, context.sources.pretrained)
        corpus = plan.corpus.unanswered(plan.corpus.inputs + (plan.dev.inputs if plan.dev else []))
        batches = Batches(Examples.of(corpus, featuriser, []), featuriser, context.device)
        assert context.states
        with context.states.reading_ahead(*batches.all_pieces()):
            yield

    def score(self) -> Result:
        """Run only the fits that give held-out scores."""
        stages = self._plan.stages
        scoring = [stage for stage in stages if stage.scored]
        return self._finish(self._fit(scoring or stages, later=len(stages) - len(scoring)))

    def score_each(self) -> list[Result]:
        """Return every stage's own result, uncalibrated. In a trial, each has its weights."""
        return self._fit(self._plan.stages)

    def train(self) -> Result:
        """Run every fit, and return the calibrated model."""
        *scoring, _ = stages = self._plan.stages
        init_model = self._plan.init_model
        earlier = segmenter_of(init_model, ()) if init_model and init_model.segmenter_json else None
        segmenter = learn_segmenter(self._plan.corpus, earlier, self._deadline)
        if self._context.manifest.config.patience and scoring:
            # The final fit has no dev data to stop on, so it runs as long as the others found best.
            histories = [each.bundle.manifest.history for each in self._fit(scoring, later=1)]
            whole = [h for h in histories if h[0].best and h[-1].phase == len(self._lengths)]
            if kept := list(map(kept_lengths, whole)):
                self._lengths = [round(fmean(phase)) for phase in zip(*kept, strict=True)]
        result = self._finish(self._fit(stages))
        plan, states, bundle = self._plan, self._context.states, result.bundle
        bundle = with_segmenter(bundle, segmenter) if segmenter else bundle
        if plan.family.measures_novelty:
            bundle = with_novelty(bundle, plan.corpus, states, plan.init_model)
        scores = result.held_out and output_of(bundle.manifest).evaluate(result.held_out)
        result = result._replace(bundle=replace(bundle, evaluation=scores))
        if states and not self._run.states:
            states.release()  # saving needs the memory
        if result.bundle.manifest.cut_short:
            advice = " Run again with --resume and more time to finish."
            logger.warning(
                "The time limit cut training short.%s", advice * bool(self._context.checkpoints)
            )
        warn_of_weak_scores(result.bundle.manifest)
        return result

    def _fit(self, stages: list[Stage], later: int = 0) -> list[Result]:
        """Run those stages that are not done yet, leaving time for `later` ones."""
        plan, context = self._plan, self._context
        if waiting := [stage for stage in stages if stage.name not in self._results]:
            shared = context, self._targets, self._lengths, self._deadline, later
            fits = [
                partial(_run_stage, stage, self._run.is_trial or stage is plan.stages[-1], *shared)
                for stage in waiting
            ]
            words = plan.data.words.total() * sum(self._lengths) * (len(plan.stages) - 1)
            is_long = words >= _WORDS_WORTH_A_PROCESS or self._targets is not None
            processes = plan.family.processes if is_long and context.device.type == "cpu" else 1
            results = run_fits(fits, processes, plan.family.threads)
            self._results.update(zip((stage.name for stage in waiting), results, strict=True))
        return [self._results[stage.name] for stage in stages]

    def _finish(self, results: list[Result]) -> Result:
        """Calibrate the last fit on all the held-out scores, and record how good they are."""
        plan, cuts = self._plan, [each.bundle.manifest.cut_short for each in results]
        is_cut_short = any(cuts) or bool(self._targets and self._targets.is_cut_short)
        # A refit has no dev accuracies, so the first stage's history is the one worth keeping.
        history = results[0].bundle.manifest.history
        bundle = results[-1].bundle.with_manifest(history=history, cut_short=is_cut_short)
        if not (parts := [each.held_out for each in results if each.held_out]):
            return Result(bundle, None)
        held_out = HeldOut.join(parts)
        # A few rows, or rows that it knew already, would spoil a calibration that is inherited.
        if plan.is_fresh and not (plan.init_model and len(held_out.truth) < MIN_TRUSTED):
            bundle = bundle.with_manifest(**self._objective.calibrate(bundle.manifest, held_out))
        options = {"refitted": results[-1].held_out is None, "by_folds": bool(plan.folds)}
        validation = validation_of(bundle.manifest, parts, plan.method, **options)
        states, seconds = (
            self._context.states,
            min(r.seconds_per_word for r in results if r.held_out),
        )
        seconds += states.seconds_per_word if states else 0
        return Result(bundle.with_manifest(validation=validation), held_out, seconds)


def _run_stage(
    stage: Stage,
    keeps_weights: bool,
    context: FitContext,
    targets: TeacherTargets | None,
    lengths: list[int],
    deadline: float | None,
    later: int,
    queued: int,
) -> Result:
    """Fit and score, sharing the time left with the fits `queued` here and with `later` ones."""
    for unseen in filter(None, (stage.dev, stage.scored)):
        targets = targets and targets.without(unseen, keeping=stage.train)
    bundle = fit(stage, context, lengths, targets, _first_part(deadline, 1 + queued + later))
    kept = bundle if keeps_weights else Bundle(bundle.manifest, {}, {}, b"", b"")
    if not stage.scored:
        return Result(kept, None)
    pipeline = Pipeline(bundle, torch.get_num_threads() if bundle.encoder_json else 1)
    pipeline.scorer.transformer = context.states or pipeline.scorer.transformer
    started = time.thread_time()
    held_out = pipeline.held_out(stage.scored)
    seconds = max(time.thread_time() - started, 1e-6)
    return Result(kept, held_out, seconds / max(held_out.scores.sizes.sum(), 1))


def _first_part(deadline: float | None, parts: int) -> float | None:
    """Return when the first of equal parts of the time that is left will be over."""
    return None if deadline is None else time.time() + (deadline - time.time()) / parts


def _data_hash(plan: Plan, sources: Sources) -> str:
    """Hash everything but the settings that shapes the result."""
    corpora = [corpus for stage in plan.stages for corpus in (stage.train, stage.dev) if corpus]
    earlier = [each for each in (plan.teacher and plan.teacher.bundle, plan.init_model) if each]
    return digest(
        *([corpus.inputs, corpus.row_answers()] for corpus in corpora),
        plan.teacher and plan.teacher.unlabelled,
        sources.content_hash(),
        *filter(None, [plan.corpus.weights]),
        *(np.frombuffer(bundle.graph, np.uint8) for bundle in earlier),
    )
