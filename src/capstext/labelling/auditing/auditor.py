"""Turn held-out scores into a list of doubts that a person can act on."""

import logging

import numpy as np
from numpy.typing import NDArray

from capstext.data.corpus import Corpus
from capstext.data.entry import Entry
from capstext.labelling.auditing.conflicts import (
    conflicting_copies,
    confused_pairs,
    describe_conflicts,
)
from capstext.labelling.auditing.entities import Entities
from capstext.labelling.auditing.evidence import Evidence, Review
from capstext.labelling.auditing.noise import Judgement, Marks, Reals, cut_of
from capstext.labelling.auditing.numbers import doubt_numbers, errors_of
from capstext.labelling.auditing.reasons import Reasons
from capstext.labelling.auditing.rows import AuditedRows
from capstext.labelling.doubts import Audit
from capstext.storage.manifest import Manifest
from capstext.text.printable import some_of

logger = logging.getLogger(__name__)

_MIN_EXAMPLES = 3  # a label with fewer has too few others to be judged by
_CONFLICT_CHANCE = 0.5  # the least for a copy that is outvoted, since one side must be wrong
_DECIMALS = 4


def find_doubts(corpus: Corpus, manifest: Manifest, evidence: Evidence) -> Audit:
    if manifest.number:
        return doubt_numbers(corpus, manifest, evidence)
    rows, entities = _audited(corpus, manifest, evidence.logits)
    if not len(rows):
        return Audit()

    judgement = rows.noise.judge(rows.logits, rows.given)
    if review := evidence.review:
        rows, entities = _audited(corpus, manifest, review.logits)
        _adopt_review(judgement, rows, review)
    is_checked = _are_checkable(rows, manifest)
    chances = np.where(is_checked, judgement.chances, 0)
    suggested = judgement.suggested
    cut = cut_of(chances)
    conflicts = conflicting_copies(rows, judgement.chances, cut)
    copies = _doubt_the_outvoted(rows, conflicts, chances, suggested, cut)

    margins = rows.margins()
    ranked = np.lexsort((margins, -chances.round(_DECIMALS)))
    doubted: list[int] = ranked[chances[ranked] >= cut].tolist()
    stretches = {}
    if entities:  # one doubt stands for all the words of an entity
        stretches = entities.stretches_around(rows, doubted, suggested)
        doubted = [row for row in doubted if row in stretches]
        for row, stretch in stretches.items():
            suggested[row] = False
            suggested[row, stretch.tag_of(rows.tokens[row] or 0)] = True

    reasons = Reasons(rows)
    questions = [reasons.question(row, suggested[row]) for row in doubted]
    audit = Audit()
    for row, words in zip(doubted, evidence.words_for(questions), strict=True):
        doubt = Entry(
            rows.place(row),
            label=rows.answer_in(rows.given[row]),
            suggested=rows.answer_in(suggested[row]),
            score=round(float(chances[row]), _DECIMALS),
            reason=reasons.reason(row, suggested[row], words, copies.get(row)),
            words=words,
            index=rows.examples[row],
        )
        if entities:
            doubt.update(entities.describe(rows.examples[row], stretches[row]))
        audit.append(doubt)
    audit.checked = int(is_checked.sum())
    audit.agreement = float((margins > 0).mean())
    audit.conflicts = describe_conflicts(rows, conflicts, joins_neighbours=entities is not None)
    audit.pairs = confused_pairs(rows, is_checked)
    return audit


def expected_mistakes(corpus: Corpus, manifest: Manifest, logits: Reals) -> Reals:
    """Add up the chances that each example's labels are wrong, [examples].

    For a number, the size of its error stands in for that.
    """
    if manifest.number:
        return np.abs(errors_of(corpus, manifest, logits))
    rows, _ = _audited(corpus, manifest, logits)
    chances = rows.noise.judge(rows.logits, rows.given).chances
    return np.asarray(np.bincount(rows.examples, chances, len(corpus)), float)


def _audited(
    corpus: Corpus, manifest: Manifest, logits: Reals
) -> tuple[AuditedRows, Entities | None]:
    if not manifest.scheme or corpus.read_options.more_tag_columns:
        return AuditedRows(corpus, manifest, logits), None
    entities = Entities(corpus, list(map(str, manifest.labels)), manifest.scheme, logits)
    return AuditedRows(corpus, manifest, entities.logits), entities


def _adopt_review(judgement: Judgement, rows: AuditedRows, review: Review) -> None:
    """Judge the reviewed rows anew, by the logits of the review, which `rows` hold."""
    # Each kind of logits has a scale of its own. Rows that were chosen for being doubtful would
    # show too many mistakes, so the fair ones alone settle that of the reviewed rows.
    better = rows.noise.judge(rows.logits, rows.given, review.is_fair[rows.numbers])
    is_reviewed = review.is_reviewed[rows.numbers]
    judgement.chances[is_reviewed] = better.chances[is_reviewed]
    judgement.suggested[is_reviewed] = better.suggested[is_reviewed]


def _are_checkable(rows: AuditedRows, manifest: Manifest) -> NDArray[np.bool_]:
    """Mark the rows that have no rare label, and name the rare labels."""
    is_rare = np.array(manifest.label_counts) < _MIN_EXAMPLES
    is_checkable = np.asarray(~rows.given[:, is_rare].any(1))
    if not is_checkable.all():
        logger.info(
            "Labels with under %d examples cannot be checked: %s.",
            _MIN_EXAMPLES,
            some_of(rows.labels_in(is_rare & rows.given.any(0))),
        )
    return is_checkable


def _doubt_the_outvoted(
    rows: AuditedRows, conflicts: list[list[int]], chances: Reals, suggested: Marks, cut: float
) -> dict[int, int]:
    """Change the `chances` and `suggested` of rows that differ from their most credible copy.

    Return that copy for each of them.
    """
    copies = {}
    for best, *others in conflicts:
        for row in others:
            if rows.answers[row] == rows.answers[best]:
                continue
            copies[row] = best
            chances[row] = max(chances[row], _CONFLICT_CHANCE)
            if chances[best] < cut:
                suggested[row] = rows.given[best]
    return copies
