"""ONNX forms of the layers that several networks use."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np
import torch
from onnx import TensorProto
from torch import nn

from capstext.nn.functional import SQUASH_EPSILON
from capstext.nn.onnx.graph import Graph, Value


class GraphInputs:
    """A new graph's inputs: the word `table`, and each position's word in it, 0 for padding."""

    def __init__(self, width: int) -> None:
        self.graph = Graph()
        self.table = self.graph.input("table", ["rows", width])
        self.words = self.graph.input("words", ["batch", "positions"], TensorProto.INT64)

    @cached_property
    def vectors(self) -> Value:
        """Return the embeddings, [batch, positions, width], if the table has one row per word."""
        return self.table.op("Gather", self.words)

    @cached_property
    def mask(self) -> Value:
        """Return 1 at words and 0 at padding, [batch, positions, 1]."""
        return self.words.op("Sign").op("Cast", to=TensorProto.FLOAT).reshape(0, 0, 1)

    @property
    def penalty(self) -> Value:
        """Return 0 at words, and at padding a number far below any score, [batch, positions, 1]."""
        return (self.mask - 1.0) * 1e30


def linear(values: Value, layer: nn.Linear) -> Value:
    return values @ layer.weight.T + layer.bias


def layer_norm(values: Value, width: int) -> Value:
    return values.op("LayerNormalization", np.ones(width), epsilon=1e-5)


def conv1d(values: Value, layer: nn.Conv1d, ends: tuple[int, int]) -> Value:
    """Convolve [batch, channels, positions], after padding the ends with zeros."""
    return values.op("Conv", layer.weight, layer.bias, strides=layer.stride, pads=ends)


def window_indices(shape: Value, offsets: Sequence[int]) -> Value:
    """Return each position plus each offset, [positions, offsets], for [batch, positions, ...]."""
    positions = shape.graph.op("Range", 0, shape.op("Gather", 1), 1)
    return positions.reshape(-1, 1) + list(offsets)


def squashing(vectors: Value, axis: int) -> Value:
    """Return the factor by which the squash multiplies vectors that lie along `axis`."""
    squared = (vectors * vectors).sum(axis)
    return (squared + SQUASH_EPSILON).op("Sqrt") / (squared + 1.0)


def softmax_parts(logits: Value, axis: int) -> tuple[Value, Value]:
    """Return numerators and denominator; the Softmax operator would transpose to this axis."""
    powers = (logits - logits.op("ReduceMax", [axis])).op("Exp")
    return powers, powers.sum(axis)


def lstm_states(directions: Sequence[nn.LSTM], inputs: GraphInputs) -> Value:
    """Run a rightward LSTM and perhaps a leftward one, giving [batch, positions, states]."""
    vectors = inputs.vectors.transpose(1, 0, 2)
    lengths = inputs.mask.sum(1).reshape(-1).op("Cast", to=TensorProto.INT32)
    states = lstm(directions, vectors, lengths).transpose(2, 0, 1, 3)
    return states.reshape(0, 0, len(directions) * directions[0].hidden_size)


def lstm(directions: Sequence[nn.LSTM], vectors: Value, lengths: Value) -> Value:
    """Take [positions, batch, width] to [positions, directions, batch, size]."""

    def stacked(name: str) -> torch.Tensor:
        # torch orders the gates input, forget, cell, output; ONNX input, output, forget, cell.
        parameters = torch.stack([getattr(each, name) for each in directions])
        by_gate = torch.unflatten(parameters, 1, (4, -1))  # [directions, gates, size, ...]
        return by_gate[:, [0, 3, 1, 2]].flatten(1, 2)

    return vectors.op(
        "LSTM",
        stacked("weight_ih_l0"),
        stacked("weight_hh_l0"),
        torch.cat([stacked("bias_ih_l0"), stacked("bias_hh_l0")], 1),
        lengths,
        direction="bidirectional" if len(directions) == 2 else "forward",
        hidden_size=directions[0].hidden_size,
    )
