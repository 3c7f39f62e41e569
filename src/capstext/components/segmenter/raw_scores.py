"""Score a tagger from raw text, as the CoNLL 2018 shared task defined it."""

from collections import Counter, deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import NamedTuple

from capstext.data.columns import BLANK, split_tag
from capstext.data.corpus import Corpus
from capstext.data.inputs import Input
from capstext.data.labels import Label
from capstext.errors import CapstextError
from capstext.formats.raw_text import raw_inputs
from capstext.metrics import LabelScores
from capstext.text.offsets import Bounds
from capstext.text.segmenter import Segmenter

# The official scorer compares only these.
_UNIVERSAL_FEATURES = frozenset(
    "Abbr Animacy Aspect Case Definite Degree Evident Foreign Gender Mood Number NumType Person "  # noqa: SIM905
    "Polarity Polite Poss PronType Reflex Tense VerbForm Voice".split()
)


class _Word(NamedTuple):
    bounds: Bounds  # its token's, in the whole text
    form: str
    tag: Label | None
    is_multiword: bool

    def is_before(self, end: int) -> bool:
        return self.bounds[0] < end if self.is_multiword else self.bounds[1] <= end


class _Side:
    """The true analysis of the text, or the model's."""

    def __init__(self) -> None:
        self.words, self.sentences = list[_Word](), set[Bounds]()

    def add(
        self, start: int, offsets: Sequence[Bounds], words: list[str], tags: Iterable[Label | None]
    ) -> None:
        bounds = [(start + a, start + b) for a, b in offsets]
        sizes = Counter(bounds)
        self.words += map(_Word, bounds, words, tags, (sizes[each] > 1 for each in bounds))
        self.sentences.add((bounds[0][0], bounds[-1][1]))

    @property
    def tokens(self) -> set[Bounds]:
        return {word.bounds for word in self.words}


def raw_scores(
    corpus: Corpus,
    segmenter: Segmenter,
    tag: Callable[[Iterable[list[str]]], Iterable[Sequence[Label | None]]],
    columns: Sequence[str],
) -> dict[str, float]:
    """Return the F1 of tokens, sentences, words and each column, given a corpus as it was read."""
    if not corpus.written or not all(each and each.is_sentence for each in corpus.written):
        raise CapstextError(
            "Scores from raw text need a tagger, and a CoNLL-U file in which every word has a form."
        )
    gold, system, paragraphs, size = _Side(), _Side(), list[list[str]](), 0
    for written, words, tags in zip(corpus.written, corpus.inputs, corpus.answers, strict=True):
        assert written
        if written.starts_paragraph or not paragraphs:
            size += bool(paragraphs)
            paragraphs.append([])
        paragraphs[-1].append(written.text)
        gold.add(size, written.offsets, words, tags)
        size += len(written.text) + 1
    lines = (line for texts in paragraphs for line in (" ".join(texts), ""))
    found = raw_inputs([(None, lines)], "The treebank", segmenter, wrapped=True)
    inputs: list[Input] = list(found)
    answers = tag(each.tokens for each in inputs)
    for each, tags in zip(inputs, answers, strict=True):
        assert each.place
        system.add(each.place.start, each.offsets, each.tokens, tags)

    pairs, names = list(_aligned(gold, system)), columns or ("upos",)
    right = Counter({"words": len(pairs)} | dict.fromkeys(names, 0))
    for (true, guess), count in Counter((a.tag, b.tag) for a, b in pairs).items():
        values = zip(names, _values(true, names), _values(guess, names), strict=True)
        right.update({name: count for name, a, b in values if _agree(name.casefold(), a, b)})
    spans = {
        "tokens": (system.tokens, gold.tokens),
        "sentences": (system.sentences, gold.sentences),
    }
    counts = {name: (len(a & b), len(a), len(b)) for name, (a, b) in spans.items()}
    counts |= {name: (n, len(system.words), len(gold.words)) for name, n in right.items()}
    return {name: LabelScores.of(*each).f1 for name, each in counts.items()}


def _values(tag: Label | None, names: Sequence[str]) -> list[str]:
    return [BLANK] * len(names) if tag is None else split_tag(str(tag), names)


def _agree(column: str, true: str, guess: str) -> bool:
    if column == "feats":
        differing = set(true.split("|")) ^ set(guess.split("|"))
        return _UNIVERSAL_FEATURES.isdisjoint(each.partition("=")[0] for each in differing)
    return true == guess or (column == "lemma" and true == BLANK)


def _aligned(gold: _Side, system: _Side) -> Iterator[tuple[_Word, _Word]]:
    """Pair words by their place, or by their forms where either side has a multiword token."""
    true, found = deque(gold.words), deque(system.words)
    while true and found:
        if true[0].is_multiword or found[0].is_multiword:
            yield from _common_forms(*_multiword_region(true, found))
        elif true[0].bounds == found[0].bounds:
            yield true.popleft(), found.popleft()
        else:
            _earlier(true, found).popleft()


def _multiword_region(true: deque[_Word], found: deque[_Word]) -> tuple[list[_Word], list[_Word]]:
    """Take each side's words to the end of overlapping multiword tokens, just as `udeval` does."""
    leading, other = (true, found) if true[0].is_multiword else (found, true)
    start, end = leading[0].bounds
    if not other[0].is_multiword and other[0].bounds[0] < start:
        other.popleft()
    taken = list[_Word](), list[_Word]()
    while any(side and side[0].is_before(end) for side in (true, found)):
        side = _earlier(true, found)
        taken[side is found].append(word := side.popleft())
        end = max(end, word.bounds[1]) if word.is_multiword else end
    return taken


def _earlier(true: deque[_Word], found: deque[_Word]) -> deque[_Word]:
    return min(filter(None, (true, found)), key=lambda side: side[0].bounds[0])


def _common_forms(true: list[_Word], found: list[_Word]) -> list[tuple[_Word, _Word]]:
    """Pair the words of a longest common subsequence of forms, whatever their case."""
    below: list[list[tuple[_Word, _Word]]] = [[] for _ in range(len(found) + 1)]
    for word in reversed(true):
        row = below.copy()
        for place in reversed(range(len(found))):
            if word.form.lower() == found[place].form.lower():
                row[place] = [(word, found[place]), *below[place + 1]]
            else:
                row[place] = max(below[place], row[place + 1], key=len)
        below = row
    return below[0]
