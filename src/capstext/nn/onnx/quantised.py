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
        rotation = _rotation(weight.shape[1])
        weight = (weight.reshape(-1, len(rotation)) @ rotation).reshape(weight.shape)
        scales = np.abs(weight).max(1).clip(1e-12) / _LARGEST_WEIGHT
        weight_steps = np.rint(weight / scales[:, None]).astype(np.int8)
        stored = graph.stored(name, weight_steps.T.copy())
        sums = self.steps.op("MatMulInteger", stored, graph.constant(np.array(_ZERO, np.uint8)))
        products: Value = sums.op("Cast", to=TensorProto.FLOAT) * scales * self.scales
        return products
