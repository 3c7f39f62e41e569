"""A fast network's graphs: one run per distinct word, one per batch, and one that explains."""

import numpy as np
import torch
from onnx import TensorProto
from torch import nn

from capstext.nn import heads
from capstext.nn.embedders import Embedder
from capstext.nn.encoders import ConvolutionEncoder, LstmEncoder
from capstext.nn.networks import Network
from capstext.training.export.capsules import (
    text_capsule_scores,
    text_capsule_terms,
    word_capsule_scores,
)
from capstext.training.export.graph import Graph, Shape, Value
from capstext.training.export.layers import linear, lstm_states, word_mask

# Added to a padded position's score, this outweighs any real one.
_FAR_BELOW = -1e30
_END = 2**62


def word_graph(network: Network) -> bytes:
    """A word's `pretrained` vector and summed `spelling` rows -> its rows of the word table.

    The first row is its embedding. The first convolution is linear in each of its three inputs,
    so it is folded in as three more: what the word adds as left input, centre and right input.
    """
    graph, embedder, parts = Graph(), network.embedder, []
    assert isinstance(embedder, Embedder)
    width = embedder.features
    if embedder.projection is not None:
        vectors = graph.input("pretrained", ["words", embedder.projection.in_features])
        parts.append(linear(vectors, embedder.projection))
    if embedder.spelling_table is not None:
        parts.append(_layer_norm(graph.input("spelling", ["words", width]), width))
    rows = sum(parts[1:], parts[0])
    for first in _convolutions_of(network)[:1]:
        taps = _layer_norm(rows, width) @ first.weight.permute(1, 2, 0).flatten(1)
        rows = rows.op("Concat", taps + _bias_of(first).repeat(3) * _centre(width), axis=1)
    return graph.finish(table=(rows.reshape(0, -1, width), ["words", "rows per word", width]))


def _encoded(network: Network) -> tuple[Value, Value]:
    """[batch, positions, features] and the word mask, in a new graph."""
    graph, width, encoder = Graph(), network.embedder.features, network.encoder
    assert isinstance(encoder, ConvolutionEncoder | LstmEncoder)
    table = graph.input("table", ["rows", width])
    words = graph.input("words", ["batch", "positions"], TensorProto.INT64)
    keep = word_mask(words)
    if convolutions := _convolutions_of(network):
        encoded = _folded_convolution(convolutions[0], table, words)
        for convolution in convolutions[1:]:
            encoded += _convolution(convolution, _layer_norm(encoded, width) * keep)
    else:
        encoded = table.op("Gather", words)  # [batch, positions, width]
    if isinstance(encoder, LstmEncoder):
        encoded = lstm_states([encoder.rightward, encoder.leftward], encoded, keep)
    return encoded, keep


def batch_graph(network: Network, labels: int) -> bytes:
    """The word `table`, and each position's word in it, 0 for padding -> `scores`."""
    (encoded, keep), head = _encoded(network), network.head
    shape: Shape = ["batch", labels]
    if isinstance(head, heads.TextCapsuleHead):
        scores = text_capsule_scores(head, encoded, _penalty(keep))
    elif isinstance(head, heads.MaxPoolHead):
        scores = linear((encoded + _penalty(keep)).op("ReduceMax", [1], keepdims=0), head)
    else:
        assert isinstance(head, heads.WordLinearHead | heads.WordCapsuleHead)
        assert isinstance(network.encoder, ConvolutionEncoder | LstmEncoder)
        flat = encoded.reshape(-1, network.encoder.features)
        scores = (
            linear(flat, head) if isinstance(head, nn.Linear) else word_capsule_scores(head, flat)
        )
        shape = ["batch * positions", labels]
    return encoded.graph.finish(scores=(scores, shape))


def terms_graph(network: Network, labels: int) -> bytes | None:
    """As `batch_graph`, with each class capsule's length split into `biases` and `terms`."""
    if not isinstance(network.head, heads.TextCapsuleHead):
        return None
    encoded, keep = _encoded(network)
    scores, biases, terms = text_capsule_terms(network.head, encoded, _penalty(keep))
    return encoded.graph.finish(
        scores=(scores, ["batch", labels]),
        biases=(biases, ["batch", labels]),
        terms=(terms, ["batch", labels, "positions"]),
    )


def _penalty(keep: Value) -> Value:
    return (keep - 1.0) * -_FAR_BELOW


def _layer_norm(values: Value, width: int) -> Value:
    return values.op("LayerNormalization", np.ones(width), epsilon=1e-5)


def _convolutions_of(network: Network) -> list[nn.Conv1d]:
    return [layer for layer in network.encoder.modules() if isinstance(layer, nn.Conv1d)]


def _bias_of(convolution: nn.Conv1d) -> torch.Tensor:
    assert convolution.bias is not None
    return convolution.bias


def _centre(width: int) -> torch.Tensor:
    return torch.tensor([0.0, 1.0, 0.0]).repeat_interleave(width)


def _folded_convolution(convolution: nn.Conv1d, table: Value, words: Value) -> Value:
    """The embedding plus the first convolution, by adding up rows of the word table."""
    step, firsts = convolution.dilation[0], words * 4
    before = firsts.op("Pad", [0, step, 0, 0]).op("Slice", [0], [-step], [1])
    after = firsts.op("Pad", [0, 0, 0, step]).op("Slice", [step], [_END], [1])
    left, centre, right = (
        table.op("Gather", rows + offset) for offset, rows in enumerate((before, firsts, after), 1)
    )
    return (left + centre + right).op("Relu") + table.op("Gather", firsts)


def _convolution(convolution: nn.Conv1d, normed: Value) -> Value:
    """One matrix product, of every position's three inputs side by side, and the ReLU."""
    step, width, shape = convolution.dilation[0], convolution.in_channels, normed.op("Shape")
    positions = normed.graph.op("Range", 0, shape.op("Gather", 1), 1).reshape(-1, 1)
    windows = normed.op("Pad", [0, step, 0, 0, step, 0]).op(
        "Gather", positions + np.array([0, step, 2 * step]), axis=1
    )
    weight = convolution.weight.permute(2, 1, 0).flatten(0, 1)  # [3 * width, width]
    flat = windows.reshape(-1, 3 * width).op("Gemm", weight, _bias_of(convolution))
    return flat.op("Relu").op("Reshape", shape)
