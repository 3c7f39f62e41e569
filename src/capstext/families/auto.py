"""The encoders that `auto` puts after its quick part, by the languages of the data."""

import logging
from collections.abc import Sequence
from typing import NamedTuple

from capstext.config import Task
from capstext.data.corpus import Corpus
from capstext.families.encoder_files import ADVICE
from capstext.families.few_shot import FewShotClassifier, FewShotTagger

logger = logging.getLogger(__name__)

# Shares of the texts that are judged not to be English.
_MIXED_FROM = 0.08
_FOREIGN_FROM = 0.6

_SMALL_ENGLISH = "intfloat/e5-small-v2"
_LARGE_MULTILINGUAL = "sentence-transformers/paraphrase-multilingual-mpnet-base-v2"


class _ByLanguages(NamedTuple):
    """The encoders of each part, the cheapest first."""

    english: tuple[str, ...]
    mixed: tuple[str, ...]
    foreign: tuple[str, ...]


_OF_CLASSIFIER = FewShotClassifier.encoders[None]
_OF_TAGGER = FewShotTagger.encoders[None]
_ENCODERS: dict[Task, _ByLanguages] = {
    # A small encoder answers many texts that the quick part doubts, at a third of the cost.
    "classify": _ByLanguages(
        english=(_SMALL_ENGLISH, _OF_CLASSIFIER.english),
        mixed=(_SMALL_ENGLISH, _LARGE_MULTILINGUAL),
        foreign=(_OF_CLASSIFIER.other, _LARGE_MULTILINGUAL),
    ),
    "tag": _ByLanguages(
        english=(_OF_TAGGER.english,), mixed=(_OF_TAGGER.other,), foreign=(_OF_TAGGER.other,)
    ),
}


def sentence_encoder_for(texts: Sequence[str]) -> str:
    """Choose a small encoder whose vectors say what a text is about."""
    from capstext.vectors.language import ENGLISH, foreign_share

    return ENGLISH if foreign_share(texts, ADVICE) < _MIXED_FROM else _OF_CLASSIFIER.other


def encoders_for(corpus: Corpus) -> tuple[str, ...]:
    """Judge the language of each text, since a few that no encoder can read are all lost."""
    from capstext.vectors.language import foreign_share

    choices = _ENCODERS[corpus.task]
    share = foreign_share(corpus.texts(), ADVICE)
    if share < _MIXED_FROM:
        return choices.english
    if share >= _FOREIGN_FROM:
        return choices.foreign
    logger.info("About %.0f%% of the texts are not in English.", 100 * share)
    return choices.mixed
