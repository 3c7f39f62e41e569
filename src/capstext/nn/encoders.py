"""Convolutions and an LSTM, which give each position its context."""

import torch
from torch import Tensor, nn

from capstext.config import Config
from capstext.nn import native_layers
from capstext.nn.convolution import convolve
from capstext.nn.dropout import PooledDropout
from capstext.nn.onnx.graph import Value
from capstext.nn.onnx.layers import GraphInputs, layer_norm, lstm_states, window_indices
from capstext.nn.parts import Encoder

_ROWS_PER_WORD = 4  # in the word table: see `ConvolutionEncoder.word_rows`
_TO_THE_END = 2**62  # as the end of an ONNX slice


class ConvolutionEncoder(Encoder):
    """Residual convolutions of width 3, each after a layer norm."""

    def __init__(self, features: int, config: Config) -> None:
        super().__init__()
        self.features = features
        self.reach = sum(config.dilations)
        self.dropout = PooledDropout(config.dropout)
        self._layers = [
            nn.Conv1d(features, features, 3, dilation=dilation) for dilation in config.dilations
        ]
        self.convolutions = nn.ModuleList(self._layers)

    def forward(self, vectors: Tensor, mask: Tensor) -> Tensor:
        if all(native_layers.can_run(vectors, layer) for layer in self._layers):
            sizes = mask.sum(1)
            for layer in self._layers:
                dropout = self.dropout.mask(vectors.shape)
                vectors = native_layers.residual_convolution(vectors, sizes, layer, dropout)
            return vectors
        keep = mask[..., None].to(vectors.dtype)  # [batch, positions, 1]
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
        if not self._layers:
            return vectors
        first = self._layers[0]
        assert first.bias is not None
        weight = first.weight.permute(1, 2, 0).flatten(1)  # [width, 3 * width]
        taps = layer_norm(vectors, self.features) @ weight
        centre_bias = nn.functional.pad(first.bias, (self.features, self.features))
        return vectors.op("Concat", taps + centre_bias, axis=1)

    def to_onnx(self, inputs: GraphInputs) -> Value:
        if not self._layers:
            return inputs.vectors
        states = _folded_convolution(self._layers[0].dilation[0], inputs)
        for convolution in self._layers[1:]:
            states += _convolution(convolution, layer_norm(states, self.features) * inputs.mask)
        return states


def _folded_convolution(step: int, inputs: GraphInputs) -> Value:
    """Return the embedding plus the first convolution, by adding up rows of the word table."""
    table = inputs.table
    # Each is [batch, positions]: the first row of a position's word, or of its neighbour.
    firsts = inputs.words * _ROWS_PER_WORD
    before = firsts.op("Pad", [0, step, 0, 0]).op("Slice", [0], [-step], [1])
    after = firsts.op("Pad", [0, 0, 0, step]).op("Slice", [step], [_TO_THE_END], [1])
    left = table.op("Gather", before + 1)
    centre = table.op("Gather", firsts + 2)
    right = table.op("Gather", after + 3)
    return (left + centre + right).op("Relu") + table.op("Gather", firsts)


def _convolution(convolution: nn.Conv1d, normed: Value) -> Value:
    """Convolve by one matrix product, of each position's three inputs side by side, and ReLU."""
    (step,) = convolution.dilation
    width = convolution.in_channels
    shape = normed.op("Shape")  # [batch, positions, width]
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
        lengths = mask.sum(1, keepdim=True)
        mirror = ((lengths - 1 - positions) % mask.shape[1])[..., None]  # [batch, positions, 1]
        mirrored, _ = self.leftward(vectors.take_along_dim(mirror, 1))
        leftward = mirrored.take_along_dim(mirror, 1)
        rightward, _ = self.rightward(vectors)
        states: Tensor = self.dropout(torch.cat([rightward, leftward], -1))
        return states

    def to_onnx(self, inputs: GraphInputs) -> Value:
        return lstm_states([self.rightward, self.leftward], inputs)
