"""Have a judge, or the parts of `auto`, score each example without having learned from it."""

import logging

import numpy as np

from capstext.data.labels import members
from capstext.data.splits import Split
from capstext.inference.pipeline import Pipeline
from capstext.labelling.auditing.auditor import expected_mistakes
from capstext.labelling.auditing.evidence import Evidence, ScoredFold, evidence_of
from capstext.labelling.auditing.leave_one_out import leave_one_out
from capstext.labelling.auditing.review import with_review
from capstext.labelling.judge import Judge, Panel, among, folds_of
from capstext.scoring.word_inputs import new_featuriser
from capstext.training.blending.allowance import SCORED_SHARE, covering_order, has_every_label
from capstext.training.recipes import FAST, FEW_SHOT
from capstext.training.rows.network_texts import network_corpus

logger = logging.getLogger(__name__)

_TAUGHT_SHARE = 0.4  # of the encoder's budget. The rest goes to the most doubtful examples.


def gather_evidence(judge: Judge | Panel) -> Evidence:
    """The encoder of `auto` judges alone if it can afford to, and else reviews the quick part."""
    corpus, folds = judge.corpus, folds_of(judge)
    if isinstance(judge, Judge):
        return _evidence(judge, folds, len(corpus))
    allowance = judge.allowance()
    if allowance.covers_all():
        return _evidence(judge.encoder_of(range(len(corpus))), folds, len(corpus))

    manifest = judge.plan.manifest
    quick = _out_of_fold(judge.quick(), folds, FAST)
    # Sorting first makes the draw independent of the order of the rows.
    by_hash = corpus.hashes().argsort(kind="stable")
    shuffled = np.random.default_rng(manifest.config.seed).permutation(by_hash).tolist()
    fair = allowance.take(shuffled, up_to=SCORED_SHARE)
    taught = fair + allowance.take(covering_order(corpus, shuffled), up_to=_TAUGHT_SHARE)
    if not (fair and has_every_label(corpus.select(taught), corpus)):
        logger.info("The quick part judges alone, as the encoder has no time for every label.")
        return quick
    doubts = expected_mistakes(corpus, manifest, quick.logits)
    doubted = allowance.take(np.argsort(-doubts, kind="stable").tolist())
    logger.info(
        "The quick part has judged all %s %ss. The encoder learns from %s, and also judges the %s "
        "most doubtful of the rest.",
        f"{len(corpus):,}",
        corpus.unit.example_name,
        f"{len(taught):,}",
        f"{len(doubted):,}",
    )
    read = taught + doubted
    encoder = _evidence(judge.encoder_of(read), among(folds, read), len(taught), FEW_SHOT)
    return with_review(corpus, manifest, quick, encoder, read=read, fair=len(fair))


def _evidence(judge: Judge, folds: list[Split], taught: int, title: str = "") -> Evidence:
    """Score all of the judge's corpus, having learned from only its first `taught` examples."""
    manifest, states = judge.plan.manifest, judge.pretrained.states
    # There is a closed form for one label on one text.
    if states and manifest.output == "label" and not manifest.has_row_votes:
        numbers = {label: number for number, label in enumerate(manifest.labels)}
        targets = np.array([numbers[members(answer)[0]] for answer in judge.corpus.text_answers])
        featuriser = new_featuriser(manifest, judge.pretrained.sources.pretrained)
        return leave_one_out(
            network_corpus(judge.corpus, manifest), targets, featuriser, states, taught
        )
    splits = [([row for row in kept if row < taught], held) for kept, held in folds if held]
    return _out_of_fold(judge, splits, title)


def _out_of_fold(judge: Judge, folds: list[Split], title: str) -> Evidence:
    calibrated, fits = judge.cross_validate(folds, title)
    scored = []
    for (_, held), fit in zip(folds, fits, strict=True):
        assert fit.model and fit.held_out
        model = Pipeline(fit.model.with_manifest(calibrated.manifest), 1, judge.pretrained.states)
        scored.append(ScoredFold(model, held, fit.held_out.scores))
    return evidence_of(judge.corpus, scored, len(folds) * judge.plan.family.explained_words)
