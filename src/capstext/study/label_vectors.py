"""The protocol of Geng et al. (2019): classify labels that training never met, from five examples.

The labels are cut into two halves. Each half's texts are classified among that half, by a module
that was trained in episodes on the other.
"""

import time
from typing import NamedTuple

import numpy as np
import torch
from sklearn.metrics import precision_recall_fscore_support
from torch import Tensor, nn

from capstext.config import Config
from capstext.data.corpus import Corpus
from capstext.errors import CapstextError
from capstext.families.sources import Sources
from capstext.nn.induction import Induction
from capstext.scoring.encoder_session import EncoderSession
from capstext.scoring.text_vectors import Words, small_blocks, unit_parts
from capstext.study.parts import Parts
from capstext.study.records import PartScores
from capstext.text.featuriser import Featuriser

_SHOTS = 5  # examples that stand for each label
_WAYS = 20  # labels in an episode
_EPISODES = 100


class TextVectors(NamedTuple):
    vectors: Tensor  # [texts, dimensions]
    labels: Tensor  # [texts], with -1 for one that the training part lacks


# Encoding takes most of a trial's time, and the next trial is likely to have the same data.
_latest: dict[tuple[str, str], list[TextVectors]] = {}


def check_label_vectors(parts: Parts, config: Config) -> None:
    train = parts.train
    if train.task != "classify" or train.is_multi_label or config.preset != "few-shot":
        raise CapstextError("label_vector needs preset few-shot, and texts with one label each.")
    counts = train.label_counts()
    if len(counts) < 4 or min(counts.values()) <= _SHOTS:
        raise CapstextError(
            f"label_vector needs 4 labels or more, each with over {_SHOTS} training texts."
        )


class LabelVectors:
    """A module for each half of the labels. The seed also draws the halves and examples."""

    def __init__(self, train: TextVectors, seed: int) -> None:
        self._random = np.random.default_rng(seed)
        count = int(train.labels.max()) + 1
        self._examples = [train.vectors[train.labels == label] for label in range(count)]
        halves = np.array_split(self._random.permutation(count), 2)
        self._halves = [(torch.from_numpy(own), self._drawn(own, _SHOTS)) for own in halves]
        self._modules: list[Induction] = []

    def fit(self, config: Config, pooling: str) -> None:
        """Train each half's module on the labels of the other half."""
        others = [labels.numpy() for labels, _ in reversed(self._halves)]
        self._modules = [self._trained(other, config, pooling) for other in others]

    @torch.no_grad()
    def scores(self, part: TextVectors) -> PartScores:
        started = time.perf_counter()
        chosen = torch.zeros_like(part.labels)
        for (labels, examples), module in zip(self._halves, self._modules, strict=True):
            is_own = torch.isin(part.labels, labels)
            chosen[is_own] = labels[module(examples, part.vectors[is_own]).argmax(1)]
        seconds = time.perf_counter() - started
        right = (chosen == part.labels).numpy()
        precision, recall, f1, _ = precision_recall_fscore_support(
            part.labels.numpy(), chosen.numpy(), average="macro", zero_division=0
        )
        return PartScores(
            count=len(right),
            accuracy=right.mean(),
            precision=precision,
            recall=recall,
            f1=f1,
            prediction_seconds=round(seconds, 4),
            right=PartScores.pack(right),
        )

    def _trained(self, labels: np.ndarray, config: Config, pooling: str) -> Induction:
        module = Induction(self._examples[0].shape[1], pooling, config.routing_iterations)
        optimiser = torch.optim.Adam(module.parameters(), config.learning_rate)
        size = min(2 * _SHOTS, *(len(self._examples[label]) for label in labels))
        for _ in range(_EPISODES):
            episode = self._drawn(self._random.permutation(labels)[:_WAYS], size)
            scores = module(episode[:, :_SHOTS], episode[:, _SHOTS:].flatten(0, 1))
            targets = torch.arange(len(episode)).repeat_interleave(size - _SHOTS)
            optimiser.zero_grad()
            nn.functional.cross_entropy(scores, targets).backward()  # type: ignore[no-untyped-call]
            optimiser.step()
        return module

    def _drawn(self, labels: np.ndarray, size: int) -> Tensor:
        """Draw examples of each label, [labels, size, dimensions]."""
        pools = (self._examples[label] for label in labels)
        return torch.stack([own[self._random.permutation(len(own))[:size]] for own in pools])


def encode_parts(parts: Parts, sources: Sources) -> list[TextVectors]:
    """Return the training, dev and test texts as the means of their words' states."""
    key = parts.hash, sources.content_hash()
    if key in _latest:
        return _latest[key]
    featuriser = Featuriser("words", sources.pretrained)
    assert sources.encoder and featuriser.pieces
    encoder = EncoderSession(sources.encoder.graph, sources.encoder.weights, featuriser.pieces, 1)
    labels = sorted({str(label).casefold() for label in parts.train.label_counts()})
    numbers = {label: number for number, label in enumerate(labels)}

    def encode(corpus: Corpus) -> TextVectors:
        texts = small_blocks(corpus.inputs, str)
        blocks = (Words.of(corpus.unit.chunks(block), featuriser) for block in texts)
        means = np.concatenate([own.means(own.states(featuriser, encoder)) for own in blocks])
        given = [numbers.get(str(label).casefold(), -1) for label in corpus.answers]
        return TextVectors(
            torch.from_numpy(unit_parts(means, encoder.pieces.widths)), torch.tensor(given)
        )

    _latest.clear()
    _latest[key] = [encode(parts.train), encode(parts.dev), encode(parts.test)]
    return _latest[key]
