"""Find the labels that are probably wrong."""

import logging
from typing import TYPE_CHECKING

from capstext.data.columns import closed_columns
from capstext.data.corpus import Corpus
from capstext.data.read_options import ReadOptions
from capstext.errors import CapstextError
from capstext.families import family_of
from capstext.inference.pipeline import Pipeline
from capstext.labelling.arc_labels import KIND, TAG, wants_only_arcs
from capstext.labelling.auditing.arcs import doubt_arcs
from capstext.labelling.auditing.auditor import find_doubts
from capstext.labelling.auditing.evidence import ScoredFold, evidence_of
from capstext.labelling.auditing.gathering import gather_evidence
from capstext.labelling.auditing.numbers import without_wild_numbers
from capstext.labelling.doubts import Audit
from capstext.labelling.judge import judge_for
from capstext.outputs.scores import HeldOut
from capstext.storage.rows import RowRule
from capstext.training.job import Settings

if TYPE_CHECKING:
    from capstext.training.fitting.pretrained import PretrainedParts

__all__ = ["Audit", "audit_as_asked", "audit_corpus", "audit_scored"]

logger = logging.getLogger(__name__)

_WEAK_AGREEMENT = 0.6
_WEAK_ARC_AGREEMENT = 0.5
_WEAK_ERROR_SAVED = 0.1


def audit_as_asked(corpus: Corpus, options: ReadOptions, settings: Settings) -> Audit:
    """Judge the labels, a treebank's arcs, or both, as the user's `options` name them."""
    is_only_arcs = wants_only_arcs(options)
    if is_only_arcs and not corpus.has_trees:
        raise CapstextError("The data has no trees to audit. Give --tag-column a column of tags.")
    found = Audit() if is_only_arcs else audit_corpus(corpus, settings)
    is_parser_off = str(settings.get("parser_epochs")) == "0"
    if not is_only_arcs and (is_parser_off or not corpus.has_trees):
        return found
    arcs = doubt_arcs(corpus, settings)
    if arcs.agreement < _WEAK_ARC_AGREEMENT:
        logger.warning(
            "Parsers trained on the rest of the data agree with only %.0f%% of the arcs, so this "
            "audit says little of them. Add trees.",
            100 * arcs.agreement,
        )
    for doubt in found:
        doubt[KIND] = TAG
    found += arcs.entries
    found.sort(key=lambda doubt: -doubt.score)
    found.checked_arcs = arcs.checked
    return found


def audit_corpus(
    corpus: Corpus,
    settings: Settings | None = None,
    pretrained: "PretrainedParts | None" = None,
    rows: RowRule | None = None,
) -> Audit:
    """Judge each example by a model that was trained without it."""
    names = corpus.read_options.tag_columns
    if names and not closed_columns(names):
        raise CapstextError(
            f"The column {names[0]} cannot be audited. Give --tag-column a column of tags."
        )
    learned = without_wild_numbers(corpus) if corpus.has_numbers else corpus
    judge = judge_for(learned, settings or {}, pretrained, rows)
    judged = corpus if corpus.has_numbers else judge.corpus
    found = find_doubts(judged, judge.plan.manifest, gather_evidence(judge))
    of_target = f" in {corpus.read_options.label_column!r}" if rows else ""  # one of several
    if corpus.has_numbers and found.agreement < _WEAK_ERROR_SAVED:
        logger.warning(
            "Models trained on the rest of the data estimate the numbers%s hardly better than "
            "their median does, so this audit finds only extreme ones. Add examples.",
            of_target,
        )
    elif not corpus.has_numbers and found.checked and found.agreement < _WEAK_AGREEMENT:
        logger.warning(
            "Models trained on the rest of the data agree with only %.0f%% of the labels%s, so "
            "this audit says little. Add examples, or merge labels that are alike.",
            100 * found.agreement,
            of_target,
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
