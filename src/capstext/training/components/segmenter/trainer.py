"""Learn a segmenter from what the data shows: a treebank's raw text, or entities' spans."""

import math
import time

from capstext.components.segmenter import files
from capstext.data.corpus import Corpus
from capstext.storage.bundle import Bundle
from capstext.storage.component_files import ComponentFiles
from capstext.text.divisions import Divider
from capstext.text.identifiers import masked
from capstext.text.segmenter import Segmenter
from capstext.text.spans import find_scheme
from capstext.text.words import known_form
from capstext.training.components.segmenter.entities import learn_divisions, learn_inner_stops
from capstext.training.components.segmenter.gold import Sentence, first_sentences
from capstext.training.components.segmenter.treebank import learn_from_treebank

_MAX_CHARACTERS = 1_500_000  # more would take minutes, and add little
_CHARACTERS_PER_SECOND = 2000  # of a time limit, of which this takes about a fifth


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
    sentences = first_sentences(corpus, min(_MAX_CHARACTERS, seconds * _CHARACTERS_PER_SECOND))
    if not find_scheme(corpus.tag_lists):
        return learn_from_treebank(sentences, earlier)
    # A segmenter holds a hash of each token, and text with entities may well have identifiers.
    base = learn_from_treebank(list(map(_masked, sentences)), earlier)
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


def _masked(sentence: Sentence) -> Sentence:
    """Replace addresses, long numbers and codes by their shapes, which are as long."""
    raw = sentence.raw._replace(text=masked(sentence.raw.text))
    words = [
        raw.text[start:end] if word == sentence.raw.text[start:end] else masked(word)
        for word, (start, end) in zip(sentence.words, raw.offsets, strict=True)
    ]
    return Sentence(raw, words, sentence.tags)


def _merged(earlier: Divider | None, new: Divider | None) -> Divider | None:
    if not earlier or not new:
        return earlier or new
    return Divider(earlier.contexts | new.contexts, earlier.whole | new.whole)
