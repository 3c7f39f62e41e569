"""Find the labels that are probably wrong."""

import logging
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from capstext.data.columns import lemma_place
from capstext.data.corpus import Corpus
from capstext.data.splits import Split
from capstext.errors import CapstextError
from capstext.families import family_of
from capstext.inference.pipeline import Pipeline
from capstext.labelling.design import TRIAL, Design, design_for
from capstext.labelling.doubts import Audit, Auditor
from capstext.labelling.evidence import Evidence, evidence_of
from capstext.labelling.leave_one_out import leave_one_out
from capstext.outputs.scores import HeldOut, Scores
from capstext.scoring.word_inputs import new_featuriser
from capstext.training.plan import Run

__all__ = ["Audit", "audit_corpus", "audit_scored"]

logger = logging.getLogger(__name__)

_WEAK_AGREEMENT = 0.6


def audit_corpus(
    corpus: Corpus, settings: Mapping[str, Any] | None = None, run: Run = TRIAL
) -> Audit:
    """Judge each example by a model that was trained without it."""
    if len(names := corpus.layout.tag_columns) == 1 and lemma_place(names) is not None:
        raise CapstextError("Lemmas cannot be audited. Give --tag-column a column of tags.")
    design = design_for(corpus, settings or {}, run)
    plan, folds, states = design.plan, design.folds(), design.run.states
    if design.run.sources and states and plan.manifest.output == "label":
        numbers = {label: number for number, label in enumerate(plan.manifest.labels)}
        targets = np.array([numbers[label] for label in plan.corpus.answers])
        featuriser = new_featuriser(plan.manifest, design.run.sources.pretrained)
        evidence = leave_one_out(plan.corpus, targets, featuriser, states)
    else:
        evidence = _out_of_fold(design, folds)
    found = Auditor(plan.corpus, plan.manifest, evidence).audit()
    if found.checked and found.agreement < _WEAK_AGREEMENT:
        logger.warning(
            "Models trained on the rest of the data agree with only %.0f%% of the labels, so this "
            "audit says little. Add examples, or merge labels that are alike.",
            100 * found.agreement,
        )
    return found


def _out_of_fold(design: Design, folds: list[Split]) -> Evidence:
    trainer, scored = design.trainer(folds), list[tuple[Pipeline, list[int], Scores]]()
    calibrated = trainer.score().bundle.manifest
    for (_, held), (bundle, held_out, _) in zip(folds, trainer.score_each(), strict=True):
        assert held_out
        model = Pipeline(replace(bundle, manifest=calibrated))
        model.scorer.transformer = design.run.states or model.scorer.transformer
        scored.append((model, held, held_out.scores))
    return evidence_of(design.plan.corpus, scored, 5 * design.plan.family.explained_words)


def audit_scored(model: Pipeline, corpus: Corpus, held_out: HeldOut | None = None) -> Audit:
    """Judge examples that a model was not trained on, with labels that are spelled as its own."""
    manifest, scores = model.manifest, (held_out or model.held_out(corpus)).scores
    most_words = family_of(manifest.config.preset, manifest.task).explained_words
    evidence = evidence_of(corpus, [(model, list(range(len(corpus))), scores)], most_words)
    return Auditor(corpus, manifest, evidence).audit()
