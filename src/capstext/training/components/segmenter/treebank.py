"""Learn to split raw text as a treebank does, where that beats the rules in cross-validation."""

import logging
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import pairwise

import regex

from capstext.metrics import LabelScores
from capstext.text.segmenter import Segmenter
from capstext.training.components.segmenter.fitting import Fitter
from capstext.training.components.segmenter.gaps import SENTENCES, WIDER_SENTENCES, GapSettings
from capstext.training.components.segmenter.gold import GoldText, Sentence

logger = logging.getLogger(__name__)

_MAX_PUNCTUATED = 0.1  # the share of such sentences in a text that counts as unpunctuated
_HAS_LETTER = regex.compile(r"\w").search
_FOLDS = 5
_FOLD_ORDER = 4, 0, 2, 3, 1  # a treebank may be sorted by genre, so any few folds lie far apart
_SCORED_SENTENCES = 600  # once this many are scored, no further fold is held out
_SENTENCE_MODELS = SENTENCES, WIDER_SENTENCES


@dataclass
class _Ends:
    """Where tokens or sentences end, in the held-out texts laid one after another."""

    tokens: set[int] = field(default_factory=set)
    sentences: set[int] = field(default_factory=set)

    def add(self, segmenter: Segmenter, text: str, origin: int) -> None:
        for sentence in segmenter.sentences([text])[0]:
            ends = [origin + sentence.start + end for _, end in sentence.offsets]
            self.tokens.update(ends)
            self.sentences.add(ends[-1])


def learn_from_treebank(sentences: list[Sentence], earlier: Segmenter | None) -> Segmenter | None:
    """Return the `earlier` segmenter if it saw more raw text, or if there is none here."""
    characters = sum(len(sentence.raw.text) for sentence in sentences)
    if earlier and earlier.characters > characters:
        return earlier
    is_raw = _are_raw(sentences)
    # A treebank whose own text has a space after every token still shows where sentences end.
    if not is_raw and (earlier or not any(sentence.raw.is_given for sentence in sentences)):
        return earlier
    learns_tokens, settings = _choose(sentences, is_raw=is_raw)
    if not is_raw and not settings:
        return None
    fitter = Fitter(sentences, is_trial=False)
    learned = fitter.learned(
        tokens=fitter.token_ends() if learns_tokens else None,
        sentences=fitter.sentence_ends(settings) if settings else None,
    )
    return Segmenter(fitter.known, learned, fitter.expander(), characters)


def _are_raw(sentences: Sequence[Sentence]) -> bool:
    """Tell raw text from words that were merely joined by spaces, which shows at punctuation.

    Treebanks of speech and of ancient texts may have none, so their own text is taken on trust.
    """
    if any(sentence.raw.text.split() != sentence.words for sentence in sentences):
        return True
    punctuated = sum(not all(map(_HAS_LETTER, sentence.words)) for sentence in sentences)
    return punctuated < _MAX_PUNCTUATED * sum(sentence.raw.is_given for sentence in sentences)


def _choose(sentences: Sequence[Sentence], *, is_raw: bool) -> tuple[bool, GapSettings | None]:
    """Say whether to learn where tokens end, and by which model, if any, where sentences do."""
    true, by_rules, (by_narrow, by_wider) = _held_out_ends(sentences, is_raw=is_raw)
    token_f1s = _f1(by_narrow.tokens, true.tokens), _f1(by_rules.tokens, true.tokens)
    learns_tokens = token_f1s[0] > token_f1s[1]
    settings = _sentence_model(
        true.sentences, by_rules.sentences, by_narrow.sentences, by_wider.sentences
    )
    by_learning = by_narrow if settings is SENTENCES else by_wider
    sentence_f1s = (_f1(each.sentences, true.sentences) for each in (by_learning, by_rules))
    logger.info(
        "Splitting raw text, by F1 on held-out sentences: tokens %s; sentences %s.",
        _compared(*token_f1s, is_learned=learns_tokens),
        _compared(*sentence_f1s, is_learned=settings is not None),
    )
    return learns_tokens, settings


def _sentence_model(
    true: set[int], rules: set[int], narrow: set[int], wider: set[int]
) -> GapSettings | None:
    """Choose by the ends that each found. A few hundred sentences leave much to chance."""
    if _f1(narrow, true) > _f1(rules, true):
        return WIDER_SENTENCES if _is_clearly_better(wider, narrow, true) else SENTENCES
    # Where the wider model is level with the rules, it is usually ahead on new text.
    return WIDER_SENTENCES if wider != rules and _f1(wider, true) >= _f1(rules, true) else None


def _compared(by_learning: float, by_rules: float, *, is_learned: bool) -> str:
    scores = f"{by_learning:.1%} learned and {by_rules:.1%} by the rules"
    return scores if is_learned else f"{scores}, which stay"


def _held_out_ends(
    sentences: Sequence[Sentence], *, is_raw: bool
) -> tuple[_Ends, _Ends, list[_Ends]]:
    """Return the true ends, those of the rules, and those of each model of sentences."""
    true, by_rules = _Ends(), _Ends()
    by_models = [_Ends() for _ in _SENTENCE_MODELS]
    origin = 0
    for kept, held in _folds(sentences):
        gold = GoldText(held)
        true.tokens.update((origin + gold.ends).tolist())
        true.sentences.update((origin + gold.sentence_ends).tolist())
        fitter = Fitter(kept, is_trial=True)
        tokens, expander = fitter.token_ends() if is_raw else None, fitter.expander()
        by_rules.add(Segmenter(fitter.known, None, expander), gold.text, origin)
        for ends, settings in zip(by_models, _SENTENCE_MODELS, strict=True):
            learned = fitter.learned(tokens, fitter.sentence_ends(settings))
            ends.add(Segmenter(fitter.known, learned, expander), gold.text, origin)
        origin += len(gold.text)
    return true, by_rules, by_models


def _folds(sentences: Sequence[Sentence]) -> Iterator[tuple[list[Sentence], Sequence[Sentence]]]:
    """Hold out runs of sentences in turn."""
    scored = 0
    for fold in _FOLD_ORDER:
        start, end = (len(sentences) * edge // _FOLDS for edge in (fold, fold + 1))
        kept, held = [*sentences[:start], *sentences[end:]], sentences[start:end]
        if kept and held and scored < _SCORED_SENTENCES:
            scored += len(held)
            yield kept, held


def _f1(found_ends: set[int], true_ends: set[int]) -> float:
    found, true = (set(pairwise([0, *sorted(ends)])) for ends in (found_ends, true_ends))
    return LabelScores.of(len(found & true), len(found), len(true)).f1


def _is_clearly_better(found: set[int], other: set[int], true: set[int]) -> bool:
    """Tell whether it makes fewer errors than the other, by more than a standard error."""
    own_errors, other_errors = found ^ true, other ^ true
    return len(other_errors) - len(own_errors) > math.sqrt(len(own_errors ^ other_errors))
