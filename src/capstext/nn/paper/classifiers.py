"""Fentaw and Kim's capsule classifier and its two baselines."""

import math

import torch
from torch import Tensor, nn

from capstext.config import Config
from capstext.nn.capsules import PrimaryCapsules
from capstext.nn.convolution import convolve
from capstext.nn.dropout import PooledDropout
from capstext.nn.paper.layers import Convolution, LengthScores

_BRANCH_STRIDE, _JOINT_STRIDE, _PRIMARY_STRIDE = 3, 2, 2
_JOINT_WIDTH = 5
_PRIMARY_SPREAD = 0.3  # per dimension, which squashes to a length of about 0.4


class Branches(nn.ModuleList):
    """Parallel convolutions of different widths, over texts padded with zeros to one length."""

    def __init__(self, features: int, config: Config) -> None:
        assert config.kernel_widths and config.max_length
        widths = config.kernel_widths
        super().__init__(Convolution(features, config.width, width) for width in widths)
        self.length = config.max_length
        self.positions = [self.length - width + 1 for width in widths]

    def forward(self, vectors: Tensor, mask: Tensor) -> list[Tensor]:
        """[batch, positions, filters] for each branch."""
        batch, words = mask.shape
        outputs = []
        for convolution, positions in zip(self, self.positions, strict=True):
            assert isinstance(convolution, Convolution) and convolution.bias is not None
            # Past the batch's longest text only zeros are read, and those give the bias.
            computed = min(words, positions)
            zeros = computed + convolution.width - 1 - words
            start = convolution(nn.functional.pad(vectors, (0, 0, 0, zeros)))
            rest = convolution.bias.relu().expand(batch, positions - computed, -1)
            outputs.append(torch.cat([start, rest], 1))
        return outputs


class StagedEncoder(nn.Module):
    """Up to three stages: the branches, a strided convolution in each, and two after they join.

    It gives one [batch, positions, filters], or with `branch_capsules` one for each branch.
    """

    def __init__(self, features: int, config: Config) -> None:
        super().__init__()
        filters = config.width
        self.joins = not config.branch_capsules
        self.first = Branches(features, config)
        self.second = nn.ModuleList()
        self.positions = self.first.positions
        if config.depth >= 2:
            width = min(config.kernel_widths or ())
            self.second.extend(
                Convolution(filters, filters, width, stride=_BRANCH_STRIDE, same=True)
                for _ in self.first
            )
            self.positions = [math.ceil(count / _BRANCH_STRIDE) for count in self.positions]
        if self.joins:
            self.positions = [sum(self.positions)]
        self.third = nn.ModuleList(_last_stage(config) for _ in self.positions)
        if config.depth >= 3:
            self.positions = [math.ceil(count / _JOINT_STRIDE) for count in self.positions]

    def forward(self, vectors: Tensor, mask: Tensor) -> list[Tensor]:
        streams = self.first(vectors, mask)
        if self.second:
            streams = [layer(stream) for layer, stream in zip(self.second, streams, strict=True)]
        if self.joins:
            streams = [torch.cat(streams, 1)]
        return [stage(stream) for stage, stream in zip(self.third, streams, strict=True)]


def _last_stage(config: Config) -> nn.Sequential:
    dropout, filters = PooledDropout(config.dropout), config.width
    if config.depth < 3:
        return nn.Sequential(dropout)
    return nn.Sequential(
        Convolution(filters, filters, _JOINT_WIDTH, stride=_JOINT_STRIDE, same=True),
        dropout,
        Convolution(filters, filters, _JOINT_WIDTH, same=True),
    )


class SentenceCapsuleHead(nn.Module):
    """Every primary capsule, at every position, has its own matrix for each class."""

    def __init__(self, positions: list[int], labels: int, config: Config) -> None:
        super().__init__()
        self.primary = nn.ModuleList(
            PrimaryCapsules(
                config.width,
                capsules=config.primary_capsules,
                dimensions=config.primary_dimensions,
                width=config.primary_width,
                stride=_PRIMARY_STRIDE,
            )
            for _ in positions
        )
        places = sum(math.ceil(count / _PRIMARY_STRIDE) for count in positions)
        self.classes = LengthScores(places * config.primary_capsules, labels, config)

    @torch.no_grad()
    def scale_to(self, streams: list[Tensor]) -> None:
        """Scale the new primary capsules' weights to a sample of their inputs.

        Each Glorot layer shrinks the signal and the squash squares what is left, so without this
        the words are drowned by the biases, and training stays at chance for long or for good.
        """
        for layer, stream in zip(self.primary, streams, strict=True):
            assert isinstance(layer, PrimaryCapsules)
            spread = convolve(stream, layer.convolution, layer.padding).square().mean().sqrt()
            if spread > 0:
                layer.convolution.weight *= _PRIMARY_SPREAD / spread

    def capsules(self, streams: list[Tensor], mask: Tensor) -> Tensor:
        """[batch, capsules, dimensions]"""
        parts = [layer(stream) for layer, stream in zip(self.primary, streams, strict=True)]
        return torch.cat(parts, 1).flatten(1, 2)

    def forward(self, streams: list[Tensor], mask: Tensor) -> Tensor:
        return self.classes.scores(self.capsules(streams, mask))


class BranchPoolHead(nn.Module):
    def __init__(self, features: int, labels: int, dropout: float) -> None:
        super().__init__()
        self.dropout = PooledDropout(dropout)
        self.output = nn.Linear(features, labels)

    def forward(self, branches: list[Tensor], mask: Tensor) -> Tensor:
        pooled = torch.cat([branch.amax(1) for branch in branches], 1)
        scores: Tensor = self.output(self.dropout(pooled))
        return scores


class LastStateEncoder(nn.Module):
    """An LSTM's state after the text's last word, [batch, size]."""

    def __init__(self, features: int, size: int) -> None:
        super().__init__()
        self.lstm = nn.LSTM(features, size, batch_first=True)

    def forward(self, vectors: Tensor, mask: Tensor) -> Tensor:
        states: Tensor = self.lstm(vectors)[0]
        return states.take_along_dim((mask.sum(1) - 1)[:, None, None], 1)[:, 0]


class StateHead(nn.Module):
    def __init__(self, features: int, labels: int, dropout: float) -> None:
        super().__init__()
        self.dropout = PooledDropout(dropout)
        self.output = nn.Linear(features, labels)

    def forward(self, state: Tensor, mask: Tensor) -> Tensor:
        scores: Tensor = self.output(self.dropout(state))
        return scores


def classifier_parts(features: int, labels: int, config: Config) -> tuple[nn.Module, nn.Module]:
    """The encoder and the head."""
    if config.arch == "capsule":
        encoder = StagedEncoder(features, config)
        return encoder, SentenceCapsuleHead(encoder.positions, labels, config)
    if config.arch == "cnn":
        branches = Branches(features, config)
        return branches, BranchPoolHead(len(branches) * config.width, labels, config.dropout)
    size = config.lstm_size
    return LastStateEncoder(features, size), StateHead(size, labels, config.dropout)
