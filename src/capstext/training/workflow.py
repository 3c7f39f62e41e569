"""From a corpus to a calibrated model with an honest score."""

import logging
from dataclasses import replace
from functools import partial
from statistics import fmean
from typing import NamedTuple

import torch
from scipy.special import stdtrit

from capstext.config import Config
from capstext.data.corpus import Corpus, TaggedCorpus, labels_of
from capstext.data.splits import Split, hold_out, make_folds, text_hashes
from capstext.inference.evaluation import Scored, evaluate, warn_of_overlap, with_model_labels
from capstext.inference.recall import known_words
from capstext.inference.scorer import Scorer, warn_of_cuts
from capstext.metrics import fold_interval, label_order
from capstext.storage.bundle import Bundle, Columns, Manifest, Validation
from capstext.text.spans import find_scheme
from capstext.training import multi_label
from capstext.training.calibration import fit_calibration, usual_calibration
from capstext.training.class_weights import class_weights
from capstext.training.defaults import sized_to_data
from capstext.training.examples import targets_of
from capstext.training.fit import fit
from capstext.training.loop import kept_lengths
from capstext.training.side_by_side import run_fits
from capstext.training.summary import Summary, report_data, summarise
from capstext.training.word_sources import WordSources, load_word_sources

logger = logging.getLogger(__name__)

_FEWEST_TRUSTED = 50
_WORDS_WORTH_A_PROCESS = 400_000  # training on this many takes longer than starting one


class _Stage(NamedTuple):
    """One fit. The last stage's model is the one saved."""

    name: str
    train: Corpus
    dev: Corpus | None = None  # watched after each epoch; early stopping follows it
    scored: Corpus | None = None  # if not the dev data


_Outcome = tuple[Bundle, Scored | None]


def train_bundle(
    corpus: Corpus,
    config: Config,
    *,
    dev: Corpus | None,
    folds: int | None,
    device: torch.device,
    sources: WordSources | None = None,
) -> Bundle:
    """`sources` saves loading what the config names."""
    data = summarise(corpus)
    report_data(data)
    config = sized_to_data(config, data)
    if config.max_length:
        warn_of_cuts(data.lengths, config.max_length)
    splits = None if folds is None else make_folds(corpus, folds, config.seed)

    labels = sorted(data.labels, key=label_order)
    counts = [data.labels[label] for label in labels]
    weights = class_weights(config, labels, counts)
    sources = sources or load_word_sources(config, data.task, data.words)
    manifest = Manifest(
        task=data.task,
        config=sources.named_in(config),
        labels=tuple(labels),
        label_counts=tuple(counts),
        label_weights=tuple(weights),
        scheme=find_scheme(corpus.tags) if isinstance(corpus, TaggedCorpus) else None,
        columns=Columns.model_validate(corpus.layout, from_attributes=True),
        calibration=usual_calibration(len(labels), config.ngram_votes),
    )
    if data.is_multi_label:
        manifest = manifest.model_copy(update=multi_label.uncalibrated(corpus, config, len(labels)))
    chose = ", which also chose the epoch" if config.patience else ""
    if dev:
        dev = with_model_labels(dev, manifest)
        warn_of_overlap(dev, text_hashes(corpus), "dev")
        stages, method = [_Stage("Training", corpus, dev)], f"the dev data{chose}"
    elif splits:
        stages, method = _fold_stages(corpus, splits, config), f"{folds}-fold cross-validation"
    else:
        stages, method = _hold_out_stages(corpus, config), f"held-out data{chose}"

    bundles, scores = zip(*_run_stages(stages, data, manifest, sources, device), strict=True)
    # A refit has no dev accuracies, so the first stage's history is the one worth keeping.
    bundle = _with(bundles[-1], history=bundles[0].manifest.history)
    if scores == (None,):
        logger.warning("No examples were held out, so the model is neither scored nor calibrated.")
        return bundle
    return _validated(bundle, list(filter(None, scores)), method, refitted=scores[-1] is None)


def _run_stages(
    stages: list[_Stage],
    data: Summary,
    manifest: Manifest,
    sources: WordSources,
    device: torch.device,
) -> list[_Outcome]:
    config = manifest.config
    assert config.epochs
    lengths = [config.epochs] * (2 if config.two_phase else 1)
    run = partial(_run_stage, manifest=manifest, sources=sources, device=device, lengths=lengths)
    *scoring, final = (partial(run, stage, keep_weights=stage is stages[-1]) for stage in stages)
    is_long = data.words.total() * sum(lengths) * len(scoring) >= _WORDS_WORTH_A_PROCESS
    together = is_long and device.type == "cpu"
    if not (config.patience and scoring):
        return run_fits([*scoring, final], together=together)
    # The final fit has no dev data to stop on, so it trains for as long as the others found best.
    outcomes = run_fits(scoring, together=together)
    histories = [bundle.manifest.history for bundle, _ in outcomes]
    if kept := [kept_lengths(history) for history in histories if history[0].best]:
        lengths = [round(fmean(phase)) for phase in zip(*kept, strict=True)]
    return outcomes + run_fits([partial(final, lengths=lengths)], together=False)


def _run_stage(
    stage: _Stage,
    *,
    manifest: Manifest,
    sources: WordSources,
    device: torch.device,
    lengths: list[int],
    keep_weights: bool,
) -> _Outcome:
    bundle = fit(
        stage.train,
        stage.dev,
        manifest=manifest,
        sources=sources,
        device=device,
        stage=stage.name,
        lengths=lengths,
    )
    scored = None
    if corpus := stage.scored or stage.dev:
        scored = Scored.of(corpus, Scorer(bundle, threads=1), known_words(bundle))
    return bundle if keep_weights else Bundle(bundle.manifest, {}, {}, b"", b""), scored


def _held_out(corpus: Corpus, config: Config) -> tuple[Corpus, Corpus | None]:
    kept, held = (corpus.select(r) for r in hold_out(corpus, config.holdout or 0, config.seed))
    return (kept, held) if _has_labels(held) else (corpus, None)


def _hold_out_stages(corpus: Corpus, config: Config) -> list[_Stage]:
    kept, held = _held_out(corpus, config)
    if held is None:
        return [_Stage("Training", corpus)]
    logger.info(
        "Holding out %s examples for scores and calibration%s.",
        f"{len(held):,}",
        "; the saved model learns from everything" if config.refit else "",
    )
    if config.refit:
        return [_Stage("Scoring fit", kept, held), _Stage("Final fit", corpus)]
    return [_Stage("Training", kept, held)]


def _fold_stages(corpus: Corpus, splits: list[Split], config: Config) -> list[_Stage]:
    stages = []
    for number, split in enumerate(splits, 1):
        kept, held = (corpus.select(rows) for rows in split)
        if _has_labels(held):
            # Stopping on the scored fold would flatter its score.
            train, dev = _held_out(kept, config) if config.patience else (kept, held)
            stages.append(_Stage(f"Fold {number} of {len(splits)}", train, dev, held))
    return [*stages, _Stage("Final fit", corpus)]


def _has_labels(corpus: Corpus) -> bool:
    return any(label is not None for label in labels_of(corpus))


def _validated(bundle: Bundle, parts: list[Scored], method: str, *, refitted: bool) -> Bundle:
    """Calibrate the model on held-out scores, and record how good they are."""
    scored = Scored.join(parts)
    if bundle.manifest.multi_label:
        bundle = replace(bundle, manifest=multi_label.calibrated(bundle.manifest, scored))
    else:
        targets = targets_of(scored.truth, bundle.manifest.labels)
        bundle = _with(bundle, calibration=fit_calibration(scored.scores, targets))
    result = evaluate(scored, bundle.manifest)
    folds = {}
    if len(parts) > 1:
        accuracies = [evaluate(part, bundle.manifest).accuracy for part in parts]
        interval = fold_interval(accuracies, result.count, float(stdtrit(len(parts) - 1, 0.975)))
        folds = {"fold_accuracies": accuracies, "interval": interval}
    if result.count < _FEWEST_TRUSTED:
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
    return _with(bundle, validation=Validation.model_validate(facts))


def _with(bundle: Bundle, **changes: object) -> Bundle:
    return replace(bundle, manifest=bundle.manifest.model_copy(update=changes))
