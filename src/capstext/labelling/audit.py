"""Find the labels that are probably wrong."""

import logging
from typing import TYPE_CHECKING

from capstext.data.columns import closed_columns
from capstext.data.corpus import Corpus
from capstext.errors import CapstextError
from capstext.families import family_of
from capstext.inference.pipeline import Pipeline
from capstext.labelling.auditing.auditor import find_doubts
from capstext.labelling.auditing.evidence import ScoredFold, evidence_of
from capstext.labelling.auditing.gathering import gather_evidence
from capstext.labelling.doubts import Audit
from capstext.labelling.judge import judge_for
from capstext.outputs.scores import HeldOut
from capstext.training.job import Settings

if TYPE_CHECKING:
    from capstext.training.fitting.pretrained import PretrainedParts

__all__ = ["Audit", "audit_corpus", "audit_scored"]

logger = logging.getLogger(__name__)

_WEAK_AGREEMENT = 0.6


def audit_corpus(
    corpus: Corpus, settings: Settings | None = None, pretrained: "PretrainedParts | None" = None
) -> Audit:
    """Judge each example by a model that was trained without it."""
    names = corpus.read_options.tag_columns
    if names and not closed_columns(names):
        raise CapstextError(
            f"The column {names[0]} cannot be audited. Give --tag-column a column of tags."
        )
    judge = judge_for(corpus, settings or {}, pretrained)
    found = find_doubts(judge.corpus, judge.plan.manifest, gather_evidence(judge))
    if found.checked and found.agreement < _WEAK_AGREEMENT:
        logger.warning(
            "Models trained on the rest of the data agree with only %.0f%% of the labels, so this "
            "audit says little. Add examples, or merge labels that are alike.",
            100 * found.agreement,
        )
    return found


def audit_scored(model: Pipeline, corpus: Corpus, held_out: HeldOut | None = None) -> Audit:
    """Judge examples that a model was not trained on, with labels that are spelled as its own."""
    manifest = model.manifest
    held_out = held_out or model.held_out(corpus)
    fold = ScoredFold(model, list(range(len(corpus))), held_out.scores)
    evidence = evidence_of(corpus, [fold], explained_words(model))
    return find_doubts(corpus, manifest, evidence)


def explained_words(model: Pipeline) -> int:
    """Say how many words a model explains in a few seconds, going by its slowest part in use."""
    slowest = model.bundle
    if model.manifest.blend and model.effort != "quick":
        slowest = model.bundle.later_parts[-1]
    return family_of(slowest.manifest.config.preset, model.manifest.task).explained_words
