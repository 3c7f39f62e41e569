"""Score with a model of several parts, of which each reads only what the cheaper ones doubt."""

from collections.abc import Iterable, Iterator, Sequence
from copy import copy
from typing import NamedTuple, Protocol, Self

import numpy as np

from capstext.data.units import UNITS, Example
from capstext.outputs import output_of
from capstext.outputs.output import Output
from capstext.outputs.scores import Scores
from capstext.scoring.encoder_session import Memories, WordEncoder
from capstext.scoring.scorer import Scorer
from capstext.scoring.stages import doubts_of
from capstext.storage.manifest import Manifest
from capstext.storage.network import SavedNetwork
from capstext.text.bags import Floats, Integers, spans, starts_of
from capstext.text.featuriser import Featuriser
from capstext.text.stages import Marks, stage_logits, unseen_words


class Part(NamedTuple):
    saved: SavedNetwork
    scorer: Scorer
    output: Output  # it turns the part's own scores into calibrated logits

    def logits(self, examples: Iterable[Example]) -> Floats:
        return self.output.logits(Scores.join(self.scorer.score(examples)))


class Cascade:
    """It stands in for a `Scorer`, and its scores are logits. It is safe to share between threads.

    What reads texts for anything but their scores, such as novelty, is the last part's.
    """

    blocks_at_once = 1  # a transformer shares out its own products

    def __init__(
        self,
        manifest: Manifest,
        parts: Sequence[Part],
        known_words: frozenset[str],
        *,
        stops_early: bool,
    ) -> None:
        assert manifest.blend
        self.parts = list(parts)
        self.stages = manifest.blend.stages
        self.log_frequencies = np.array(manifest.log_frequencies, np.float32)
        self._output = output_of(manifest)
        self._unit = UNITS[manifest.task]
        self._known_words = known_words
        self._stops_early = stops_early

    @property
    def featuriser(self) -> Featuriser:
        return self.parts[-1].scorer.featuriser

    @property
    def transformer(self) -> WordEncoder | None:
        return self.parts[-1].scorer.transformer

    @property
    def embedding_width(self) -> int:
        return self.parts[-1].scorer.embedding_width

    def embed(self, inputs: Iterable[Sequence[str]]) -> Floats:
        return self.parts[-1].scorer.embed(inputs)

    def remembering_states(self, memories: Memories | None = None) -> Self:
        """Return a cascade for one small block, whose encoders others can ask again for free."""
        other = copy(self)
        other.parts = [
            part._replace(scorer=part.scorer.remembering_states(memories)) for part in self.parts
        ]
        return other

    def at_stage(self, stage: int) -> Self:
        """Return a cascade that answers every input at this stage, counted from 0."""
        other = copy(self)
        other.parts, other.stages = self.parts[: stage + 1], self.stages[: stage + 1]
        other._stops_early = False
        return other

    def unseen(self, examples: Iterable[Example]) -> Marks | None:
        """Mark a tagger's words that the training data lacks, [words]."""
        tokens = self._unit.tokens(examples)
        return unseen_words(tokens, self._known_words) if tokens else None

    def score(self, examples: Iterable[Example]) -> Iterator[Scores]:
        return map(self.score_block, self.parts[0].scorer.in_blocks(examples))

    def score_block(self, block: list[Example]) -> Scores:
        return self.read(block)[0]

    def read(self, block: list[Example]) -> tuple[Scores, Integers]:
        """Score the inputs, and say at which stage each was answered, [inputs]."""
        quick, *later = self.parts
        scores = quick.scorer.score_block(block)
        logits, sizes = quick.output.logits(scores), scores.sizes
        row_counts = self._unit.row_counts(sizes)
        row_starts = starts_of(row_counts)
        stages = np.zeros(len(block), np.intp)

        # These shrink as inputs get their answers.
        inputs: Integers = np.arange(len(block))
        rows: Integers = np.arange(len(logits))
        of_parts, unseen = [logits], self.unseen(block)
        for number, part in enumerate(later, 1):
            goes_on = sizes[inputs] > 0
            if self._stops_early:
                doubts = doubts_of(self._output, logits[rows], sizes[inputs], unseen)
                goes_on &= doubts > self.stages[number - 1].max_doubt
            if not goes_on.any():
                break
            row_goes_on = goes_on.repeat(row_counts[inputs])
            inputs = inputs[goes_on]
            rows = spans(row_starts[inputs], row_counts[inputs])
            unseen = None if unseen is None else unseen[row_goes_on]
            of_parts = [earlier[row_goes_on] for earlier in of_parts]
            of_parts.append(part.logits([block[place] for place in inputs.tolist()]))
            logits[rows] = stage_logits(self.stages[number], of_parts, unseen, self.log_frequencies)
            stages[inputs] = number
        return Scores(logits, None, sizes), stages


class AnyScorer(Protocol):
    """What a pipeline scores with: a `Scorer`, or something that joins several."""

    @property
    def blocks_at_once(self) -> int: ...
    @property
    def featuriser(self) -> Featuriser: ...
    @property
    def transformer(self) -> WordEncoder | None: ...
    @property
    def embedding_width(self) -> int: ...
    def embed(self, inputs: Iterable[Sequence[str]]) -> Floats: ...
    def remembering_states(self, memories: Memories | None = None) -> Self: ...
    def score(self, examples: Iterable[Example]) -> Iterator[Scores]: ...
    def score_block(self, block: list[Example]) -> Scores: ...
