"""The papers' networks in ONNX. Values are [batch, channels, positions], as its Conv wants."""

import torch
from onnx import TensorProto
from torch import nn

from capstext.nn.capsules import PrimaryCapsules
from capstext.nn.encoders import LstmEncoder
from capstext.nn.networks import Network
from capstext.nn.paper import classifiers, taggers
from capstext.nn.paper.layers import (
    LENGTH_SCALE,
    VECTOR_SCALE,
    Convolution,
    LengthScores,
    WordTable,
)
from capstext.training.export.graph import Graph, Value
from capstext.training.export.layers import (
    linear,
    lstm_states,
    softmax_parts,
    squashing,
    word_mask,
)


def word_graph(network: Network) -> bytes:
    """A word's `pretrained` vector and learned `form` row -> its row of the word table."""
    graph, embedder, parts = Graph(), network.embedder, []
    assert isinstance(embedder, WordTable)
    size = embedder.features
    if embedder.is_pretrained:
        parts.append(graph.input("pretrained", ["words", size]) * VECTOR_SCALE)
    if embedder.form_table is not None:
        parts.append(graph.input("form", ["words", size]))
    return graph.finish(table=(sum(parts[1:], parts[0]).reshape(0, 1, size), ["words", 1, size]))


def batch_graph(network: Network, labels: int) -> bytes:
    """The word `table`, and each position's word in it, 0 for padding -> `scores`."""
    graph, encoder, head = Graph(), network.encoder, network.head
    table = graph.input("table", ["rows", network.embedder.features])
    words = graph.input("words", ["batch", "positions"], TensorProto.INT64)
    if isinstance(encoder, classifiers.StagedEncoder):
        assert isinstance(head, classifiers.SentenceCapsuleHead)
        scores = _sentence_capsules(encoder, head, _branches(encoder.first, table, words))
    elif isinstance(encoder, classifiers.Branches):
        assert isinstance(head, classifiers.BranchPoolHead)
        pooled = [b.op("ReduceMax", [2], keepdims=0) for b in _branches(encoder, table, words)]
        scores = linear(graph.op("Concat", *pooled, axis=1), head.output)
    elif isinstance(encoder, classifiers.LastStateEncoder):
        assert isinstance(head, classifiers.StateHead)
        keep = word_mask(words)
        states = lstm_states([encoder.lstm], table.op("Gather", words), keep)
        is_last = keep - keep.op("Pad", [0, -1, 0, 0, 1, 0])
        scores = linear((states * is_last).sum(1, keep=False), head.output)
    else:
        scores = _word_scores(encoder, head, table, words)
    return graph.finish(scores=(scores, ["texts or positions", labels]))


def _convolve(values: Value, layer: nn.Conv1d, ends: tuple[int, int]) -> Value:
    return values.op("Conv", layer.weight, layer.bias, strides=layer.stride, pads=ends)


def _convolutions(values: Value, layers: nn.Module) -> Value:
    for layer in layers.modules():
        if isinstance(layer, Convolution):
            values = _convolve(values, layer, layer.ends).op("Relu")
    return values


def _primary(values: Value, layer: PrimaryCapsules) -> Value:
    """[batch, capsules, dimensions, positions]"""
    raw = _convolve(values, layer.convolution, layer.padding)
    raw = raw.reshape(0, layer.capsules, layer.dimensions, -1)
    return raw * squashing(raw, axis=2)


def _branches(branches: classifiers.Branches, table: Value, words: Value) -> list[Value]:
    fitted = words.op("Pad", [0, 0, 0, branches.length]).op("Slice", [0], [branches.length], [1])
    vectors = table.op("Gather", fitted).transpose(0, 2, 1)
    return [_convolutions(vectors, layer) for layer in branches]


def _sentence_capsules(
    encoder: classifiers.StagedEncoder, head: classifiers.SentenceCapsuleHead, streams: list[Value]
) -> Value:
    graph = streams[0].graph
    if encoder.second:
        streams = list(map(_convolutions, streams, encoder.second))
    if encoder.joins:
        streams = [graph.op("Concat", *streams, axis=2)]
    primaries = (layer for layer in head.primary if isinstance(layer, PrimaryCapsules))
    parts = map(_primary, map(_convolutions, streams, encoder.third), primaries)
    return _routed(head.classes, graph.op("Concat", *parts, axis=3).transpose(3, 1, 2, 0))


def _word_scores(encoder: nn.Module, head: nn.Module, table: Value, words: Value) -> Value:
    """[batch * positions, labels]"""
    if isinstance(encoder, LstmEncoder):
        assert isinstance(head, nn.Linear)
        directions = [encoder.rightward, encoder.leftward]
        states = lstm_states(directions, table.op("Gather", words), word_mask(words))
        return linear(states.reshape(-1, encoder.features), head)
    assert isinstance(encoder, taggers.WindowEncoder)
    padded = words.op("Pad", [0, encoder.reach, 0, encoder.reach])
    encoded = _convolutions(table.op("Gather", padded).transpose(0, 2, 1), encoder)
    assert isinstance(head, taggers.WindowCapsuleHead | taggers.WindowDenseHead)
    places = words.graph.op("Range", 0, words.op("Shape").op("Gather", 1), 1).reshape(-1, 1)
    slices = places + list(range(head.positions))  # [words, positions]
    if isinstance(head, taggers.WindowCapsuleHead):
        capsules = _primary(encoded, head.primary).op("Gather", slices, axis=3)
        return _routed(head.classes, capsules.transpose(4, 1, 2, 0, 3))
    pooled = _convolutions(encoded, head).op("MaxPool", kernel_shape=[taggers.POOL_WIDTH])
    *hidden, last = (layer for layer in head.dense if isinstance(layer, nn.Linear))
    values = pooled.transpose(0, 2, 1).op("Gather", slices, axis=1)
    values = values.reshape(-1, hidden[0].in_features)
    for layer in hidden:
        values = linear(values, layer).op("Relu")
    return linear(values, last)


def _routed(classes: LengthScores, capsules: Value) -> Value:
    """capsules [positions, channels, K, rows...] -> scores [rows, J], without building votes."""
    graph = capsules.graph
    inputs, labels, input_size, _ = classes.weight.shape  # I, J, K, D
    u = capsules.reshape(inputs, input_size, -1)  # [I, K, N]
    weight: torch.Tensor = classes.weight.permute(1, 3, 0, 2).flatten(2)  # [J, D, I * K]
    to_classes = graph.op("Identity", weight)  # one copy in the file, however often it is used
    to_inputs = to_classes.transpose(0, 2, 1)
    totals = to_classes @ (u.reshape(inputs * input_size, -1) / float(labels))  # [J, D, N]
    outputs = None  # the sum of earlier class capsules
    for _ in range(classes.iterations - 1):
        squashed = totals * squashing(totals, axis=1)
        outputs = squashed if outputs is None else outputs + squashed
        logits = ((to_inputs @ outputs).reshape(labels, inputs, input_size, -1) * u).sum(2)
        unscaled, total = softmax_parts(logits, axis=0)  # [J, I, 1, N]
        totals = to_classes @ (unscaled / total * u).reshape(labels, inputs * input_size, -1)
    squared = (totals * totals).sum(1, keep=False)
    return (squared / (squared + 1.0) * LENGTH_SCALE).transpose(1, 0)
