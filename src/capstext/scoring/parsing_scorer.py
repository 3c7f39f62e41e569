"""Score tags with a parser's network too, which sees the whole sentence and its structure."""

from collections.abc import Iterable, Iterator, Sequence
from copy import copy
from typing import Self

import numpy as np

from capstext.data.units import Example
from capstext.outputs.scores import Scores
from capstext.runtime.threads import in_order
from capstext.scoring.scorer import Scorer, TagScorer
from capstext.scoring.text_vectors import small_blocks
from capstext.scoring.word_cache import Rows, Tables
from capstext.storage.manifest import Runtime
from capstext.text.bags import Bags
from capstext.text.parsing import Reading, SentenceParser

_SPELLING = "parser"  # the name of its table among the tagger's


class ParsingScorer(TagScorer):
    """It shares all that a tagger's scorer holds, and adds the parser's scores to the network's."""

    def __init__(self, tagger: Scorer, parser: SentenceParser, scale: float) -> None:
        """`scale` takes the tagger's scores to its logits."""
        vars(self).update(vars(tagger))
        reach = max(tagger.runtime.reach, Runtime().reach)  # as for any recurrent network
        self.runtime = tagger.runtime.model_copy(update={"reach": reach})
        self._parser = parser
        self._scale = scale
        self._reading: Reading | None = None

    def having(self, reading: Reading) -> Self:
        """Return a scorer for the one block that the parser has read already."""
        other = copy(self)
        other._reading = reading
        return other

    def score(self, examples: Iterable[Example]) -> Iterator[Scores]:
        if not self.transformer:
            return in_order(self.score_block, zip(self.in_blocks(examples)), self.blocks_at_once)
        blocks = small_blocks(examples, lambda example: example)
        return (self.remembering_states().score_block(block) for block in blocks)

    def score_block(self, block: list[Example]) -> Scores:
        scores = super().score_numbered(*self._look_up_block(block))
        return self._joined(scores, self._reading or read_block(self._parser, self, block))

    # Explanations change sentences word by word, for which each word has its own row of the tables.

    def look_up(self, inputs: Iterable[Sequence[str]]) -> tuple[Bags, Tables]:
        sentences = list(inputs)
        numbered, tables = super().look_up(sentences)
        rows = np.append(0, numbered.ids)  # row 0 is padding
        own = {name: table[rows] for name, table in tables.items()}
        own[_SPELLING] = np.pad(self._parser.spellings(sentences), ((1, 0), (0, 0)))
        return Bags.of(np.arange(1, len(rows)), numbered.sizes), own

    def blank_word(self) -> Tables:
        return super().blank_word() | {_SPELLING: np.zeros((1, self._parser.width), np.float32)}

    def score_numbered(self, numbered: Bags, rows: Rows) -> Scores:
        assert isinstance(rows, dict)
        states = self.states_of(numbered, rows) if self.transformer else None
        reading = self._parser.read_spelled(rows[_SPELLING][numbered.ids], states, numbered.sizes)
        return self._joined(super().score_numbered(numbered, rows), reading)

    def _joined(self, scores: Scores, reading: Reading) -> Scores:
        joined = self._parser.with_own_tags(scores.network, reading, self._scale)
        return scores._replace(network=joined)


def read_block(parser: SentenceParser, scorer: Scorer, block: list[Example]) -> Reading:
    """Have the parser read token lists, with the states of any encoder that the tagger has."""
    return parser.read(block, scorer.word_states(block) if scorer.transformer else None)
