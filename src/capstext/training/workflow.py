"""From a corpus to a calibrated model with an honest score."""

import logging
from collections.abc import Callable
from dataclasses import replace
from functools import partial

import torch
from scipy.special import stdtrit

from capstext.config import Config, Task
from capstext.data.corpus import Corpus, TaggedCorpus, labels_of
from capstext.data.splits import hold_out, make_folds, text_hashes
from capstext.inference.evaluation import Scored, evaluate, warn_of_overlap, with_model_labels
from capstext.inference.recall import known_words
from capstext.inference.scorer import Scorer
from capstext.metrics import fold_interval, label_order
from capstext.storage.bundle import Bundle, Columns, Manifest, Validation
from capstext.training.calibration import fit_calibration, usual_calibration
from capstext.training.defaults import sized_to_data
from capstext.training.examples import targets_of
from capstext.training.fit import fit
from capstext.training.summary import count_labels, count_words, report_data
from capstext.vectors.choice import load_pretrained

logger = logging.getLogger(__name__)

Fit = Callable[..., Bundle]  # `fit`, with all but the data and the stage's name given


def train_bundle(
    corpus: Corpus, config: Config, *, dev: Corpus | None, folds: int | None, device: torch.device
) -> Bundle:
    task: Task = "tag" if isinstance(corpus, TaggedCorpus) else "classify"
    label_counts, words = count_labels(corpus), count_words(corpus)
    report_data(corpus, label_counts, words)
    config = sized_to_data(config, task, examples=len(corpus), words=words.total())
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
    fit_to = partial(fit, manifest=manifest, pretrained=pretrained, device=device)
    if splits:
        parts = [(corpus.select(kept), corpus.select(held)) for kept, held in splits]
        return _cross_validate(corpus, parts, fit_to)
    if dev:
        dev = with_model_labels(dev, labels)
        warn_of_overlap(dev, text_hashes(corpus), "dev")
        bundle = fit_to(corpus, dev, stage="Training")
        return _validated(bundle, [_score(bundle, dev)], "the dev data", refitted=False)
    return _hold_out_and_fit(corpus, config, fit_to)


def _hold_out_and_fit(corpus: Corpus, config: Config, fit_to: Fit) -> Bundle:
    kept, held = hold_out(corpus, config.holdout or 0, config.seed)
    dev = corpus.select(held)
    if not _has_labels(dev):
        logger.warning("No examples were held out, so the model is neither scored nor calibrated.")
        return fit_to(corpus, None, stage="Training")
    logger.info(
        "Holding out %s examples for scores and calibration%s.",
        f"{len(held):,}",
        "; then training again on everything" if config.refit else "",
    )
    bundle = fit_to(corpus.select(kept), dev, stage="Training")
    scored = _score(bundle, dev)
    if config.refit:
        history = bundle.manifest.history  # the only one with dev accuracies
        bundle = _with(fit_to(corpus, None, stage="Refitting"), history=history)
    return _validated(bundle, [scored], "held-out data", refitted=bool(config.refit))


def _cross_validate(corpus: Corpus, parts: list[tuple[Corpus, Corpus]], fit_to: Fit) -> Bundle:
    scored = [
        _score(fit_to(train, None, stage=f"Fold {number} of {len(parts)}"), held)
        for number, (train, held) in enumerate(parts, 1)
        if _has_labels(held)
    ]
    bundle = fit_to(corpus, None, stage="Refitting")
    return _validated(bundle, scored, f"{len(parts)}-fold cross-validation", refitted=True)


def _has_labels(corpus: Corpus) -> bool:
    return any(label is not None for label in labels_of(corpus))


def _score(bundle: Bundle, corpus: Corpus) -> Scored:
    return Scored.of(corpus, Scorer(bundle, threads=1), known_words(bundle))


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
    if result.accuracy <= result.majority_baseline:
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
