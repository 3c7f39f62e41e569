"""The arithmetic floor: a network's operations, at this machine's rate for matrix products.

It counts one position per word, and leaves out look-ups, activations and padding. The rate is
float32's, which a graph in int8 can exceed.
"""

import math
from pathlib import Path

import numpy as np
import onnx
from onnx import helper, numpy_helper

from benchmarks.peers.int8_encoder import one_thread_session
from benchmarks.speed.figures import seconds

_GEMM_SIZE = 512
_GEMM_REPEATS = 20
# Which inputs of each operator are the factors. The weights may be either of them.
_FACTORS = {
    **dict.fromkeys(("Conv", "ConvInteger", "Gemm", "MatMul", "MatMulInteger"), (0, 1)),
    **dict.fromkeys(("QLinearConv", "QLinearMatMul"), (0, 3)),
}


def gemm_flops_per_second() -> float:
    """The best rate of a float32 product with constant weights, on one thread of ONNX Runtime."""
    square = np.random.default_rng(0).random((_GEMM_SIZE, _GEMM_SIZE), dtype=np.float32)
    graph = helper.make_graph(
        [helper.make_node("MatMul", ["x", "weight"], ["y"])],
        "gemm",
        [helper.make_tensor_value_info("x", onnx.TensorProto.FLOAT, square.shape)],
        [helper.make_tensor_value_info("y", onnx.TensorProto.FLOAT, square.shape)],
        [numpy_helper.from_array(square, "weight")],
    )
    model = helper.make_model_gen_version(graph, opset_imports=[helper.make_opsetid("", 17)])
    session = one_thread_session(model.SerializeToString())
    best = min(seconds(lambda: session.run(None, {"x": square})) for _ in range(_GEMM_REPEATS))
    return 2 * _GEMM_SIZE**3 / best


def flops_per_word(model_folder: Path) -> int:
    """A multiplication and an addition for each weight of the graph's products and convolutions."""
    model = onnx.load(model_folder / "graph.onnx", load_external_data=False)
    graph = onnx.shape_inference.infer_shapes(model).graph
    # A tensor whose shape depends on the text has a dimension of 0 here, and so counts nothing.
    sizes = {
        value.name: math.prod(dim.dim_value for dim in value.type.tensor_type.shape.dim)
        for value in (*graph.input, *graph.value_info)
        if value.type.tensor_type.shape.dim
    }
    sizes |= {tensor.name: math.prod(tensor.dims) for tensor in graph.initializer}
    factors = (node.input[at] for node in graph.node for at in _FACTORS.get(node.op_type, ()))
    return 2 * sum(sizes.get(name, 0) for name in factors)
