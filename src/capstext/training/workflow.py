"""From a corpus to a calibrated model with an honest score."""

import logging
import time
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from statistics import fmean

import numpy as np
import torch

from capstext.config import Config
from capstext.data.corpus import Corpus, TaggedCorpus, inputs_of, labels_of
from capstext.data.splits import make_folds, text_hashes
from capstext.inference.evaluation import HeldOut, warn_of_overlap, with_model_labels
from capstext.inference.recall import known_words
from capstext.inference.scorer import Scorer, warn_of_cuts
from capstext.metrics import label_order
from capstext.storage.bundle import Bundle, Columns, Manifest
from capstext.text.spans import find_scheme
from capstext.training import multi_label
from capstext.training.calibration import usual_calibration
from capstext.training.checkpoints import Checkpoints, digest
from capstext.training.class_weights import class_weights
from capstext.training.defaults import affords_larger_encoder, sized_to_data
from capstext.training.distillation.targets import TeacherTargets
from capstext.training.distillation.teaching import Teacher, label_with_teacher
from capstext.training.fit import FitContext, fit
from capstext.training.schedule import kept_lengths
from capstext.training.side_by_side import run_fits
from capstext.training.stages import Stage, fold_stages, hold_out_stages
from capstext.training.summary import Summary, report_data, summarise
from capstext.training.validation import MIN_TRUSTED, calibrated, validated
from capstext.training.warm_start import earlier_counts, in_terms_of, inherited
from capstext.training.word_sources import WordSources, load_word_sources

logger = logging.getLogger(__name__)

_WORDS_WORTH_A_PROCESS = 400_000  # training on this many takes longer than starting one
_HARMLESS_OVERLAP = 0.05

_Outcome = tuple[Bundle, HeldOut | None]


@dataclass(frozen=True)
class Run:
    """What a run builds on, and how it may be interrupted."""

    teacher: Teacher | None = None
    start: Bundle | None = None
    out: Path | None = None  # checkpoints go beside it
    resume: bool = False
    end: float | None = None  # a `time.time()`


_PLAIN_RUN = Run()


def train_bundle(
    corpus: Corpus,
    config: Config,
    *,
    dev: Corpus | None,
    folds: int | None,
    device: torch.device,
    sources: WordSources | None = None,
    run: Run = _PLAIN_RUN,
) -> Bundle:
    """`sources` saves loading what the config names."""
    start, teacher = run.start, run.teacher
    corpus = in_terms_of(corpus, start.manifest) if start else corpus
    data = summarise(corpus, earlier_counts(start))
    report_data(data)
    config = sized_to_data(config, data, teacher.unlabelled if teacher else None)
    if config.max_length:
        warn_of_cuts(data.lengths, config.max_length)
    splits = None if folds is None else make_folds(corpus, folds, config.seed)
    manifest = _manifest(corpus, data, config, start)
    if teacher:
        teacher.columns_for(manifest)  # refuses a wrong one before anything is downloaded
    larger = affords_larger_encoder(data)
    sources = sources or load_word_sources(config, data.task, data.words, start, larger=larger)
    manifest = manifest.model_copy(update={"config": sources.named_in(config)})

    chose = ", which also chose the epoch" if config.patience else ""
    if dev:
        dev = with_model_labels(dev, manifest)
        warn_of_overlap(dev, text_hashes(corpus), "dev")
        stages, method = [Stage("Training", corpus, dev)], f"the dev data{chose}"
    elif splits:
        stages, method = fold_stages(corpus, splits, config), f"{folds}-fold cross-validation"
    else:
        stages = hold_out_stages(corpus, config, teacher.bundle if teacher else None)
        method = f"held-out data{chose}"
    if teacher:
        _is_fresh(stages, teacher.bundle, "--teacher")
    is_fresh = not start or _is_fresh(stages, start, "--init")

    checkpoints = None
    if run.out:
        data_hash = _data_hash(stages, run, sources)
        checkpoints = Checkpoints.beside(run.out, data_hash, manifest.config, resume=run.resume)
    lessons = None
    if teacher:
        half_way = _share_of(run.end, 2)
        lessons = label_with_teacher(
            teacher, corpus, manifest, sources, device, checkpoints, half_way
        )
    recipe = FitContext(manifest, sources, device, start, checkpoints)
    bundles, scores = zip(*_run_stages(stages, data, recipe, lessons, run.end), strict=True)
    cuts = [each.manifest.cut_short for each in bundles] + [bool(lessons and lessons.is_cut_short)]
    if is_cut_short := any(cuts):
        advice = " Run again with --resume and more time to finish." if checkpoints else ""
        logger.warning("The time limit cut training short.%s", advice)
    # A refit has no dev accuracies, so the first stage's history is the one worth keeping.
    bundle: Bundle = bundles[-1].with_manifest(
        history=bundles[0].manifest.history, cut_short=is_cut_short
    )
    if scores == (None,):
        logger.warning("No examples were held out, so the model is neither scored nor calibrated.")
        return bundle
    parts = list(filter(None, scores))
    # A few rows, or rows that it knew already, would spoil the calibration that a model inherits.
    if is_fresh and not (start and sum(len(part.truth) for part in parts) < MIN_TRUSTED):
        bundle = calibrated(bundle, HeldOut.join(parts))
    return validated(bundle, parts, method, refitted=scores[-1] is None)


def _manifest(corpus: Corpus, data: Summary, config: Config, start: Bundle | None) -> Manifest:
    earlier = earlier_counts(start)
    labels = list(dict.fromkeys([*earlier, *sorted(data.labels, key=label_order)]))
    counts = [data.labels[label] + earlier[label] for label in labels]
    scheme = None
    if isinstance(corpus, TaggedCorpus):
        scheme = find_scheme(corpus.tags, start.manifest.scheme if start else None)
    manifest = Manifest(
        task=data.task,
        config=config,
        labels=tuple(labels),
        label_counts=tuple(counts),
        label_weights=tuple(class_weights(config, labels, counts)),
        scheme=scheme,
        columns=Columns.model_validate(corpus.layout, from_attributes=True),
        calibration=usual_calibration(len(labels), config.ngram_votes),
    )
    if data.is_multi_label:
        manifest = manifest.model_copy(update=multi_label.uncalibrated(corpus, config, len(labels)))
    return inherited(manifest, start.manifest) if start else manifest


def _is_fresh(stages: Sequence[Stage], earlier: Bundle, option: str) -> bool:
    """Whether an earlier model never learned from the scored texts. If it did, this warns."""
    scored = [text_hashes(corpus) for stage in stages if (corpus := stage.scored or stage.dev)]
    if not scored:
        return True
    is_known = np.isin(np.concatenate(scored), earlier.arrays["text_hashes"])
    if known := int(is_known.sum()):
        logger.warning(
            "The %s model learned from %d of the %d scored texts, so the scores may be too high. "
            "A --dev file that is new to both models avoids that.",
            option,
            known,
            len(is_known),
        )
    return known <= _HARMLESS_OVERLAP * len(is_known)


def _data_hash(stages: Sequence[Stage], run: Run, sources: WordSources) -> str:
    """Of everything but the settings that shapes the result."""
    corpora = [corpus for stage in stages for corpus in (stage.train, stage.dev) if corpus]
    earlier = [each for each in (run.teacher and run.teacher.bundle, run.start) if each]
    return digest(
        *([inputs_of(corpus), labels_of(corpus)] for corpus in corpora),
        run.teacher and run.teacher.unlabelled,
        sources.content_hash(),
        *(np.frombuffer(bundle.graph, np.uint8) for bundle in earlier),
    )


def _share_of(end: float | None, parts: int) -> float | None:
    """When the first of equal parts of the time that is left will be over."""
    return None if end is None else time.time() + (end - time.time()) / parts


def _run_stages(
    stages: list[Stage],
    data: Summary,
    recipe: FitContext,
    lessons: TeacherTargets | None,
    end: float | None,
) -> list[_Outcome]:
    config = recipe.manifest.config
    assert config.epochs
    lengths = [config.epochs] * (2 if config.two_phase else 1)
    run = partial(_run_stage, recipe=recipe, lessons=lessons, lengths=lengths, end=end)
    *scoring, final = (partial(run, stage, keep_weights=stage is stages[-1]) for stage in stages)
    is_long = data.words.total() * sum(lengths) * len(scoring) >= _WORDS_WORTH_A_PROCESS
    is_small = config.preset != "accurate"
    together = (is_long or lessons is not None) and is_small and recipe.device.type == "cpu"
    run_all = partial(run_fits, is_small=is_small)
    if not (config.patience and scoring):
        return run_all([*scoring, final], together=together)
    # The final fit has no dev data to stop on, so it trains for as long as the others found best.
    outcomes = run_all([partial(each, later=1) for each in scoring], together=together)
    histories = [bundle.manifest.history for bundle, _ in outcomes]
    if kept := [kept_lengths(h) for h in histories if h[0].best and h[-1].phase == len(lengths)]:
        lengths = [round(fmean(phase)) for phase in zip(*kept, strict=True)]
    return outcomes + run_all([partial(final, lengths=lengths)], together=False)


def _run_stage(
    stage: Stage,
    queued: int,
    *,
    recipe: FitContext,
    lessons: TeacherTargets | None,
    lengths: list[int],
    end: float | None,
    keep_weights: bool,
    later: int = 0,
) -> _Outcome:
    """The time until `end` is shared with the fits `queued` in this process, and `later` ones."""
    for unseen in filter(None, (stage.dev, stage.scored)):
        lessons = lessons and lessons.without(unseen, keeping=stage.train)
    bundle = fit(
        stage.train,
        stage.dev,
        recipe,
        stage=stage.name,
        lengths=lengths,
        lessons=lessons,
        end=_share_of(end, 1 + queued + later),
    )
    scored = None
    if corpus := stage.scored or stage.dev:
        scorer = Scorer(bundle, torch.get_num_threads() if bundle.encoder_graph else 1)
        scored = HeldOut.of(corpus, scorer, known_words(bundle))
    return bundle if keep_weights else Bundle(bundle.manifest, {}, {}, b"", b""), scored
