"""The component that every model has: a network's scores, decoded as labels or tags."""

from collections.abc import Iterable, Iterator
from copy import copy
from typing import Self

import numpy as np

from capstext.components.component import Batch, Component
from capstext.data.corpus import Corpus
from capstext.data.units import Example
from capstext.outputs import output_of
from capstext.outputs.scores import Checks, HeldOut, Scores
from capstext.runtime.lazy import lazy
from capstext.scoring.choice import scorer_of
from capstext.scoring.encoder_session import WordEncoder
from capstext.storage.manifest import Manifest
from capstext.storage.network import SavedNetwork
from capstext.text.words import known_form

_MAX_LOG_SCALE = 80  # float32 ends at about 88


class Labeller(Component):
    def __init__(
        self, saved: SavedNetwork, threads: int, transformer: WordEncoder | None = None
    ) -> None:
        _check_scales(saved)
        self.saved = saved
        self.manifest = saved.manifest
        self.output = output_of(saved.manifest)
        self.scorer = scorer_of(saved, threads, transformer)

    def decoding_by(self, manifest: Manifest) -> Self:
        """Return a labeller with the same network, which takes scores to answers another way."""
        other = copy(self)
        other.manifest, other.output = manifest, output_of(manifest)
        return other

    @lazy
    def known_words(self) -> frozenset[str]:
        return frozenset(self.saved.known_words)

    def in_blocks(self, examples: Iterable[Example]) -> Iterator[list[Example]]:
        """Group examples so that neither their scores nor their probabilities are too many."""
        for part in self.output.in_blocks(examples):
            yield from self.scorer.in_blocks(part)

    def annotate(self, batch: Batch) -> None:
        output = self.output
        min_confidence = batch.options.min_confidence
        scores = batch.scorer.score_block(batch.examples)
        probabilities = output.probabilities(scores)
        if batch.inputs:
            probabilities = output.agreeing(probabilities, batch.inputs)
            batch.decisions = output.decode(probabilities, scores.sizes, min_confidence)
        else:
            batch.decisions = output.decode_answers(probabilities, scores.sizes, min_confidence)

    def held_out(self, gold: Corpus, scores: Scores, checks: Checks) -> HeldOut:
        """Set scores beside the truth, and beside what the other components made of it."""
        tokens = gold.unit.tokens(gold.inputs)
        is_unseen = np.array([known_form(token) not in self.known_words for token in tokens])
        held_out = HeldOut(
            scores=scores,
            truth=gold.row_answers(),
            unseen=is_unseen if tokens else None,
            source_rows=gold.source_rows,
            checks=checks,
        )
        return self.output.with_partial_truths(held_out, gold)


def _check_scales(saved: SavedNetwork) -> None:
    """Refuse a scale that rounds to zero or infinity, since explanations divide by it."""
    for name, array in saved.arrays.items():
        if name.endswith(".log_scale") and not abs(array.item()) < _MAX_LOG_SCALE:
            raise ValueError(f"{name} is out of range")
