"""The two graphs of a network: one run once per distinct word, and one run per batch."""

import numpy as np
import torch
from onnx import TensorProto
from torch import nn

from capstext.nn import heads
from capstext.nn.encoders import ConvolutionEncoder, LstmEncoder
from capstext.nn.networks import Network
from capstext.training.export.capsules import text_capsule_scores, word_capsule_scores
from capstext.training.export.graph import Graph, Shape, Value

# Added to a padded position's score, this outweighs any real one.
_FAR_BELOW = -1e30


def word_graph(network: Network, width: int) -> bytes:
    """A word's `pretrained` vector and summed `spelling` rows -> its row of the word table."""
    graph, embedder, parts = Graph(), network.embedder, []
    if embedder.projection is not None:
        vectors = graph.input("pretrained", ["words", embedder.projection.in_features])
        parts.append(_linear(vectors, embedder.projection))
    if embedder.spelling_table is not None:
        parts.append(_layer_norm(graph.input("spelling", ["words", width]), width))
    return graph.finish(sum(parts[1:], parts[0]), "table", ["words", width])


def batch_graph(network: Network, width: int, labels: int) -> bytes:
    """The word `table` and each position's row in it, 0 for padding -> `scores`."""
    graph = Graph()
    table = graph.input("table", ["words", width])
    rows = graph.input("rows", ["batch", "positions"], TensorProto.INT32)
    keep = rows.op("Sign").op("Cast", to=TensorProto.FLOAT).reshape(0, 0, 1)
    vectors = table.op("Gather", rows)  # [batch, positions, width]
    if isinstance(network.encoder, ConvolutionEncoder):
        encoded = _convolutions(network.encoder, vectors, keep)
    else:
        encoded = _lstm(network.encoder, vectors, keep)

    head = network.head
    shape: Shape = ["batch", labels]
    if isinstance(head, heads.TextCapsuleHead):
        scores = text_capsule_scores(head, encoded, _penalty(keep))
    elif isinstance(head, heads.MaxPoolHead):
        scores = _linear((encoded + _penalty(keep)).op("ReduceMax", [1], keepdims=0), head)
    else:
        words = encoded.reshape(-1, network.encoder.features)
        scores = (
            _linear(words, head)
            if isinstance(head, nn.Linear)
            else word_capsule_scores(head, words)
        )
        shape = ["batch * positions", labels]
    return graph.finish(scores, "scores", shape)


def _penalty(keep: Value) -> Value:
    return (keep - 1.0) * -_FAR_BELOW


def _linear(values: Value, layer: nn.Linear) -> Value:
    return values @ layer.weight.T + layer.bias


def _layer_norm(values: Value, width: int) -> Value:
    return values.op("LayerNormalization", np.ones(width), epsilon=1e-5)


def _convolutions(encoder: ConvolutionEncoder, vectors: Value, keep: Value) -> Value:
    """Each is one matrix product, of every position's three inputs side by side."""
    graph, width = vectors.graph, encoder.features
    length = vectors.op("Shape").op("Gather", 1)
    positions = graph.op("Range", 0, length, 1).reshape(-1, 1)
    for convolution in encoder.convolutions:
        assert isinstance(convolution, nn.Conv2d)
        step = convolution.dilation[0]
        normed = (_layer_norm(vectors, width) * keep).op("Pad", [0, step, 0, 0, step, 0])
        windows = normed.op("Gather", positions + np.array([0, step, 2 * step]), axis=1)
        weight = convolution.weight[..., 0].permute(2, 1, 0).flatten(0, 1)  # [3 * width, width]
        vectors += (windows.reshape(0, 0, 3 * width) @ weight + convolution.bias).op("Relu")
    return vectors


def _lstm(encoder: LstmEncoder, vectors: Value, keep: Value) -> Value:
    def stacked(name: str) -> torch.Tensor:
        # torch orders the gates input, forget, cell, output; ONNX input, output, forget, cell.
        both = torch.stack([getattr(lstm, name) for lstm in (encoder.rightward, encoder.leftward)])
        return torch.unflatten(both, 1, (4, -1))[:, [0, 3, 1, 2]].flatten(1, 2)

    states = vectors.transpose(1, 0, 2).op(
        "LSTM",
        stacked("weight_ih_l0"),
        stacked("weight_hh_l0"),
        torch.cat([stacked("bias_ih_l0"), stacked("bias_hh_l0")], 1),
        keep.sum(1).reshape(-1).op("Cast", to=TensorProto.INT32),
        direction="bidirectional",
        hidden_size=encoder.rightward.hidden_size,
    )  # [positions, 2, batch, size]
    return states.transpose(2, 0, 1, 3).reshape(0, 0, encoder.features)
