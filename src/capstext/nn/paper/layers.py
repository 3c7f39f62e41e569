"""Layers that the two papers' networks share.

In ONNX their values are [batch, channels, positions], as its Conv wants.
"""

import torch
from torch import Tensor, nn

from capstext.config import Config
from capstext.nn.capsules import ClassCapsules, PrimaryCapsules
from capstext.nn.convolution import convolve
from capstext.nn.embedders import WordInputs
from capstext.nn.onnx.graph import Graph, Value
from capstext.nn.onnx.layers import conv1d, squashing
from capstext.nn.onnx.routing import route_pairs
from capstext.nn.parts import EncoderOutput, Head, RoutingInputs

# Pretrained tables are standardised. This gives them about the spread of word2vec's and GloVe's.
VECTOR_SCALE = 0.25
# A score is a capsule's length, from 0 to 1, times this, so that its softmax is roughly calibrated.
LENGTH_SCALE = 8.0
_LEARNED_DIMENSIONS = 300


class WordTable(nn.Module):
    """A vector per word: pretrained, learned, or pretrained with a learned change added.

    Learning only the change leaves a word that training never saw at its pretrained vector.
    """

    def __init__(self, pretrained_dimensions: int, learned_rows: int, config: Config) -> None:
        super().__init__()
        self.is_pretrained = pretrained_dimensions > 0
        self.features = pretrained_dimensions or _LEARNED_DIMENSIONS
        self.form_table: nn.Parameter | None = None  # row 0 is for unknown words
        if learned_rows:
            table = torch.zeros(learned_rows, self.features)
            if not self.is_pretrained:
                table.uniform_(-0.05, 0.05)
            self.form_table = nn.Parameter(table)

    def forward(self, inputs: WordInputs) -> Tensor:
        """Return one vector per position, [batch, positions, features], zero at padding."""
        parts = [] if inputs.pretrained is None else [VECTOR_SCALE * inputs.pretrained]
        if self.form_table is not None and inputs.forms is not None:
            # Beside pretrained vectors, the unknown word's row stays zero.
            frozen_row = 0 if self.is_pretrained else None
            learned = nn.functional.embedding(inputs.forms, self.form_table, padding_idx=frozen_row)
            parts.append(learned * inputs.mask[..., None])
        return sum(parts[1:], parts[0])

    def to_onnx(self, graph: Graph) -> Value:
        """Embed each word's `pretrained` vector and learned `form` row, as [words, features]."""
        parts = []
        if self.is_pretrained:
            parts.append(graph.input("pretrained", ["words", self.features]) * VECTOR_SCALE)
        if self.form_table is not None:
            parts.append(graph.input("form", ["words", self.features]))
        return sum(parts[1:], parts[0])


class Convolution(nn.Conv1d):
    """An unpadded convolution and its ReLU.

    It takes [batch, positions, features] to [batch, outputs, filters].
    """

    def __init__(self, features: int, filters: int, width: int, *, stride: int = 1) -> None:
        super().__init__(features, filters, width, stride)
        self.width = width
        self.ends = 0, 0

    def forward(self, values: Tensor) -> Tensor:
        return convolve(values, self, self.ends).relu()


class FixedLengthConvolution(Convolution):
    """One with ceil(positions / stride) outputs, for inputs that always have the same length.

    With so few shapes torch's own convolution is the quicker, if the channels come last.
    """

    def __init__(self, filters: int, width: int, *, stride: int = 1) -> None:
        super().__init__(filters, filters, width, stride=stride)
        self.ends = (width - 1) // 2, width // 2

    def forward(self, values: Tensor) -> Tensor:
        padded = nn.functional.pad(values, (0, 0, *self.ends))
        rows = padded.transpose(1, 2)[:, :, None]  # [batch, features, 1, positions]
        outputs = nn.functional.conv2d(rows, self.weight[:, :, None], self.bias, (1, *self.stride))
        return outputs[:, :, 0].transpose(1, 2).relu()


def convolutions_to_onnx(values: Value, layers: nn.Module) -> Value:
    """Apply in turn every `Convolution` within `layers`."""
    for layer in layers.modules():
        if isinstance(layer, Convolution):
            values = conv1d(values, layer, layer.ends).op("Relu")
    return values


def primary_to_onnx(values: Value, layer: PrimaryCapsules) -> Value:
    """Return squashed capsules, [batch, capsules, dimensions, positions]."""
    raw = conv1d(values, layer.convolution, layer.padding)
    raw = raw.reshape(0, layer.capsules, layer.dimensions, -1)
    return raw * squashing(raw, axis=2)


class LengthHead(Head):
    """Routes with a matrix for each pair of capsule and class, and scores a class by its length."""

    even_score = LENGTH_SCALE / 2
    uses_margin_loss = True

    def _add_classes(self, positions: int, labels: int, config: Config) -> None:
        self.labels = labels
        self.classes = ClassCapsules(
            positions * config.primary_capsules,
            config.primary_dimensions,
            labels,
            dimensions=config.class_dimensions,
            iterations=config.routing_iterations,
            weight_std=config.routing_deviation,
        )

    def capsules(self, states: EncoderOutput, mask: Tensor) -> Tensor:
        """Return the primary capsules, [texts or words, capsules, dimensions]."""
        raise NotImplementedError

    def routing_inputs(self, states: EncoderOutput, mask: Tensor) -> RoutingInputs:
        return RoutingInputs(self.classes, self.capsules(states, mask), activation=None)

    def forward(self, states: EncoderOutput, mask: Tensor) -> Tensor:
        classes = self.classes(self.capsules(states, mask))
        scores: Tensor = LENGTH_SCALE * torch.linalg.vector_norm(classes, dim=-1)
        return scores

    def _scores(self, capsules: Value) -> Value:
        """Route [positions, capsules, dimensions, rows...] and return scores, [rows, labels]."""
        totals = route_pairs(self.classes, capsules)
        squared = (totals * totals).sum(1, keep=False)
        lengths = squared / (squared + 1.0)  # after the squash
        return (lengths * LENGTH_SCALE).transpose(1, 0)


def initialise_glorot(network: nn.Module) -> None:
    """Draw Glorot uniform weights and zero the biases, except in word tables and routing."""
    for layer in network.modules():
        if isinstance(layer, nn.Conv1d | nn.Linear | nn.LSTM):
            for parameter in layer.parameters():
                if parameter.dim() > 1:
                    nn.init.xavier_uniform_(parameter)
                else:
                    nn.init.zeros_(parameter)
