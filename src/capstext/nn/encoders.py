"""Convolutions and an LSTM, which give each position its context."""

import torch
from torch import Tensor, nn

from capstext.config import Config
from capstext.nn.convolution import convolve
from capstext.nn.dropout import PooledDropout
from capstext.nn.onnx.graph import Value
from capstext.nn.onnx.layers import GraphInputs, layer_norm, lstm_states, window_indices
from capstext.nn.parts import Encoder


class ConvolutionEncoder(Encoder):
    """Residual convolutions of width 3, each after a layer norm."""

    def __init__(self, features: int, config: Config) -> None:
        super().__init__()
        self.features, self.reach = features, sum(config.dilations)
        self.dropout = PooledDropout(config.dropout)
        self._layers = [nn.Conv1d(features, features, 3, dilation=d) for d in config.dilations]
        self.convolutions = nn.ModuleList(self._layers)

    def forward(self, vectors: Tensor, mask: Tensor) -> Tensor:
        keep = mask[..., None].to(vectors.dtype)
        for convolution in self._layers:
            normed = nn.functional.layer_norm(vectors, vectors.shape[-1:]) * keep
            (reach,) = convolution.dilation
            vectors = vectors + self.dropout(convolve(normed, convolution, (reach, reach)).relu())
        return vectors

    def first_convolution(self, vectors: Tensor) -> tuple[nn.Conv1d, Tensor] | None:
        normed = nn.functional.layer_norm(vectors, vectors.shape[-1:])
        return (self._layers[0], normed) if self._layers else None

    def word_rows(self, vectors: Value) -> Value:
        """Fold in the first convolution, which is linear in each of its three inputs.

        A word gets three more rows: what it adds as left input, centre and right input.
        """
        for first in self._layers[:1]:
            taps = layer_norm(vectors, self.features) @ first.weight.permute(1, 2, 0).flatten(1)
            assert first.bias is not None
            bias = nn.functional.pad(first.bias, (self.features, self.features))
            vectors = vectors.op("Concat", taps + bias, axis=1)
        return vectors

    def to_onnx(self, inputs: GraphInputs) -> Value:
        if not self._layers:
            return inputs.vectors
        encoded = _folded_convolution(self._layers[0].dilation[0], inputs)
        for convolution in self._layers[1:]:
            encoded += _convolution(convolution, layer_norm(encoded, self.features) * inputs.mask)
        return encoded


def _folded_convolution(step: int, inputs: GraphInputs) -> Value:
    """Return the embedding plus the first convolution, by adding up rows of the word table."""
    table, firsts = inputs.table, inputs.words * 4
    before = firsts.op("Pad", [0, step, 0, 0]).op("Slice", [0], [-step], [1])
    after = firsts.op("Pad", [0, 0, 0, step]).op("Slice", [step], [2**62], [1])
    left, centre, right = (
        table.op("Gather", rows + offset) for offset, rows in enumerate((before, firsts, after), 1)
    )
    return (left + centre + right).op("Relu") + table.op("Gather", firsts)


def _convolution(convolution: nn.Conv1d, normed: Value) -> Value:
    """Convolve by one matrix product, of each position's three inputs side by side, and ReLU."""
    step, width, shape = convolution.dilation[0], convolution.in_channels, normed.op("Shape")
    indices = window_indices(shape, [0, step, 2 * step])
    windows = normed.op("Pad", [0, step, 0, 0, step, 0]).op("Gather", indices, axis=1)
    weight = convolution.weight.permute(2, 1, 0).flatten(0, 1)  # [3 * width, width]
    flat = windows.reshape(-1, 3 * width).op("Gemm", weight, convolution.bias)
    return flat.op("Relu").op("Reshape", shape)


class LstmEncoder(Encoder):
    """One LSTM in each direction."""

    def __init__(self, features: int, config: Config) -> None:
        super().__init__()
        self.features = 2 * config.lstm_size
        self.dropout = PooledDropout(config.dropout)
        self.rightward = nn.LSTM(features, config.lstm_size, batch_first=True)
        self.leftward = nn.LSTM(features, config.lstm_size, batch_first=True)

    def forward(self, vectors: Tensor, mask: Tensor) -> Tensor:
        # Reversing each text within its own length keeps padding last, and is faster than packing.
        positions = torch.arange(mask.shape[1], device=mask.device)
        mirror = ((mask.sum(1, keepdim=True) - 1 - positions) % mask.shape[1])[..., None]
        leftward = self.leftward(vectors.take_along_dim(mirror, 1))[0].take_along_dim(mirror, 1)
        states: Tensor = self.dropout(torch.cat([self.rightward(vectors)[0], leftward], -1))
        return states

    def to_onnx(self, inputs: GraphInputs) -> Value:
        return lstm_states([self.rightward, self.leftward], inputs)
