"""Learn to split raw text as a treebank does, where that beats the rules on held-out text."""

import logging
import math
import time
from collections.abc import Container, Iterator, Sequence
from dataclasses import replace
from itertools import groupby
from typing import NamedTuple

import numpy as np
import regex
from numpy.typing import NDArray

from capstext.components.segmenter import files
from capstext.data.corpus import Corpus
from capstext.metrics import LabelScores
from capstext.storage.bundle import Bundle
from capstext.storage.component_files import ComponentFiles
from capstext.text.bags import Integers
from capstext.text.divisions import Divider
from capstext.text.expansions import Expansions
from capstext.text.gaps import LINE_END, Atoms
from capstext.text.identifiers import masked
from capstext.text.offsets import Bounds, RawSentence
from capstext.text.segmenter import Learned, Segmenter, Visible, open_gaps
from capstext.text.spans import find_scheme
from capstext.text.words import invisible_places, is_unspaced, known_form
from capstext.training.components.segmenter.entities import learn_divisions, learn_inner_stops
from capstext.training.components.segmenter.expansions import Token, learn_expansions
from capstext.training.components.segmenter.gaps import SENTENCES, TOKENS, fit_gaps, learn_lexicon

logger = logging.getLogger(__name__)

_MAX_CHARACTERS = 1_500_000  # more would take minutes, and add little
_MAX_GAPS = 400_000  # fitting takes 3 kB for each, and some scripts have one at every letter
_MAX_PUNCTUATED = 0.1  # the share of such sentences in a text that counts as unpunctuated
_HAS_LETTER = regex.compile(r"\w").search
_FOLDS, _SCORED_SENTENCES = 5, 150
_MAX_CUTS_INSIDE_ATOMS = 0.05  # as a share of the tokens; above it, every letter is an atom
_CHARACTERS_PER_SECOND = 4000  # of a time limit, of which this takes about a fifth


class _Sentence(NamedTuple):
    written: RawSentence
    words: list[str]
    tags: list[str]  # of the first column


class _Text:
    """Sentences joined as raw text, with the bounds of their tokens."""

    def __init__(self, sentences: Sequence[_Sentence]) -> None:
        parts, size = list[str](), 0
        bounds, ends, self.words, tags = list[Bounds](), list[int](), list[list[str]](), list[str]()
        for number, (written, words, own) in enumerate(sentences):
            gap = _gap(sentences[number - 1].written, written, number) if number else ""
            parts += gap, written.text
            size += len(gap)
            rows = zip(written.offsets, words, own, strict=True)
            for (start, end), group in groupby(rows, lambda row: row[0]):
                _, inner, inner_tags = zip(*group, strict=True)
                bounds.append((size + start, size + end))
                self.words.append(list(inner))
                tags.append(inner_tags[0])
            size += len(written.text)
            ends.append(bounds[-1][1])
        visible = Visible(joined := "".join(parts), invisible_places(joined))
        self.text, self.sentence_ends = visible.text, visible.offsets(np.array(ends))
        self.starts, self.ends = visible.offsets(np.array(bounds).T)
        self.tags = np.unique(tags, return_inverse=True)[1] + 1

    def tokens(self, cuts: Container[int]) -> Iterator[Token]:
        """List the tokens, joining those that no gap between atoms divides."""
        first = 0
        for last, end in enumerate(self.ends.tolist()):
            if end in cuts:
                token, own = self.text[self.starts[first] : end], self.words[first : last + 1]
                words = [word for each in own for word in each]
                yield token, words, len(words) > len(own) or "".join(words) != token
                first = last + 1


def train_segmenter(
    corpus: Corpus, init_model: Bundle | None, deadline: float | None
) -> ComponentFiles | None:
    saved = init_model.component(files.NAME) if init_model else None
    earlier = files.read(saved, known=()) if saved else None
    segmenter = learn_segmenter(corpus, earlier, deadline)
    return files.save(segmenter) if segmenter else None


def learn_segmenter(
    corpus: Corpus, earlier: Segmenter | None = None, deadline: float | None = None
) -> Segmenter | None:
    """Return None if the corpus adds nothing to the rules, and there is no `earlier` segmenter."""
    if corpus.task != "tag":
        return None
    seconds = math.inf if deadline is None else max(deadline - time.time(), 1)
    sentences = list(_sentences(corpus, min(_MAX_CHARACTERS, seconds * _CHARACTERS_PER_SECOND)))
    if not find_scheme(corpus.tag_lists):
        return _from_treebank(sentences, earlier)
    # A treebank's segmenter holds a hash of each token.
    base = _from_treebank(list(map(_masked, sentences)), earlier)
    stops, divider = learn_inner_stops(corpus), learn_divisions(corpus)
    if earlier:
        stops |= earlier.inner_stops
        divider = _merged(earlier.divider, divider)
    if not stops and not divider:
        return base
    base = base or Segmenter()
    known = {known_form(word) for words in corpus.sentences for word in words}
    return Segmenter(
        known, base.learned, base.expansions, base.characters, inner_stops=stops, divider=divider
    )


def _masked(sentence: _Sentence) -> _Sentence:
    """Replace addresses, long numbers and codes by their shapes, which are as long."""
    written = sentence.written._replace(text=masked(sentence.written.text))
    words = [
        written.text[start:end] if word == sentence.written.text[start:end] else masked(word)
        for word, (start, end) in zip(sentence.words, written.offsets, strict=True)
    ]
    return _Sentence(written, words, sentence.tags)


def _merged(earlier: Divider | None, new: Divider | None) -> Divider | None:
    if not earlier or not new:
        return earlier or new
    return Divider(earlier.contexts | new.contexts, earlier.whole | new.whole)


def _from_treebank(sentences: list[_Sentence], earlier: Segmenter | None) -> Segmenter | None:
    """Return the `earlier` segmenter if it saw more raw text, or if there is none here."""
    size = sum(len(each.written.text) for each in sentences)
    if earlier and earlier.characters > size:
        return earlier
    if not _are_raw(sentences):
        return earlier
    taught, rules = _held_out_scores(sentences)
    chosen = {name: taught[name] > rules[name] for name in taught}
    logger.info(
        "Splitting raw text, by F1 on held-out sentences: %s.",
        "; ".join(
            f"{name} {taught[name]:.1%} learned and {rules[name]:.1%} by the rules"
            + ", which stay" * (not chosen[name])
            for name in taught
        ),
    )
    known = _known_words(sentences)
    learned, expansions = _fit(sentences, known, **chosen)
    return Segmenter(known, learned, expansions, size)


def _known_words(sentences: Sequence[_Sentence]) -> set[str]:
    return set(map(known_form, {word for each in sentences for word in each.words}))


def _sentences(corpus: Corpus, most: float) -> Iterator[_Sentence]:
    size = 0
    for written, words, tags in zip(
        corpus.raw_sentences, corpus.sentences, corpus.tag_lists, strict=False
    ):
        if written and written.is_sentence and size < most:
            size += len(written.text)
            yield _Sentence(written, words, [str(tag).partition(" ")[0] for tag in tags])


def _are_raw(sentences: Sequence[_Sentence]) -> bool:
    """Tell raw text from words that were merely joined by spaces, which shows at punctuation.

    Treebanks of speech and of ancient texts may have none, so their own text is taken on trust.
    """
    if any(each.written.text.split() != each.words for each in sentences):
        return True
    punctuated = sum(not all(map(_HAS_LETTER, each.words)) for each in sentences)
    return punctuated < _MAX_PUNCTUATED * sum(each.written.is_given for each in sentences)


def _gap(before: RawSentence, after: RawSentence, number: int) -> str:
    """Choose what divides two sentences. Where a script has no spaces, text comes both ways."""
    if after.starts_paragraph:
        return "\n"
    is_unsure = not before.has_space_after or (
        is_unspaced(after.text[0]) and not before.text[-1].isalnum() and not before.text.isascii()
    )
    return "" if is_unsure and number % 2 else " "


def _fit(
    given: Sequence[_Sentence], known: Container[str], *, tokens: bool, sentences: bool
) -> tuple[Learned | None, Expansions | None]:
    """Learn the expansions, and the ends of `tokens` and of `sentences` if those are wanted."""
    gold = _Text(given)
    atoms = Atoms(gold.text, fine=False)
    if is_fine := bool(1 - np.isin(gold.ends, atoms.ends).mean() > _MAX_CUTS_INSIDE_ATOMS):
        atoms = Atoms(gold.text, fine=True)
    expansions = learn_expansions(gold.tokens(set(atoms.ends.tolist())), known)
    if not (tokens or sentences):
        return None, expansions
    is_inner = atoms.gaps != LINE_END
    is_cut, is_end = (
        np.isin(atoms.ends, gold.ends) | ~is_inner,
        np.isin(atoms.ends, gold.sentence_ends),
    )
    tags = gold.tags.take(gold.ends.searchsorted(atoms.ends), mode="clip")
    lexicon = learn_lexicon(atoms, is_cut, tags)
    atoms.mark("j", is_cut)
    joins_spaces = bool((~is_cut & ~open_gaps(atoms, joins_spaces=False)).any())
    learned = Learned(lexicon, None, None, is_fine, joins_spaces and tokens)
    if tokens:
        at = _first(open_gaps(atoms, joins_spaces=joins_spaces))
        learned = replace(learned, tokens=fit_gaps(TOKENS, atoms, at, is_cut))
    if sentences:
        at = _first(is_inner & is_cut)
        learned = replace(learned, sentences=fit_gaps(SENTENCES, atoms, at, is_end))
    return learned, expansions


def _first(gaps: NDArray[np.bool_]) -> NDArray[np.bool_]:
    return gaps & (gaps.cumsum() <= _MAX_GAPS)


def _held_out_scores(sentences: Sequence[_Sentence]) -> list[dict[str, float]]:
    """Score what is learned, and then the rules, on runs of sentences that are held out in turn."""
    counts, scored = np.zeros((2, 2, 3), int), 0  # segmenters, kinds, (right, found, true)
    for fold in reversed(range(_FOLDS)):
        start, end = (len(sentences) * n // _FOLDS for n in (fold, fold + 1))
        held, kept = sentences[start:end], [*sentences[:start], *sentences[end:]]
        if not held or not kept or scored >= _SCORED_SENTENCES:
            continue
        scored += len(held)
        gold, known = _Text(held), _known_words(kept)
        taught = Segmenter(known, *_fit(kept, known, tokens=True, sentences=True))
        for row, segmenter in zip(counts, (taught, Segmenter(known)), strict=True):
            found = segmenter.sentences([gold.text])[0]
            row[0] += _matches(
                np.unique([s.start + b for s in found for _, b in s.offsets]), gold.ends
            )
            row[1] += _matches(
                np.array([s.start + s.offsets[-1][1] for s in found]), gold.sentence_ends
            )
    scores = ([LabelScores.of(*each).f1 for each in row] for row in counts.tolist())
    return [dict(zip(("tokens", "sentences"), row, strict=True)) for row in scores]


def _matches(found: Integers, true: Integers) -> list[int]:
    """Count the spans that are right, found and true, given where each ends."""
    ours, theirs = (set(zip([0, *e.tolist()], e.tolist(), strict=False)) for e in (found, true))
    return [len(ours & theirs), len(ours), len(theirs)]
