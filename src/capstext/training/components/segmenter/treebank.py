"""Learn to split raw text as a treebank does, where that beats the rules on held-out text."""

import logging
from collections.abc import Container, Sequence
from dataclasses import replace
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import regex
from numpy.typing import NDArray

from capstext.metrics import LabelScores
from capstext.text.bags import Integers
from capstext.text.expansions import Expansions
from capstext.text.gaps import LINE_END, Atoms
from capstext.text.segmenter import Learned, Segmenter, open_gaps
from capstext.text.words import known_form
from capstext.training.components.segmenter.expansions import learn_expansions
from capstext.training.components.segmenter.gaps import SENTENCES, TOKENS, fit_gaps, learn_lexicon
from capstext.training.components.segmenter.gold import GoldText, Sentence

logger = logging.getLogger(__name__)

_MAX_GAPS = 400_000  # fitting takes 3 kB for each, and some scripts have one at every letter
_MAX_PUNCTUATED = 0.1  # the share of such sentences in a text that counts as unpunctuated
_HAS_LETTER = regex.compile(r"\w").search
_FOLDS = 5
_SCORED_SENTENCES = 150  # once this many are scored, no further fold is held out
_MAX_CUTS_INSIDE_ATOMS = 0.05  # as a share of the tokens; above it, every letter is an atom


class _F1s(NamedTuple):
    tokens: float
    sentences: float


def learn_from_treebank(sentences: list[Sentence], earlier: Segmenter | None) -> Segmenter | None:
    """Return the `earlier` segmenter if it saw more raw text, or if there is none here."""
    characters = sum(len(sentence.raw.text) for sentence in sentences)
    if earlier and earlier.characters > characters:
        return earlier
    if not _are_raw(sentences):
        return earlier
    by_learning, by_rules = _held_out_scores(sentences)
    logger.info(
        "Splitting raw text, by F1 on held-out sentences: tokens %s; sentences %s.",
        _compared(by_learning.tokens, by_rules.tokens),
        _compared(by_learning.sentences, by_rules.sentences),
    )
    known = _known_words(sentences)
    learned, expansions = _fit(
        sentences,
        known,
        token_ends=by_learning.tokens > by_rules.tokens,
        sentence_ends=by_learning.sentences > by_rules.sentences,
    )
    return Segmenter(known, learned, expansions, characters)


def _compared(by_learning: float, by_rules: float) -> str:
    scores = f"{by_learning:.1%} learned and {by_rules:.1%} by the rules"
    return scores if by_learning > by_rules else f"{scores}, which stay"


def _known_words(sentences: Sequence[Sentence]) -> set[str]:
    distinct = {word for sentence in sentences for word in sentence.words}
    return set(map(known_form, distinct))


def _are_raw(sentences: Sequence[Sentence]) -> bool:
    """Tell raw text from words that were merely joined by spaces, which shows at punctuation.

    Treebanks of speech and of ancient texts may have none, so their own text is taken on trust.
    """
    if any(sentence.raw.text.split() != sentence.words for sentence in sentences):
        return True
    punctuated = sum(not all(map(_HAS_LETTER, sentence.words)) for sentence in sentences)
    return punctuated < _MAX_PUNCTUATED * sum(sentence.raw.is_given for sentence in sentences)


def _fit(
    sentences: Sequence[Sentence], known: Container[str], *, token_ends: bool, sentence_ends: bool
) -> tuple[Learned | None, Expansions | None]:
    """Learn the expansions, and those kinds of end that are wanted."""
    gold = GoldText(sentences)
    atoms = Atoms(gold.text, fine=False)
    cuts_inside_atoms = 1 - np.isin(gold.ends, atoms.ends).mean()
    is_fine = bool(cuts_inside_atoms > _MAX_CUTS_INSIDE_ATOMS)
    if is_fine:
        atoms = Atoms(gold.text, fine=True)
    expansions = learn_expansions(gold.tokens(set(atoms.ends.tolist())), known)
    if not (token_ends or sentence_ends):
        return None, expansions

    # Each of these arrays is about the gap after each of [atoms].
    is_in_line = atoms.gaps != LINE_END
    ends_token = np.isin(atoms.ends, gold.ends) | ~is_in_line
    ends_sentence = np.isin(atoms.ends, gold.sentence_ends)
    tags = gold.tags.take(gold.ends.searchsorted(atoms.ends), mode="clip")
    lexicon = learn_lexicon(atoms, ends_token, tags)
    atoms.mark("j", ends_token)  # the attribute by which the model of sentences knows the tokens
    joins_spaces = bool((~ends_token & ~open_gaps(atoms, joins_spaces=False)).any())

    learned = Learned(
        lexicon=lexicon,
        tokens=None,
        sentences=None,
        is_fine=is_fine,
        joins_spaces=joins_spaces and token_ends,
    )
    if token_ends:
        is_used = _first_gaps(open_gaps(atoms, joins_spaces=joins_spaces))
        learned = replace(learned, tokens=fit_gaps(TOKENS, atoms, is_used, ends_token))
    if sentence_ends:
        is_used = _first_gaps(is_in_line & ends_token)
        learned = replace(learned, sentences=fit_gaps(SENTENCES, atoms, is_used, ends_sentence))
    return learned, expansions


def _first_gaps(gaps: NDArray[np.bool_]) -> NDArray[np.bool_]:
    return gaps & (gaps.cumsum() <= _MAX_GAPS)


def _held_out_scores(sentences: Sequence[Sentence]) -> tuple[_F1s, _F1s]:
    """Score what is learned, and then the rules, on runs of sentences that are held out in turn."""
    by_learning = np.zeros((2, 3), int)
    by_rules = np.zeros((2, 3), int)
    scored = 0
    for fold in reversed(range(_FOLDS)):
        start = len(sentences) * fold // _FOLDS
        end = len(sentences) * (fold + 1) // _FOLDS
        held = sentences[start:end]
        kept = [*sentences[:start], *sentences[end:]]
        if not held or not kept or scored >= _SCORED_SENTENCES:
            continue
        scored += len(held)
        gold = GoldText(held)
        known = _known_words(kept)
        learned, expansions = _fit(kept, known, token_ends=True, sentence_ends=True)
        by_learning += _count_matches(Segmenter(known, learned, expansions), gold)
        by_rules += _count_matches(Segmenter(known), gold)
    return _f1s(by_learning), _f1s(by_rules)


def _count_matches(segmenter: Segmenter, gold: GoldText) -> Integers:
    """Count those that are right, found and true: a row for tokens, and a row for sentences."""
    (found,) = segmenter.sentences([gold.text])
    token_ends = {sentence.start + end for sentence in found for _, end in sentence.offsets}
    sentence_ends = [sentence.start + sentence.offsets[-1][1] for sentence in found]
    of_tokens = _matches(sorted(token_ends), gold.ends.tolist())
    of_sentences = _matches(sentence_ends, gold.sentence_ends.tolist())
    return np.array([of_tokens, of_sentences])


def _matches(found_ends: list[int], true_ends: list[int]) -> tuple[int, int, int]:
    found = set(pairwise([0, *found_ends]))
    true = set(pairwise([0, *true_ends]))
    return len(found & true), len(found), len(true)


def _f1s(counts: Integers) -> _F1s:
    of_tokens, of_sentences = counts.tolist()
    return _F1s(LabelScores.of(*of_tokens).f1, LabelScores.of(*of_sentences).f1)
