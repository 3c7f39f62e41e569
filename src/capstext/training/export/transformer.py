"""A transformer's graph. Any architecture may be named, so this one is traced."""

import logging
import warnings

import torch
from onnx import TensorProto

from capstext.nn.transformer import Transformer
from capstext.training.export.graph import OPSET


def transformer_graph(reader: Transformer, dimensions: int, longest: int) -> bytes:
    """`vectors` and `mask` -> states. It names its weights, which the model holds only once."""
    example = torch.zeros(2, 5, dimensions), torch.tensor([[1] * 5, [1, 1, 1, 0, 0]])
    axes = {0: torch.export.Dim("windows"), 1: torch.export.Dim("length", max=longest)}
    exporter_log = logging.getLogger("torch.onnx")
    level = exporter_log.level
    exporter_log.setLevel(logging.ERROR)
    try:
        with warnings.catch_warnings(action="ignore"):
            # Optimising would fold the weights into new constants. ONNX Runtime does so at load.
            program = torch.onnx.export(
                reader,
                example,
                dynamic_shapes=(axes, axes),
                opset_version=OPSET,
                optimize=False,
                verbose=False,
            )
    finally:
        exporter_log.setLevel(level)
    assert program
    model, weights = program.model_proto, reader.state_dict()
    for tensor in model.graph.initializer:
        if tensor.name in weights:
            tensor.ClearField("raw_data")
            tensor.data_location = TensorProto.EXTERNAL
            tensor.external_data.add(key="location", value="weights.safetensors")
    # The exporter's notes hold stack traces, and so local paths.
    graph = model.graph
    for part in graph, *graph.node, *graph.input, *graph.output, *graph.value_info:
        part.ClearField("metadata_props")
    return bytes(model.SerializeToString())
