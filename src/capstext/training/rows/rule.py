"""Decide from the data how a model is to read its rows."""

import logging
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from capstext.data.corpus import Corpus
from capstext.storage.rows import RowRule
from capstext.text.fielded import FieldedText
from capstext.training.rows.cleaning import choose_cleaning
from capstext.training.rows.design import blocks_for
from capstext.training.rows.features import feature_of
from capstext.training.rows.probe import sample_of, targets_of, word_designs
from capstext.training.rows.ridge import tune

logger = logging.getLogger(__name__)

_LIKE_LENGTHS = 1.4  # the ratio up to which two fields may be the same kind of thing
_EVIDENCE_OF_ORDER = 5.0  # in nats, which the blocks that know the order may gain by chance


def choose_rule(corpora: Sequence[Corpus]) -> RowRule | None:
    """Choose one rule for all of a model's targets, or none if it reads one text as it stands."""
    largest = max(corpora, key=len)
    if largest.task != "classify":
        return None
    options = largest.read_options
    rows = [text for text in largest.inputs if isinstance(text, FieldedText)]
    fields = options.text_columns or ("text",)
    lengths = np.sum(
        [list(map(len, row.fields)) for row in rows if len(row.fields) == len(fields)] or [[0]], 0
    )
    features = (
        feature_of(name, [row.features[place] for row in rows if row.features])
        for place, name in enumerate(options.feature_columns)
    )
    rule = RowRule(fields=fields, main_field=int(lengths.argmax()), features=tuple(features))
    rule = rule.model_copy(update={"cleaning": choose_cleaning(corpora, rule)})
    if rule.cleaning:
        parts = ", ".join(rule.cleaning.left_out())
        logger.info(
            "Held-out rows are answered better without these, so they are left out: %s.", parts
        )
    are_alike = len(lengths) == 2 and lengths.max() <= _LIKE_LENGTHS * lengths.min()
    if are_alike and not any(_shows_order(corpus, rule) for corpus in corpora):
        logger.info("The order of %s and %s makes no difference to the answers.", *fields)
        rule = rule.model_copy(update={"is_symmetric": True})
    return rule


def rule_for(corpus: Corpus, shared: RowRule | None) -> RowRule | None:
    """Say whether one target needs row votes, and drop a rule that would then do nothing."""
    if shared is None:
        return None
    has_votes = len(shared.fields) > 1 or bool(shared.features) or corpus.has_numbers
    if not (has_votes or shared.cleaning):
        return None
    return shared.model_copy(update={"has_votes": has_votes})


def _shows_order(corpus: Corpus, rule: RowRule) -> bool:
    sample, reading = sample_of(corpus), rule.reading()
    texts = [field for text in sample.texts() for field in reading.fields_of(text)]
    words_alone = replace(reading, features=())
    designs = word_designs(texts, 2, blocks_for(words_alone, [], has_vectors=False))
    symmetric = {block: design for block, design in designs.items() if block.scope == "all"}
    targets = targets_of(sample)
    return tune(symmetric, targets).surprise - tune(designs, targets).surprise > _EVIDENCE_OF_ORDER
