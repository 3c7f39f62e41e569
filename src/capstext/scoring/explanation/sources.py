"""Where an explainer gets its terms: for a model of one part, from its one scorer."""

from collections.abc import Sequence
from copy import copy
from typing import NamedTuple, Protocol, Self

import numpy as np

from capstext.outputs.output import Output
from capstext.scoring.explanation.occlusion import Occlusion
from capstext.scoring.explanation.results import Method
from capstext.scoring.explanation.routing import routing_terms_of
from capstext.scoring.explanation.terms import Terms
from capstext.scoring.scorer import Scorer
from capstext.storage.network import SavedNetwork
from capstext.text.bags import Integers, starts_of


class PlacedWords(NamedTuple):
    """The words of some texts, each [words]. Offsets count in the texts joined by spaces."""

    owners: Integers
    starts: Integers
    ends: Integers


class TermSource(Protocol):
    """`pairs` are the labels to explain and to contrast, [inputs, 2], of which any may be open."""

    method: Method
    max_length: int | None  # how many words of a text are read
    reach: int  # how many words on each side bear on a tag

    def of_texts(self, texts: list[str], pairs: Integers) -> tuple[Terms, PlacedWords]: ...

    def of_sentences(
        self, sentences: list[list[str]], tokens: list[int] | None, pairs: Integers
    ) -> tuple[Terms, Integers]:
        """Explain a word of each sentence, by default the least certain, and return its place."""


class NetworkTerms:
    """One network's terms: by routing if it has exact ones, and otherwise by occlusion."""

    def __init__(self, saved: SavedNetwork, scorer: Scorer, output: Output, threads: int) -> None:
        self.max_length = scorer.featuriser.max_length
        self.reach = scorer.runtime.reach
        self.routing = routing_terms_of(saved, scorer, output, threads)
        self.method: Method = "routing" if self.routing else "occlusion"
        self._scorer = scorer
        self._offsets = scorer.featuriser.offsets()
        self._occlusion = Occlusion(output, scorer, max_length=self.max_length, reach=self.reach)

    @property
    def logits_per_unit(self) -> float:
        """Say what takes routing's terms to logits."""
        assert self.routing
        return self.routing.logits_per_length

    def routing_with(self, scorer: Scorer) -> Self:
        """Return a copy whose routing uses another scorer of the same network."""
        assert self.routing
        other = copy(self)
        other.routing = self.routing.reading_with(scorer)
        return other

    def words_in(self, texts: list[str]) -> PlacedWords:
        starts, ends = self._offsets.find(" ".join(texts))
        has_text = ends > starts
        return placed(texts, starts[has_text], ends[has_text])

    def of_texts(self, texts: list[str], pairs: Integers) -> tuple[Terms, PlacedWords]:
        numbered, tables = self._scorer.look_up(map(str.split, texts))
        terms = (self.routing or self._occlusion.of_texts)(numbered, tables, pairs)
        words = PlacedWords(numbered.owners(), *self._offsets.find(" ".join(texts)))
        # One character may be read as several words, of which only the first has any text.
        has_text = words.ends > words.starts
        if not has_text.all():
            terms = terms._replace(words=np.add.reduceat(terms.words, has_text.nonzero()[0]))
            words = PlacedWords(*(column[has_text] for column in words))
        return terms, words

    def of_sentences(
        self, sentences: list[list[str]], tokens: list[int] | None, pairs: Integers
    ) -> tuple[Terms, Integers]:
        numbered, tables = self._scorer.look_up(sentences)
        return self._occlusion.of_words(numbered, tables, self._scorer.blank_word(), tokens, pairs)


def placed(texts: Sequence[str], starts: Integers, ends: Integers) -> PlacedWords:
    return PlacedWords(text_starts(texts).searchsorted(starts, side="right") - 1, starts, ends)


def text_starts(texts: Sequence[str]) -> Integers:
    """Return where each text starts, once they are joined by spaces."""
    return starts_of(np.fromiter(map(len, texts), np.intp, len(texts)) + 1)
