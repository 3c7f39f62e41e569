"""The component that gives each sentence its dependency tree."""

from collections.abc import Iterator, Sequence

import numpy as np

from capstext.components.component import Batch, Component, PredictionOptions
from capstext.components.labeller import Labeller
from capstext.components.parser import files
from capstext.data.checks import blocks, sentence_length
from capstext.data.units import Example, by_sentence
from capstext.outputs.output import rounded
from capstext.scoring.cascade import AnyScorer
from capstext.scoring.scorer import Scorer
from capstext.storage.component_files import ComponentFiles
from capstext.text.parsing import Parses, SentenceParser
from capstext.text.trees import Tree

# The keys of a prediction.
HEADS, RELATIONS, CONFIDENCES = "heads", "relations", "arc_confidences"


def load(saved: ComponentFiles, labeller: Labeller) -> "Parser":
    return Parser(files.read(saved), labeller.scorer)


class Parser(Component):
    def __init__(self, parser: SentenceParser, scorer: Scorer) -> None:
        """Take the `scorer` of the network, whose encoder it shares if there is one."""
        self._parser = parser
        self._scorer = scorer
        self.reads_states = scorer.transformer is not None

    def added_columns(self, options: PredictionOptions) -> tuple[str, ...]:
        return HEADS, RELATIONS, CONFIDENCES

    def annotate(self, batch: Batch) -> None:
        if not batch.inputs:  # only the tags are wanted
            return
        given = [source.given_tree for source in batch.inputs if source.given_tree]
        parses = self._parse_block(batch.examples, given, batch.scorer)
        sizes = np.array([len(words) for words in batch.examples])
        batch.added_columns[HEADS] = by_sentence(parses.heads.tolist(), sizes)
        batch.added_columns[RELATIONS] = by_sentence(parses.relations, sizes)
        batch.added_columns[CONFIDENCES] = by_sentence(rounded(parses.confidences), sizes)

    def parse(self, sentences: Sequence[Example], given: Sequence[Tree] = ()) -> Iterator[Parses]:
        """Parse token lists a block at a time, around any arcs that are `given` for each."""
        done = 0
        for block in blocks(sentences, sentence_length):
            yield self._parse_block(block, given[done : done + len(block)], self._scorer)
            done += len(block)

    def _parse_block(
        self, block: list[Example], given: Sequence[Tree], scorer: AnyScorer
    ) -> Parses:
        states = None
        if self.reads_states:
            states = (scorer if isinstance(scorer, Scorer) else self._scorer).word_states(block)
        return self._parser.parse(block, states, given)
