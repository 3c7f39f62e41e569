"""Zupon et al.'s capsule tagger and its two baselines.

The paper convolves a window around each word. Neighbouring windows share nearly all that work, so
here the padded sentence is convolved once, and each word takes its slice of the result.
"""

import torch
from torch import Tensor, nn

from capstext.config import Config
from capstext.nn.capsules import PrimaryCapsules
from capstext.nn.dropout import PooledDropout
from capstext.nn.onnx.graph import Value
from capstext.nn.onnx.layers import GraphInputs, linear, window_indices
from capstext.nn.paper.layers import Convolution, LengthHead, convolutions_to_onnx, primary_to_onnx
from capstext.nn.parts import Encoder, Head

POOL_WIDTH = 3
_THIRD_FILTERS = 128
_THIRD_WIDTH = 3
_DENSE_SIZES = 328, 192


class WindowEncoder(Encoder):
    """Unpadded convolutions, which give [batch, words + config.window_positions - 1, filters]."""

    reach: int

    def __init__(self, features: int, config: Config) -> None:
        super().__init__()
        assert config.kernel_widths
        self.features = config.width
        self.reach = config.window // 2
        width = config.kernel_widths[0]
        self.convolutions = nn.Sequential(Convolution(features, config.width, width))
        for _ in range(config.depth - 1):
            self.convolutions.append(Convolution(config.width, config.width, width))

    def forward(self, vectors: Tensor, mask: Tensor) -> Tensor:
        padded = nn.functional.pad(vectors, (0, 0, self.reach, self.reach))
        states: Tensor = self.convolutions(padded)
        return states

    def to_onnx(self, inputs: GraphInputs) -> Value:
        padded = inputs.words.op("Pad", [0, self.reach, 0, self.reach])
        return convolutions_to_onnx(inputs.table.op("Gather", padded).transpose(0, 2, 1), self)

    def first_convolution(self, vectors: Tensor) -> tuple[nn.Conv1d, Tensor]:
        first = self.convolutions[0]
        assert isinstance(first, Convolution)
        return first, vectors


def _slices(values: Tensor, mask: Tensor, size: int) -> Tensor:
    """Cut [batch, words + size - 1, ...] into a slice per word, [all words, size, ...]."""
    rows, places = mask.nonzero(as_tuple=True)
    firsts = rows * values.shape[1] + places
    wanted = firsts[:, None] + firsts.new_tensor(range(size))
    taken = values.flatten(0, 1).index_select(0, wanted.flatten())
    return torch.unflatten(taken, 0, (-1, size))


class WindowCapsuleHead(LengthHead):
    """Routes the primary capsules of a word's window, each with its own matrix for each tag."""

    def __init__(self, encoder: Encoder, labels: int, config: Config) -> None:
        super().__init__()
        self.positions = config.window_positions - config.primary_width + 1
        self.dropout = PooledDropout(config.dropout)
        self.primary = PrimaryCapsules(
            config.width,
            capsules=config.primary_capsules,
            dimensions=config.primary_dimensions,
            width=config.primary_width,
            padding="valid",
        )
        self._add_classes(self.positions, labels, config)

    def capsules(self, states: Tensor, mask: Tensor) -> Tensor:
        capsules = self.primary(self.dropout(states))  # [batch, padded positions, I, K]
        return _slices(capsules, mask, self.positions).flatten(1, 2)

    def to_onnx(self, states: Value, inputs: GraphInputs) -> Value:
        slices = window_indices(inputs.words.op("Shape"), range(self.positions))
        capsules = primary_to_onnx(states, self.primary).op("Gather", slices, axis=3)
        # From [batch, I, K, words, positions].
        return self._scores(capsules.transpose(4, 1, 2, 0, 3))


class WindowDenseHead(Head):
    """The baseline: one more convolution, max pooling, and three dense layers."""

    def __init__(self, encoder: Encoder, labels: int, config: Config) -> None:
        super().__init__()
        self.labels = labels
        self.positions = config.window_positions - (_THIRD_WIDTH - 1) - (POOL_WIDTH - 1)
        self.convolution = Convolution(config.width, _THIRD_FILTERS, _THIRD_WIDTH)
        self.dense = nn.Sequential(
            nn.Linear(self.positions * _THIRD_FILTERS, _DENSE_SIZES[0]),
            nn.ReLU(),
            nn.Linear(*_DENSE_SIZES),
            nn.ReLU(),
            PooledDropout(config.dropout),
            nn.Linear(_DENSE_SIZES[1], labels),
        )

    def forward(self, states: Tensor, mask: Tensor) -> Tensor:
        channels = self.convolution(states).transpose(1, 2)
        pooled = nn.functional.max_pool1d(channels, POOL_WIDTH, 1).transpose(1, 2)
        first, _, second, _, dropout, last = self.dense
        # The authors' release drops out after the pooling, and after both hidden layers.
        hidden = dropout(_slices(pooled, mask, self.positions).flatten(1))
        hidden = dropout(first(hidden).relu())
        scores: Tensor = last(dropout(second(hidden).relu()))
        return scores

    def to_onnx(self, states: Value, inputs: GraphInputs) -> Value:
        slices = window_indices(inputs.words.op("Shape"), range(self.positions))
        pooled = convolutions_to_onnx(states, self).op("MaxPool", kernel_shape=[POOL_WIDTH])
        first, second, last = (layer for layer in self.dense if isinstance(layer, nn.Linear))
        flat = pooled.transpose(0, 2, 1).op("Gather", slices, axis=1).reshape(-1, first.in_features)
        hidden = linear(flat, first).op("Relu")
        hidden = linear(hidden, second).op("Relu")
        return linear(hidden, last)
