"""Score several targets at once. An encoder that they share reads each text once."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from copy import copy
from typing import Self

import numpy as np

from capstext.data.checks import blocks
from capstext.data.units import Example, as_texts
from capstext.outputs.scores import Scores
from capstext.outputs.targets import SeveralTargets, parents_first
from capstext.scoring.cascade import AnyScorer
from capstext.scoring.encoder_session import Memories, WordEncoder
from capstext.scoring.row_scorer import ReadRows
from capstext.scoring.text_vectors import small_blocks
from capstext.storage.rows import RowRule
from capstext.storage.targets import Link
from capstext.text.bags import Floats, Integers
from capstext.text.featuriser import Featuriser
from capstext.text.links import (
    allowed_table,
    chances,
    count_table,
    following,
    value_numbers,
    within_parents,
)
from capstext.text.sequences import MIN_PROBABILITY


class LinkTables:
    def __init__(self, link: Link, rows: RowRule | None, source_labels: int, labels: int) -> None:
        self.link = link
        self._rows = rows
        self._values = 0
        if rows and link.feature is not None:
            self._values = len(rows.features[link.feature].values)
        self.counts = count_table(link.counts, source_labels, self._values, labels)
        self.by_value, self.by_source = chances(self.counts)

    def values_of(self, texts: Sequence[str]) -> Integers:
        if not self._rows or self.link.feature is None:
            return np.zeros(len(texts), np.intp)
        features = ReadRows.features_of(texts, self._rows.reading())
        return value_numbers(features[self.link.feature][:, : self._values])


class TargetsScorer:
    """It stands in for a `Scorer`, and its scores are all the targets' probabilities.

    What reads texts for novelty is the first network's.
    """

    def __init__(self, output: SeveralTargets, scorers: Mapping[str, AnyScorer]) -> None:
        """Take a scorer for each target that has a network."""
        self._output = output
        self._scorers = scorers
        self.blocks_at_once = self._first.blocks_at_once
        sizes = {name: len(own.labels) for name, own in output.outputs.items()}
        self.links = {
            name: LinkTables(
                link, output.outputs[name].manifest.rows, sizes[link.source], sizes[name]
            )
            for name, link in ((target.name, target.link) for target in output.targets)
            if link
        }
        self._parents = [
            (child.name, child.parent.name, allowed_table(child.parent.children, sizes[child.name]))
            for child in parents_first(output.targets)
            if child.parent
        ]

    @property
    def _first(self) -> AnyScorer:
        return next(iter(self._scorers.values()))

    @property
    def featuriser(self) -> Featuriser:
        return self._first.featuriser

    @property
    def transformer(self) -> WordEncoder | None:
        return self._first.transformer

    @property
    def embedding_width(self) -> int:
        return sum(scorer.embedding_width for scorer in self._scorers.values())

    def embed(self, inputs: Iterable[Sequence[str]]) -> Floats:
        """Lay every network's vector end to end, since each is shaped by its own target."""
        rows = [np.empty((0, self.embedding_width), np.float32)]
        for block in small_blocks(inputs, list):
            scorers = self.remembering_states()._scorers.values()
            rows.append(np.hstack([scorer.embed(block) for scorer in scorers]))
        return np.concatenate(rows) / np.float32(len(self._scorers) ** 0.5)

    def remembering_states(self, memories: Memories | None = None) -> Self:
        shared: Memories = {} if memories is None else memories
        other = copy(self)
        other._scorers = {
            name: own.remembering_states(shared) for name, own in self._scorers.items()
        }
        return other

    def score(self, examples: Iterable[Example]) -> Iterator[Scores]:
        return map(self.score_block, blocks(examples, len))

    def score_block(self, block: list[Example]) -> Scores:
        has_encoder = any(scorer.transformer for scorer in self._scorers.values())
        if not has_encoder or len(self._scorers) == 1:
            return self._scores(block)
        return Scores.join(
            self.remembering_states()._scores(part) for part in small_blocks(block, str)
        )

    def _scores(self, block: list[Example]) -> Scores:
        outputs = self._output.outputs
        scores = {name: scorer.score_block(block) for name, scorer in self._scorers.items()}
        sizes = next(iter(scores.values())).sizes
        found = {name: outputs[name].probabilities(own) for name, own in scores.items()}
        for name, tables in self.links.items():
            values = tables.values_of(list(as_texts(block)))
            found[name] = following(found[tables.link.source], values, tables.by_value)
        for child, parent, allowed in self._parents:
            chosen = outputs[parent].decode(found[parent], sizes, None).chosen
            found[child] = within_parents(found[child], allowed[chosen], outputs[child].boosts)
        return Scores(np.hstack([found[name] for name in outputs]), None, sizes)


class OneTargetScorer(TargetsScorer):
    """Gives the logits of a target whose answers depend on another's."""

    def __init__(self, output: SeveralTargets, scorers: Mapping[str, AnyScorer], name: str) -> None:
        super().__init__(output, scorers)
        self._columns = output.columns[name]

    def _scores(self, block: list[Example]) -> Scores:
        probabilities, _, sizes = super()._scores(block)
        own = probabilities[:, self._columns].clip(MIN_PROBABILITY)
        return Scores(np.log(own).astype(np.float32), None, sizes)
