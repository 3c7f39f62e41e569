"""Learn from entities how to split raw text so that they stay whole, and keep their ends."""

import logging
from collections import Counter
from collections.abc import Iterator, Sequence

import regex

from capstext.data.corpus import Corpus
from capstext.text.divisions import Divider
from capstext.text.identifiers import masked_words
from capstext.text.marked_words import MarkedText, learn_divider, rule_words
from capstext.text.sentences import LOWER_AT, STOP, stop_contexts
from capstext.text.spans import OUTSIDE, Span, spans_of

logger = logging.getLogger(__name__)

_FINAL_STOP = regex.compile(rf"(?r){STOP}+$")
_HAS_LETTER = regex.compile(r"\w").search
_TITLE = regex.compile(r"\p{Lu}\p{Ll}{0,3}\.").fullmatch  # as in Gen. or Sgt.
_HELD_OUT = 5  # every fifth text


def learn_inner_stops(corpus: Corpus) -> set[str]:
    """Find the contexts in which a stop ends no sentence: in an entity, or a title before one."""
    inside: Counter[str] = Counter()
    before_entity: Counter[str] = Counter()
    elsewhere: Counter[str] = Counter()
    without_stop: set[str] = set()
    for tokens, tags in zip(corpus.sentences, corpus.tag_lists, strict=True):
        words = masked_words(tokens)
        spans = _spans(tags)
        continued = {place for span in spans for place in range(span.start, span.end - 1)}
        covered = {place for span in spans for place in range(span.start, span.end)}
        starts = {span.start for span in spans}
        for place, contexts in _possible_ends(words):
            if place in continued:
                inside.update(contexts)
            elif place + 1 in starts and place - 1 not in covered:
                before_entity.update(contexts)
            else:
                elsewhere.update(contexts)
        # A word that ends entities is a name, and a sentence may well end with it.
        elsewhere.update(f"{words[span.end - 1]}." for span in spans)
        without_stop.update(
            word for word, after in zip(words, [*words[1:], ""], strict=True) if after != "."
        )
    stops = {context for context, count in inside.items() if count > elsewhere[context]}
    for context, count in before_entity.items():
        is_never_a_word = context[:-1] not in without_stop and not elsewhere[context]
        if count > 1 and _TITLE(context) and is_never_a_word:
            stops.add(context)
    return stops


def learn_divisions(corpus: Corpus) -> Divider | None:
    """Learn to divide words as the spans do, and say how well that works on other texts."""
    texts = []
    for raw, tags in zip(corpus.raw_sentences, corpus.tag_lists, strict=False):
        if raw and not raw.is_sentence:
            offsets = raw.offsets
            spans = [(offsets[span.start][0], offsets[span.end - 1][1]) for span in _spans(tags)]
            texts.append(MarkedText(raw.text, rule_words(raw.text), spans))
    divider = learn_divider(texts)
    if divider:
        _report_held_out(texts)
    return divider


def _report_held_out(texts: Sequence[MarkedText]) -> None:
    kept = [each for number, each in enumerate(texts) if number % _HELD_OUT]
    divider = learn_divider(kept) or Divider((), ())
    found = total = 0
    for held in texts[::_HELD_OUT]:
        for number, edges in held.inner_edges().items():
            start, end = held.words[number]
            gaps = divider.gaps(held.text[start:end])
            found += sum(edge - start in gaps for edge in edges)
            total += len(edges)
    logger.info(
        "Some spans end inside a word, so the model divides such words.%s",
        f" On held-out texts it finds {found} of the {total} places." if total else "",
    )


def _spans(tags: Sequence[object]) -> list[Span]:
    return list(spans_of([OUTSIDE if tag is None else str(tag) for tag in tags]))


def _possible_ends(words: Sequence[str]) -> Iterator[tuple[int, list[str]]]:
    """Yield the place and the contexts of each stop at which the rules might end a sentence."""
    for place, word in enumerate(words):
        stop = _FINAL_STOP.search(word)
        if not stop:
            continue
        before = word[: stop.start()] or (words[place - 1] if place else "")
        after = next(filter(_HAS_LETTER, words[place + 1 : place + 4]), "")
        if not LOWER_AT(after):
            yield place, stop_contexts(before, stop[0][0], after)
