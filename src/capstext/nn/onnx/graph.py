"""A small builder, so that graphs read like array code.

The graphs are written out rather than traced: that takes milliseconds, and lets them use layouts
that suit ONNX Runtime. Tests hold each one to its torch module.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np
import onnx
import torch
from numpy.typing import NDArray
from onnx import NodeProto, TensorProto, ValueInfoProto, compose, helper, numpy_helper

from capstext.scoring.sessions import HALF_SUFFIX

OPSET = 18
_IR_VERSION = 9

Shape = list[int | str]  # a name stands for a size that varies
# Whatever is not a value becomes a constant, of float32 or int64.
Operand: TypeAlias = "Value | torch.Tensor | NDArray[np.generic] | float | Sequence[float]"
Attribute = float | str | Sequence[int]


@dataclass(frozen=True)
class Value:
    """A tensor in a graph. Each operation on it adds a node."""

    graph: "Graph"
    name: str

    def op(self, kind: str, *others: "Operand | None", **attributes: Attribute) -> "Value":
        """Apply the ONNX operator of this name, with this value as its first input."""
        return self.graph.op(kind, self, *others, **attributes)

    def __add__(self, other: Operand) -> "Value":
        return self.op("Add", other)

    def __sub__(self, other: Operand) -> "Value":
        return self.op("Sub", other)

    def __mul__(self, other: Operand) -> "Value":
        return self.op("Mul", other)

    def __truediv__(self, other: Operand) -> "Value":
        return self.op("Div", other)

    def __matmul__(self, other: Operand) -> "Value":
        return self.op("MatMul", other)

    def reshape(self, *shape: int) -> "Value":
        """Reshape the value. A 0 keeps that axis's size."""
        return self.op("Reshape", list(shape))

    def transpose(self, *order: int) -> "Value":
        return self.op("Transpose", perm=order)

    def sum(self, axis: int, *, keep: bool = True) -> "Value":
        return self.op("ReduceSum", [axis], keepdims=int(keep))


class Graph:
    def __init__(self) -> None:
        self._nodes: list[NodeProto] = []
        self._inputs: list[ValueInfoProto] = []
        self._constants: list[TensorProto] = []
        self.weights: dict[str, NDArray[np.generic]] = {}  # those that it names but does not hold

    def input(self, name: str, shape: Shape, kind: int = TensorProto.FLOAT) -> Value:
        self._inputs.append(helper.make_tensor_value_info(name, kind, shape))
        return Value(self, name)

    def op(self, kind: str, *inputs: "Operand | None", **attributes: Attribute) -> Value:
        """Add a node with the ONNX operator of this name. None skips an optional input."""
        names = ["" if item is None else self._value(item).name for item in inputs]
        output = f"{kind}_{len(self._nodes)}"
        node = helper.make_node(kind, names, [output])
        node.attribute.extend(helper.make_attribute(*each) for each in sorted(attributes.items()))
        self._nodes.append(node)
        return Value(self, output)

    def constant(self, array: NDArray[np.generic]) -> Value:
        """Add a constant of the array's own type."""
        name = f"constant_{len(self._constants)}"
        self._constants.append(numpy_helper.from_array(array, name))
        return Value(self, name)

    def weight(self, name: str, array: NDArray[np.generic]) -> Value:
        """Name a large constant that is saved beside the graph, in half precision."""
        half = torch.from_numpy(array).half().contiguous().numpy()  # NumPy is ten times slower
        return self.stored(name + HALF_SUFFIX, half).op("Cast", to=TensorProto.FLOAT)

    def stored(self, name: str, array: NDArray[np.generic]) -> Value:
        """Name a large constant that is saved beside the graph, in its own type."""
        self.weights[name] = array
        kind = helper.np_dtype_to_tensor_dtype(array.dtype)
        tensor = TensorProto(name=name, dims=array.shape, data_type=kind)
        tensor.data_location = TensorProto.EXTERNAL
        tensor.external_data.add(key="location", value="weights.safetensors")
        self._constants.append(tensor)
        return Value(self, name)

    def include(self, other: bytes, inputs: Mapping[str, Value]) -> list[Value]:
        """Add another graph and return its outputs. `inputs` may also replace constants."""
        prefix = f"part_{len(self._nodes)}/"
        graph = compose.add_prefix_graph(onnx.load_from_string(other).graph, prefix, inplace=True)
        given = {prefix + name: value for name, value in inputs.items()}
        self._constants += (each for each in graph.initializer if each.name not in given)
        for name, value in given.items():
            self._nodes.append(helper.make_node("Identity", [value.name], [name]))
        self._nodes += graph.node
        return [Value(self, output.name) for output in graph.output]

    def finish(self, **outputs: tuple[Value, Shape]) -> bytes:
        """Name the outputs, and return the serialised model."""
        described = []
        for name, (value, shape) in outputs.items():
            self._nodes.append(helper.make_node("Identity", [value.name], [name]))
            described.append(helper.make_tensor_value_info(name, TensorProto.FLOAT, shape))
        graph = helper.make_graph(self._nodes, "capstext", self._inputs, described, self._constants)
        opsets = [helper.make_opsetid("", OPSET)]
        model = helper.make_model(
            graph, opset_imports=opsets, ir_version=_IR_VERSION, producer_name="capstext"
        )
        return bytes(model.SerializeToString())

    def _value(self, item: Operand) -> Value:
        if isinstance(item, Value):
            return item
        array = np.asarray(item.detach() if isinstance(item, torch.Tensor) else item)
        return self.constant(array.astype(np.float32 if array.dtype.kind == "f" else np.int64))
