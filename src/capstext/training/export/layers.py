"""ONNX forms of the layers that several networks use."""

from collections.abc import Sequence

import torch
from onnx import TensorProto
from torch import nn

from capstext.nn.functional import SQUASH_EPSILON
from capstext.training.export.graph import Value


def linear(values: Value, layer: nn.Linear) -> Value:
    return values @ layer.weight.T + layer.bias


def word_mask(words: Value) -> Value:
    """[batch, positions] word numbers -> [batch, positions, 1], 1 at words and 0 at padding."""
    return words.op("Sign").op("Cast", to=TensorProto.FLOAT).reshape(0, 0, 1)


def squashing(vectors: Value, axis: int) -> Value:
    """The factor by which the squash multiplies vectors that lie along `axis`."""
    squared = (vectors * vectors).sum(axis)
    return (squared + SQUASH_EPSILON).op("Sqrt") / (squared + 1.0)


def softmax_parts(logits: Value, axis: int) -> tuple[Value, Value]:
    """Numerators and denominator; the Softmax operator would transpose to reach this axis."""
    unscaled = (logits - logits.op("ReduceMax", [axis])).op("Exp")
    return unscaled, unscaled.sum(axis)


def lstm_states(directions: Sequence[nn.LSTM], vectors: Value, keep: Value) -> Value:
    """[batch, positions, states], of a rightward LSTM and perhaps a leftward one."""

    def stacked(name: str) -> torch.Tensor:
        # torch orders the gates input, forget, cell, output; ONNX input, output, forget, cell.
        both = torch.stack([getattr(lstm, name) for lstm in directions])
        return torch.unflatten(both, 1, (4, -1))[:, [0, 3, 1, 2]].flatten(1, 2)

    size = directions[0].hidden_size
    states = vectors.transpose(1, 0, 2).op(
        "LSTM",
        stacked("weight_ih_l0"),
        stacked("weight_hh_l0"),
        torch.cat([stacked("bias_ih_l0"), stacked("bias_hh_l0")], 1),
        keep.sum(1).reshape(-1).op("Cast", to=TensorProto.INT32),
        direction="bidirectional" if len(directions) == 2 else "forward",
        hidden_size=size,
    )  # [positions, directions, batch, size]
    return states.transpose(2, 0, 1, 3).reshape(0, 0, len(directions) * size)
