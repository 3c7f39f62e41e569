"""From a corpus to a calibrated model with an honest score."""

import logging
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import torch
from scipy.special import stdtrit

from capstext.config import Config, Task
from capstext.data.corpus import Corpus, TaggedCorpus, labels_of
from capstext.data.splits import Split, hold_out, make_folds, text_hashes
from capstext.inference.evaluation import Scored, evaluate, warn_of_overlap, with_model_labels
from capstext.inference.recall import known_words
from capstext.inference.scorer import Scorer
from capstext.metrics import fold_interval, label_order
from capstext.storage.bundle import Bundle, Columns, Manifest, Validation
from capstext.text.pretrained import Pretrained
from capstext.training.calibration import fit_calibration, usual_calibration
from capstext.training.defaults import sized_to_data
from capstext.training.examples import targets_of
from capstext.training.fit import fit
from capstext.training.side_by_side import run_fits
from capstext.training.summary import count_labels, count_words, report_data
from capstext.vectors.choice import load_pretrained

logger = logging.getLogger(__name__)

_FEWEST_TRUSTED = 50
_WORDS_WORTH_A_PROCESS = 400_000  # training on this many takes longer than starting one


class _Stage(NamedTuple):
    """One fit. The last stage's model is the one saved."""

    name: str
    train: Corpus
    dev: Corpus | None = None


def train_bundle(
    corpus: Corpus, config: Config, *, dev: Corpus | None, folds: int | None, device: torch.device
) -> Bundle:
    task: Task = "tag" if isinstance(corpus, TaggedCorpus) else "classify"
    label_counts, words = count_labels(corpus), count_words(corpus)
    report_data(corpus, label_counts, words)
    config = sized_to_data(
        config, task, examples=len(corpus), words=words.total(), labels=len(label_counts)
    )
    splits = None if folds is None else make_folds(corpus, folds, config.seed)
    pretrained = None
    if config.vectors != "none":
        pretrained, source = load_pretrained(config.vectors, words, config.extra_words)
        config = config.model_copy(update={"vectors": source})

    labels = sorted(label_counts, key=label_order)
    manifest = Manifest(
        task=task,
        config=config,
        labels=tuple(labels),
        label_counts=tuple(label_counts[label] for label in labels),
        columns=Columns.model_validate(corpus.layout, from_attributes=True),
        calibration=usual_calibration(len(labels), config.ngram_votes),
    )
    if dev:
        dev = with_model_labels(dev, labels)
        warn_of_overlap(dev, text_hashes(corpus), "dev")
        stages, method = [_Stage("Training", corpus, dev)], "the dev data"
    elif splits:
        stages, method = _fold_stages(corpus, splits), f"{folds}-fold cross-validation"
    else:
        stages, method = _hold_out_stages(corpus, config), "held-out data"

    run = partial(_run_stage, manifest=manifest, pretrained=pretrained, device=device)
    fits = [partial(run, stage, keep_weights=stage is stages[-1]) for stage in stages]
    is_long = words.total() * (config.epochs or 0) * (len(stages) - 1) >= _WORDS_WORTH_A_PROCESS
    bundles, scores = zip(*run_fits(fits, together=is_long and device.type == "cpu"), strict=True)
    # A refit has no dev accuracies, so the first stage's history is the one worth keeping.
    bundle = _with(bundles[-1], history=bundles[0].manifest.history)
    if scores == (None,):
        logger.warning("No examples were held out, so the model is neither scored nor calibrated.")
        return bundle
    return _validated(bundle, list(filter(None, scores)), method, refitted=scores[-1] is None)


def _run_stage(
    stage: _Stage,
    *,
    manifest: Manifest,
    pretrained: Pretrained | None,
    device: torch.device,
    keep_weights: bool,
) -> tuple[Bundle, Scored | None]:
    name, train, dev = stage
    bundle = fit(train, dev, manifest=manifest, pretrained=pretrained, device=device, stage=name)
    scored = Scored.of(dev, Scorer(bundle, threads=1), known_words(bundle)) if dev else None
    return bundle if keep_weights else Bundle(bundle.manifest, {}, {}, b"", b""), scored


def _hold_out_stages(corpus: Corpus, config: Config) -> list[_Stage]:
    kept, held = (corpus.select(r) for r in hold_out(corpus, config.holdout or 0, config.seed))
    if not _has_labels(held):
        return [_Stage("Training", corpus)]
    logger.info(
        "Holding out %s examples for scores and calibration%s.",
        f"{len(held):,}",
        "; the saved model learns from everything" if config.refit else "",
    )
    if config.refit:
        return [_Stage("Scoring fit", kept, held), _Stage("Final fit", corpus)]
    return [_Stage("Training", kept, held)]


def _fold_stages(corpus: Corpus, splits: list[Split]) -> list[_Stage]:
    folds = [
        _Stage(f"Fold {number} of {len(splits)}", corpus.select(kept), corpus.select(held))
        for number, (kept, held) in enumerate(splits, 1)
    ]
    return [*(f for f in folds if f.dev and _has_labels(f.dev)), _Stage("Final fit", corpus)]


def _has_labels(corpus: Corpus) -> bool:
    return any(label is not None for label in labels_of(corpus))


def _validated(bundle: Bundle, parts: list[Scored], method: str, *, refitted: bool) -> Bundle:
    """Calibrate the model on held-out scores, and record how good they are."""
    scored = Scored.join(parts)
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
    if result.accuracy <= result.majority_baseline and result.accuracy < 1:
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
