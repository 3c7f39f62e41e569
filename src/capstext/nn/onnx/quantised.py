"""Matrix products in int8, whose result for a row depends on that row alone."""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray
from onnx import TensorProto
from scipy.linalg import hadamard

from capstext.nn.onnx.graph import Value

# Processors without VNNI add two products in 16 bits, which larger weights would overflow.
_LARGEST_WEIGHT = 63
_LARGEST_INPUT = 127
_ZERO = 128  # the unsigned byte that stands for 0
_MIXED_FEATURES = 32
_OUTPUTS_AT_ONCE = 64  # whose weights stay in the cache while they are rounded


def _rotation(width: int) -> NDArray[np.float32]:
    """Return a matrix that mixes neighbouring features, and is its own inverse.

    A transformer has a few huge features, beside which the rest would round to nothing.
    """
    size = math.gcd(width, _MIXED_FEATURES)
    return np.asarray(hadamard(size) / math.sqrt(size), np.float32)


@dataclass(frozen=True)
class Quantised:
    """Rows as bytes, each with its own scale. A scale for the batch would tie texts together."""

    steps: Value  # [..., width], uint8
    scales: Value  # [..., 1]

    @classmethod
    def of(cls, rows: Value, width: int) -> Self:
        rotation = _rotation(width)
        rows = (rows.reshape(-1, len(rotation)) @ rotation).op("Reshape", rows.op("Shape"))
        largest = rows.op("ReduceMax", [-1]).op("Max", rows.op("ReduceMin", [-1]).op("Neg"), 1e-12)
        scales = largest / float(_LARGEST_INPUT)
        zero = rows.graph.constant(np.array(_ZERO, np.uint8))
        return cls((rows * scales.op("Reciprocal")).op("QuantizeLinear", 1.0, zero), scales)

    def times(self, name: str, weight: NDArray[np.float32]) -> Value:
        """Multiply by a matrix, [outputs, width], which is saved under this name."""
        graph = self.steps.graph
        weight_steps, scales = _in_steps(weight)
        stored = graph.stored(name, weight_steps)
        sums = self.steps.op("MatMulInteger", stored, graph.constant(np.array(_ZERO, np.uint8)))
        products: Value = sums.op("Cast", to=TensorProto.FLOAT) * scales * self.scales
        return products


def _in_steps(weight: NDArray[np.float32]) -> tuple[NDArray[np.int8], NDArray[np.float32]]:
    """Mix and round a matrix, [outputs, width]. Return it as [width, outputs], and its scales."""
    rotation = _rotation(weight.shape[1])
    steps = np.empty(weight.T.shape, np.int8)
    scales = np.empty(len(weight), np.float32)
    for first in range(0, len(weight), _OUTPUTS_AT_ONCE):
        block = slice(first, first + _OUTPUTS_AT_ONCE)
        mixed = (weight[block].reshape(-1, len(rotation)) @ rotation).reshape(-1, len(steps))
        scales[block] = np.abs(mixed).max(1).clip(1e-12) / _LARGEST_WEIGHT
        mixed /= scales[block, None]
        steps[:, block] = np.rint(mixed, out=mixed).astype(np.int8).T
    return steps, scales
