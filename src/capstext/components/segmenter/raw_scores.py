"""Score a tagger from raw text, as the CoNLL 2018 shared task defined it."""

from collections import Counter, deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from capstext.components.parser import Parser
from capstext.components.parser.scores import universal
from capstext.data.columns import BLANK, cells_of, is_open
from capstext.data.corpus import Corpus
from capstext.data.labels import Label
from capstext.errors import CapstextError
from capstext.formats.raw_text import raw_inputs
from capstext.metrics import LabelScores
from capstext.text.offsets import Bounds
from capstext.text.parsing import Parses
from capstext.text.segmenter import Segmenter
from capstext.text.trees import NO_HEAD, ROOT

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
    place: int  # among the words of the whole text
    before: int  # the words of the sentences before its own

    def is_before(self, end: int) -> bool:
        return self.bounds[0] < end if self.is_multiword else self.bounds[1] <= end


@dataclass
class _Analysis:
    """The true words and sentences of the text, or the model's."""

    words: list[_Word] = field(default_factory=list)
    sentences: set[Bounds] = field(default_factory=set)

    def add_sentence(
        self, start: int, offsets: Sequence[Bounds], forms: list[str], tags: Iterable[Label | None]
    ) -> None:
        places = [(start + first, start + end) for first, end in offsets]
        words_at, before = Counter(places), len(self.words)
        for bounds, form, tag in zip(places, forms, tags, strict=True):
            self.words.append(
                _Word(bounds, form, tag, words_at[bounds] > 1, len(self.words), before)
            )
        self.sentences.add((places[0][0], places[-1][1]))

    @property
    def tokens(self) -> set[Bounds]:
        return {word.bounds for word in self.words}


def raw_scores(
    corpus: Corpus,
    segmenter: Segmenter,
    tag: Callable[[Iterable[list[str]]], Iterable[Sequence[Label | None]]],
    columns: Sequence[str],
    parser: Parser | None = None,
) -> dict[str, float]:
    """Return the F1 of tokens, sentences, words, columns and arcs, for a corpus as it was read."""
    if not corpus.raw_sentences or not all(raw and raw.is_sentence for raw in corpus.raw_sentences):
        raise CapstextError(
            "Scores from raw text need a tagger, and a CoNLL-U file in which every word has a form."
        )
    gold, paragraphs = _gold_analysis(corpus)
    lines = (line for sentences in paragraphs for line in (" ".join(sentences), ""))
    inputs = list(raw_inputs([(None, lines)], "The treebank", segmenter, wrapped=True))
    system = _Analysis()
    for source, tags in zip(inputs, tag(source.tokens for source in inputs), strict=True):
        assert source.place
        system.add_sentence(source.place.start, source.offsets, source.tokens, tags)

    scores = {
        "tokens": _span_f1(system.tokens, gold.tokens),
        "sentences": _span_f1(system.sentences, gold.sentences),
    }
    pairs = list(_aligned(gold, system))
    for name, count in _right_words(pairs, columns or ("upos",)).items():
        scores[name] = LabelScores.of(count, len(system.words), len(gold.words)).f1
    if parser and corpus.has_trees:
        parses = Parses.join(parser.parse([source.tokens for source in inputs]))
        scores |= _attachment_scores(pairs, corpus, parses)
    return scores


def _attachment_scores(
    pairs: list[tuple[_Word, _Word]], corpus: Corpus, parses: Parses
) -> dict[str, float]:
    """Count a head as right if it is paired with the true one. A word without one is left out."""
    heads = [head for tree in corpus.trees for head in tree.heads]
    relations = [relation for tree in corpus.trees for relation in tree.relations]
    true_place = {guess.place: true.place for true, guess in pairs}
    attached = labelled = unscored = 0
    for true, guess in pairs:
        head, guessed_head = heads[true.place], int(parses.heads[guess.place])
        if head == NO_HEAD:
            unscored += 1
            continue
        if ROOT in (head, guessed_head):
            is_right = head == guessed_head
        else:
            is_right = true_place.get(guess.before + guessed_head - 1) == true.before + head - 1
        relation = relations[true.place]
        attached += is_right
        if is_right and (
            not relation or universal(relation) == universal(parses.relations[guess.place])
        ):
            labelled += 1
    totals = len(parses.heads) - unscored, len(heads) - heads.count(NO_HEAD)
    scores = {"uas": LabelScores.of(attached, *totals).f1}
    return scores | {"las": LabelScores.of(labelled, *totals).f1} if any(relations) else scores


def _gold_analysis(corpus: Corpus) -> tuple[_Analysis, list[list[str]]]:
    """Lay the sentences out as one text. Return their places in it, and its paragraphs."""
    gold = _Analysis()
    paragraphs: list[list[str]] = [[]]
    start = 0
    for raw, words, tags in zip(
        corpus.raw_sentences, corpus.sentences, corpus.tag_lists, strict=True
    ):
        assert raw
        if raw.starts_paragraph and paragraphs[-1]:
            paragraphs.append([])
            start += 1  # for the blank line before it
        paragraphs[-1].append(raw.text)
        gold.add_sentence(start, raw.offsets, words, tags)
        start += len(raw.text) + 1
    return gold, paragraphs


def _span_f1(guessed: set[Bounds], true: set[Bounds]) -> float:
    return LabelScores.of(len(guessed & true), len(guessed), len(true)).f1


def _right_words(pairs: list[tuple[_Word, _Word]], columns: Sequence[str]) -> dict[str, int]:
    """Count the words that the model found, and those of them that are right in each column."""
    tag_pairs = Counter((true.tag, guess.tag) for true, guess in pairs)
    right = {"words": tag_pairs.total()} | dict.fromkeys(columns, 0)
    for (true_tag, guessed_tag), count in tag_pairs.items():
        true_cells = cells_of(true_tag, columns)
        guessed_cells = cells_of(guessed_tag, columns)
        for name, true, guess in zip(columns, true_cells, guessed_cells, strict=True):
            if _agree(name, true, guess):
                right[name] += count
    return right


def _agree(column: str, true: str, guess: str) -> bool:
    if column.casefold() == "feats":
        differing = set(true.split("|")) ^ set(guess.split("|"))
        return _UNIVERSAL_FEATURES.isdisjoint(feature.partition("=")[0] for feature in differing)
    return true == guess or (is_open(column) and true == BLANK)  # there, a blank means unknown


def _aligned(gold: _Analysis, system: _Analysis) -> Iterator[tuple[_Word, _Word]]:
    """Pair words by their place, or by their forms where either side has a multiword token."""
    true, guessed = deque(gold.words), deque(system.words)
    while true and guessed:
        if true[0].is_multiword or guessed[0].is_multiword:
            yield from _common_forms(*_multiword_region(true, guessed))
        elif true[0].bounds == guessed[0].bounds:
            yield true.popleft(), guessed.popleft()
        else:
            _earlier(true, guessed).popleft()


def _multiword_region(true: deque[_Word], guessed: deque[_Word]) -> tuple[list[_Word], list[_Word]]:
    """Take each side's words to the end of overlapping multiword tokens, just as `udeval` does."""
    leading, other = (true, guessed) if true[0].is_multiword else (guessed, true)
    start, end = leading[0].bounds
    if not other[0].is_multiword and other[0].bounds[0] < start:
        other.popleft()
    true_words: list[_Word] = []
    guessed_words: list[_Word] = []
    while any(side and side[0].is_before(end) for side in (true, guessed)):
        side = _earlier(true, guessed)
        word = side.popleft()
        if side is true:
            true_words.append(word)
        else:
            guessed_words.append(word)
        if word.is_multiword:
            end = max(end, word.bounds[1])
    return true_words, guessed_words


def _earlier(true: deque[_Word], guessed: deque[_Word]) -> deque[_Word]:
    """Return the side whose next word starts first."""
    unfinished = [side for side in (true, guessed) if side]
    return min(unfinished, key=lambda side: side[0].bounds[0])


def _common_forms(true: list[_Word], guessed: list[_Word]) -> list[tuple[_Word, _Word]]:
    """Pair the words of a longest common subsequence of forms, whatever their case."""
    # For each place in `guessed`, the best pairs from there on, with the true words seen so far.
    below: list[list[tuple[_Word, _Word]]] = [[] for _ in range(len(guessed) + 1)]
    for word in reversed(true):
        row = below.copy()
        for place in reversed(range(len(guessed))):
            if word.form.lower() == guessed[place].form.lower():
                row[place] = [(word, guessed[place]), *below[place + 1]]
            else:
                row[place] = max(below[place], row[place + 1], key=len)
        below = row
    return below[0]
