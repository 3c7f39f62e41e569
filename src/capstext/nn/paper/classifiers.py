"""Fentaw and Kim's capsule classifier and its two baselines."""

import math

import torch
from torch import Tensor, nn

from capstext.config import Config
from capstext.nn.capsules import PrimaryCapsules
from capstext.nn.convolution import convolve
from capstext.nn.dropout import PooledDropout
from capstext.nn.onnx.graph import Value
from capstext.nn.onnx.layers import GraphInputs, linear, lstm_states
from capstext.nn.paper.layers import (
    Convolution,
    FixedLengthConvolution,
    LengthHead,
    convolutions_to_onnx,
    primary_to_onnx,
)
from capstext.nn.parts import Encoder, EncoderOutput, Head
from capstext.nn.precision import mixed_precision

_BRANCH_STRIDE = 3
_JOINT_STRIDE = 2
_PRIMARY_STRIDE = 2
_JOINT_WIDTH = 5
_PRIMARY_SPREAD = 0.3  # per dimension, which squashes to a length of about 0.4


class Branches(Encoder, nn.ModuleList):
    """Parallel convolutions of different widths, over texts padded with zeros to one length."""

    def __init__(self, features: int, config: Config) -> None:
        assert config.kernel_widths and config.max_length
        widths = config.kernel_widths
        super().__init__(Convolution(features, config.width, width) for width in widths)
        self.features = len(widths) * config.width
        self.length = config.max_length
        self.positions = [self.length - width + 1 for width in widths]

    def forward(self, vectors: Tensor, mask: Tensor) -> list[Tensor]:
        """Return [batch, positions, filters] for each branch."""
        batch, words = mask.shape
        outputs = []
        for convolution, positions in zip(self, self.positions, strict=True):
            assert isinstance(convolution, Convolution) and convolution.bias is not None
            # Past the batch's longest text only zeros are read, and those give the bias.
            computed = min(words, positions)
            zeros = computed + convolution.width - 1 - words
            start = convolution(nn.functional.pad(vectors, (0, 0, 0, zeros)))
            rest = convolution.bias.relu().to(start.dtype).expand(batch, positions - computed, -1)
            outputs.append(torch.cat([start, rest], 1))
        return outputs

    def to_onnx(self, inputs: GraphInputs) -> list[Value]:
        padded = inputs.words.op("Pad", [0, 0, 0, self.length])
        words = padded.op("Slice", [0], [self.length], [1])  # [batch, length]
        vectors = inputs.table.op("Gather", words).transpose(0, 2, 1)
        return [convolutions_to_onnx(vectors, layer) for layer in self]

    def first_convolution(self, vectors: Tensor) -> tuple[nn.Conv1d, Tensor]:
        first = self[0]
        assert isinstance(first, Convolution)
        return first, vectors


class StagedEncoder(Encoder):
    """Up to three stages: the branches, a strided convolution in each, and two after they join.

    It gives one [batch, positions, filters], or with `branch_capsules` one for each branch.
    """

    def __init__(self, features: int, config: Config) -> None:
        super().__init__()
        self.features = filters = config.width
        self.joins = not config.branch_capsules
        self.first = Branches(features, config)
        self.second = nn.ModuleList()
        self.positions = self.first.positions  # of each output, after the stages so far
        if config.depth >= 2:
            width = min(config.kernel_widths or ())
            self.second.extend(
                FixedLengthConvolution(filters, width, stride=_BRANCH_STRIDE) for _ in self.first
            )
            self.positions = [math.ceil(count / _BRANCH_STRIDE) for count in self.positions]
        if self.joins:
            self.positions = [sum(self.positions)]
        self.third = nn.ModuleList(_last_stage(config) for _ in self.positions)
        if config.depth >= 3:
            self.positions = [math.ceil(count / _JOINT_STRIDE) for count in self.positions]

    def forward(self, vectors: Tensor, mask: Tensor) -> list[Tensor]:
        with mixed_precision(vectors.device, enabled=self.training):
            return [stream.to(vectors.dtype) for stream in self._stages(vectors, mask)]

    def _stages(self, vectors: Tensor, mask: Tensor) -> list[Tensor]:
        streams = self.first(vectors, mask)
        if self.second:
            streams = [layer(stream) for layer, stream in zip(self.second, streams, strict=True)]
        if self.joins:
            streams = [torch.cat(streams, 1)]
        return [stage(stream) for stage, stream in zip(self.third, streams, strict=True)]

    def to_onnx(self, inputs: GraphInputs) -> list[Value]:
        streams = self.first.to_onnx(inputs)
        if self.second:
            streams = list(map(convolutions_to_onnx, streams, self.second))
        if self.joins:
            streams = [inputs.graph.op("Concat", *streams, axis=2)]
        return list(map(convolutions_to_onnx, streams, self.third))

    def first_convolution(self, vectors: Tensor) -> tuple[nn.Conv1d, Tensor]:
        return self.first.first_convolution(vectors)


def _last_stage(config: Config) -> nn.Sequential:
    dropout = PooledDropout(config.dropout)
    filters = config.width
    if config.depth < 3:
        return nn.Sequential(dropout)
    return nn.Sequential(
        FixedLengthConvolution(filters, _JOINT_WIDTH, stride=_JOINT_STRIDE),
        dropout,
        FixedLengthConvolution(filters, _JOINT_WIDTH),
    )


class SentenceCapsuleHead(LengthHead):
    """Every primary capsule, at every position, has its own matrix for each class."""

    needs_sample = True

    def __init__(self, encoder: StagedEncoder, labels: int, config: Config) -> None:
        super().__init__()
        self._layers = [
            PrimaryCapsules(
                config.width,
                capsules=config.primary_capsules,
                dimensions=config.primary_dimensions,
                width=config.primary_width,
                stride=_PRIMARY_STRIDE,
            )
            for _ in encoder.positions
        ]
        self.primary = nn.ModuleList(self._layers)
        places = sum(math.ceil(count / _PRIMARY_STRIDE) for count in encoder.positions)
        self._add_classes(places, labels, config)

    def scale_to(self, streams: list[Tensor]) -> None:
        """Scale the new primary capsules' weights to a sample of their inputs.

        Each Glorot layer shrinks the signal and the squash squares what is left, so without this
        the words are drowned by the biases, and training stays at chance for long or for good.
        """
        for layer, stream in zip(self._layers, streams, strict=True):
            spread = convolve(stream, layer.convolution, layer.padding).square().mean().sqrt()
            if spread > 0:
                layer.convolution.weight *= _PRIMARY_SPREAD / spread

    def capsules(self, streams: list[Tensor], mask: Tensor) -> Tensor:
        with mixed_precision(mask.device, enabled=self.training):
            parts = [layer(stream) for layer, stream in zip(self.primary, streams, strict=True)]
        return torch.cat(parts, 1).flatten(1, 2)

    def to_onnx(self, streams: list[Value], inputs: GraphInputs) -> Value:
        parts = map(primary_to_onnx, streams, self._layers)
        capsules = inputs.graph.op("Concat", *parts, axis=3)  # [batch, I, K, positions]
        return self._scores(capsules.transpose(3, 1, 2, 0))


class SoftmaxCapsuleHead(SentenceCapsuleHead):
    """The same capsules, whose scaled lengths are trained by cross-entropy."""

    uses_margin_loss = False


class LastStateEncoder(Encoder):
    """An LSTM's state after the text's last word, [batch, features]."""

    def __init__(self, features: int, config: Config) -> None:
        super().__init__()
        self.features = config.lstm_size
        self.lstm = nn.LSTM(features, self.features, batch_first=True)

    def forward(self, vectors: Tensor, mask: Tensor) -> Tensor:
        states: Tensor = self.lstm(vectors)[0]
        last_places = mask.sum(1) - 1
        return states.take_along_dim(last_places[:, None, None], 1)[:, 0]

    def to_onnx(self, inputs: GraphInputs) -> Value:
        next_is_word = inputs.mask.op("Pad", [0, -1, 0, 0, 1, 0])  # the mask, moved left by one
        is_last = inputs.mask - next_is_word
        return (lstm_states([self.lstm], inputs) * is_last).sum(1, keep=False)


class StateHead(Head):
    """Scores a text from its one vector."""

    def __init__(self, encoder: Encoder, labels: int, config: Config) -> None:
        super().__init__()
        self.dropout = PooledDropout(config.dropout)
        self.labels = labels
        self.output = nn.Linear(encoder.features, labels)

    def forward(self, state: EncoderOutput, mask: Tensor) -> Tensor:
        scores: Tensor = self.output(self.dropout(state))
        return scores

    def to_onnx(self, state: EncoderOutput, inputs: GraphInputs) -> Value:
        return linear(state, self.output)


class BranchPoolHead(StateHead):
    """Scores a text from the largest response of each branch's filters."""

    def forward(self, branches: list[Tensor], mask: Tensor) -> Tensor:
        return super().forward(torch.cat([branch.amax(1) for branch in branches], 1), mask)

    def to_onnx(self, branches: list[Value], inputs: GraphInputs) -> Value:
        pooled = [branch.op("ReduceMax", [2], keepdims=0) for branch in branches]
        return linear(inputs.graph.op("Concat", *pooled, axis=1), self.output)
