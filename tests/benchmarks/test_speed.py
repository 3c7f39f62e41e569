import numpy as np
import onnx
from onnx import helper, numpy_helper

from benchmarks.speed import floor
from benchmarks.speed.figures import Figure, Spread, table


def test_a_target_judges_the_ratio_of_medians():
    ours, peer = Spread.of([1, 600, 900]), Spread.of([200])
    record = Figure("Tagger", "tokens/s", ours, "peer", peer, at_least=5).record()
    assert "| 600 (1–900) |  | peer: 200 | 3 | ≥ 5 | no |" in table([record])


def test_without_a_peer_a_target_judges_our_own_value():
    assert Figure("Memory", "MB", Spread.of([499]), at_most=500).record()["met"]


def test_the_floor_counts_weights_and_not_activations(tmp_path):
    graph = helper.make_graph(
        [
            helper.make_node("Transpose", ["weight"], ["transposed"]),
            helper.make_node("MatMul", ["x", "transposed"], ["hidden"]),
            helper.make_node("Transpose", ["hidden"], ["columns"]),
            helper.make_node("MatMul", ["columns", "hidden"], ["y"]),
        ],
        "tiny",
        [helper.make_tensor_value_info("x", onnx.TensorProto.FLOAT, ["words", 4])],
        [helper.make_tensor_value_info("y", onnx.TensorProto.FLOAT, [3, 3])],
        [numpy_helper.from_array(np.ones((3, 4), np.float32), "weight")],
    )
    onnx.save(helper.make_model(graph), tmp_path / "graph.onnx")
    assert floor.flops_per_word(tmp_path) == 24
