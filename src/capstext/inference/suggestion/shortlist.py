"""Weigh each of a pool's texts on its own, and keep the best in bounded memory."""

import heapq
import math
from collections.abc import Iterator
from itertools import chain
from typing import NamedTuple

import numpy as np

from capstext.data.checks import blocks
from capstext.data.inputs import Input
from capstext.data.units import Example, as_texts
from capstext.inference.pipeline import Pipeline
from capstext.inference.suggestion.pool import (
    PoolText,
    shuffled_hash,
)
from capstext.outputs.scores import Scores
from capstext.scoring.cascade import AnyScorer
from capstext.scoring.text_vectors import (
    WordCounts,
    Words,
    small_blocks,
    text_vectors,
    unit_rows,
)
from capstext.text.bags import Floats
from capstext.text.row_reading import field_weights

SHORTLIST = 6  # times as many as are chosen
_FAMILIARITY_POWER = 40  # a text's worth falls by an eighth at a novelty of 0.95, and to nil at 1
_FAMILIAR_WORTH = 1 / 3  # of a text whose novelty is 0, to a model of numbers
_SURVEYED = 2000  # texts, drawn at random, among which uncovered themes are looked for


class Candidate(NamedTuple):
    worth: float
    key: int
    place: int
    source: Input
    vector: Floats
    novelty: float
    read: str = ""


def shortlist(
    pipeline: Pipeline, texts: Iterator[PoolText], most: int
) -> tuple[list[Candidate], list[Candidate]]:
    """Keep the distinct texts that are worth most on their own, the best first, and a sample."""
    unit = pipeline.unit
    featuriser = pipeline.scorer.featuriser
    reading = pipeline.manifest.rows.reading() if pipeline.manifest.rows else None

    def example_in(text: PoolText) -> Example:
        return unit.example_in(text.source)

    def words_of(block: list[PoolText]) -> Words:
        """Give each field of a row its own bag."""
        examples = list(map(example_in, block))
        if reading:
            examples = [field for row in as_texts(examples) for field in reading.fields_of(row)]
        return Words.of(unit.chunks(examples), featuriser)

    if pipeline.novelty:
        counts = pipeline.novelty.index.counts
    else:  # the pool's own first block says which words are rare
        head = next(blocks(texts, lambda text: len("".join(example_in(text)))), [])
        counts = WordCounts.of(words_of(head))
        texts = chain(head, texts)

    best = _Highest(most)
    survey = _Highest(_SURVEYED if pipeline.novelty else 0)
    for block in small_blocks(texts, example_in):
        words = words_of(block)
        scorer = pipeline.scorer.remembering_states()
        vectors = text_vectors(words, featuriser, scorer.transformer, counts)
        sizes = words.texts.sizes.reshape(len(block), -1)  # [rows, fields]
        if sizes.shape[1] > 1:
            weighed = vectors.reshape(*sizes.shape, -1) * field_weights(sizes)[:, :, None]
            vectors = unit_rows(weighed.sum(1))
        worths, novelty = _worths(pipeline, scorer, list(map(example_in, block)))
        for row in np.flatnonzero(sizes.sum(1)).tolist():
            worth = float(worths[row])
            key, place, source, read = block[row]
            candidate = Candidate(
                worth, key, place, source, vectors[row], float(novelty[row]), read
            )
            lot = shuffled_hash(candidate.key)
            # With no doubt to go by, the shortlist is a weighted draw, so that it spans the pool.
            drawn = math.log((lot + 1) / 2**64) / max(worth, 1e-9)
            best.offer(candidate, worth if _has_doubts(pipeline) else drawn)
            survey.offer(candidate, lot)
    return best.listed(), survey.listed()


class _Highest:
    """Keeps the distinct candidates that rank highest, in bounded memory."""

    def __init__(self, most: int) -> None:
        self._most = most
        self._kept: dict[int, tuple[float, Candidate]] = {}  # by their hashes
        self._rank_to_beat = -math.inf if most else math.inf

    def offer(self, candidate: Candidate, rank: float) -> None:
        if rank <= self._rank_to_beat or candidate.key in self._kept:
            return
        # A row of an array would keep its whole block in memory.
        self._kept[candidate.key] = rank, candidate._replace(vector=candidate.vector.copy())
        if len(self._kept) > 1.25 * self._most:
            self._kept = {each.key: self._kept[each.key] for each in self.listed()}
            self._rank_to_beat = min(rank for rank, _ in self._kept.values())

    def listed(self) -> list[Candidate]:
        """List them, the highest first."""
        highest = heapq.nlargest(self._most, self._kept.values(), key=lambda pair: pair[0])
        return [candidate for _, candidate in highest]


def _has_doubts(pipeline: Pipeline) -> bool:
    """Tell whether the model is more torn about some texts than others. Numbers are all alike."""
    return pipeline.output.users_task != "regress"


def _worths(
    pipeline: Pipeline, scorer: AnyScorer, examples: list[Example]
) -> tuple[Floats, Floats]:
    """Return each example's worth and novelty. It is worth its doubt, unless it is very novel.

    Where the model has no doubt to go by, a text is worth more the more novel it is, up to a point.
    """
    output = pipeline.output
    worths = np.ones(len(examples), np.float32)
    if _has_doubts(pipeline):
        scores = Scores.join(scorer.score(examples))
        worths = output.uncertainty(output.probabilities(scores), scores.sizes)
    if not pipeline.novelty:
        return worths, np.zeros_like(worths)
    texts = list(map(pipeline.novelty.text_in, pipeline.unit.texts(examples)))
    novelty = pipeline.novelty.index.novelty_of(texts, scorer.featuriser, scorer.transformer)
    if not _has_doubts(pipeline):
        worths = _FAMILIAR_WORTH + (1 - _FAMILIAR_WORTH) * novelty
    # The thousandth keeps an order among texts that are all off topic.
    return worths * (1.001 - novelty**_FAMILIARITY_POWER), novelty
