"""Learn from marked spans where words are divided, and divide the training texts likewise.

Only words that a span touches are evidence, so a divider answers: if this word held a name, where
would the name end? It divides common words too. As the training texts are divided in the same way,
the tagger learns which pieces are names, and a needless division costs little.
"""

from bisect import bisect_left, bisect_right
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

from capstext.text.divisions import LONGEST_DIVIDED, Divider, composed, contexts_of, is_spelled
from capstext.text.identifiers import masked
from capstext.text.offsets import Bounds, token_starts
from capstext.text.sentences import split_tokens

# Below a half, because a missed division loses the entity and a needless one seldom does.
_MIN_SHARE = 0.35
# These contexts generalise from a letter or two, so one word is too little evidence for them.
_LOOSE_CONTEXTS = "end starts\t", "end after\t"
_COMMON = 3  # Rarer words are divided in training, to stand in for the new words of other texts.


class MarkedText(NamedTuple):
    """A training text, with the spans that an annotator marked in it."""

    text: str
    words: list[Bounds]  # before any is divided
    spans: list[Bounds]  # in order, and without overlaps

    def inner_edges(self) -> dict[int, list[int]]:
        """Map the number of each word that spans cut to the offsets in the text where they do."""
        edges = defaultdict[int, list[int]](list)
        for edge in sorted({edge for span in self.spans for edge in span}):
            number = bisect_left(self.words, (edge, edge)) - 1
            if number >= 0 and edge < self.words[number][1]:
                edges[number].append(edge)
        return dict(edges)


def bounds_of(text: str, tokens: Sequence[str]) -> list[Bounds]:
    pairs = zip(token_starts(text, tokens), tokens, strict=True)
    return [(start, start + len(token)) for start, token in pairs]


def rule_words(text: str) -> list[Bounds]:
    return bounds_of(text, split_tokens(text))


def words_within(words: Sequence[Bounds], span: Bounds) -> range:
    """Return the numbers of the words that a span touches."""
    first = bisect_right(words, span[0], key=lambda word: word[1])
    return range(first, bisect_left(words, span[1], key=lambda word: word[0]))


def learn_divider(texts: Sequence[MarkedText]) -> Divider | None:
    """Return None if spans do not cut words in any way that can be learned."""
    if not any(each.inner_edges() for each in texts):
        return None
    # For each word, how often spans cut it at each set of offsets.
    readings = defaultdict[str, Counter[tuple[int, ...]]](Counter)
    for word, gaps in _marked_words(texts):
        readings[word][gaps] += 1
    usual_gaps = {word: counts.most_common(1)[0][0] for word, counts in readings.items()}
    contexts = _telling_contexts(usual_gaps)
    if not contexts:
        return None
    divider = Divider(contexts, ())
    counts = Counter(each.text[start:end] for each in texts for start, end in each.words)
    whole = []  # common words that the contexts would divide wrongly
    for word, count in counts.items():
        times_cut = sum(times for gaps, times in readings.get(word, {}).items() if gaps)
        is_usually_whole = count >= _COMMON and 2 * times_cut < count
        if is_usually_whole and is_spelled(word) and divider.gaps(word):
            whole.append(composed(word))
    return Divider(contexts, whole)


def divided(example: MarkedText, divider: Divider | None) -> list[Bounds]:
    """Divide a text's words where its spans end, and where the divider would in a new text."""
    pieces: list[Bounds] = []
    edges = example.inner_edges()
    shapes = masked(example.text) if divider else example.text
    for number, (start, end) in enumerate(example.words):
        cuts = {start, end, *edges.get(number, ())}
        word = example.text[start:end]
        # The pieces of a code would no longer be seen as one, and the model would store them.
        if divider and word == shapes[start:end]:
            cuts.update(start + gap for gap in divider.gaps(word))
        pieces += pairwise(sorted(cuts))
    return pieces


def _marked_words(texts: Iterable[MarkedText]) -> Iterator[tuple[str, tuple[int, ...]]]:
    """Yield each word that a span touches, with the offsets in it at which spans cut it."""
    for example in texts:
        edges = example.inner_edges()
        touched = {number for span in example.spans for number in words_within(example.words, span)}
        for number in sorted(touched):
            start, end = example.words[number]
            if end - start <= LONGEST_DIVIDED:
                yield example.text[start:end], tuple(edge - start for edge in edges.get(number, ()))


def _telling_contexts(usual_gaps: dict[str, tuple[int, ...]]) -> list[str]:
    """Find the contexts in which enough of the distinct words are cut."""
    cut: Counter[str] = Counter()
    seen: Counter[str] = Counter()
    for word, gaps in usual_gaps.items():
        for gap in gaps:
            cut.update(contexts_of(word, gap))
    for word in usual_gaps:
        for gap in range(1, len(word)):
            seen.update(context for context in contexts_of(word, gap) if context in cut)
    return [
        context
        for context, count in cut.items()
        if count >= _MIN_SHARE * seen[context]
        and (count > 1 or not context.startswith(_LOOSE_CONTEXTS))
    ]
