"""Join a saved model's tables and graphs into one graph, from table rows to probabilities.

Every input holds rows of a table, and -1 for padding. A zero row at each table's end serves it.
"""

from collections.abc import Mapping

import numpy as np
from numpy.typing import NDArray
from onnx import TensorProto

from capstext.nn.onnx.graph import Graph, Shape, Value
from capstext.outputs import output_of
from capstext.outputs.spans import Spans
from capstext.scoring.sessions import is_widened
from capstext.storage.network import SavedNetwork
from capstext.text.pretrained import STEPS_PER_DEVIATION

_STATES: Shape = ["words", "dimensions"]


def portable_graph(saved: SavedNetwork, *, takes_states: bool = False) -> bytes:
    """Build one graph that scores one text or sentence.

    With `takes_states` it lacks the transformer, and takes what `encoder_graph` gives.
    """
    graph = Graph()
    manifest = saved.manifest
    word_inputs = _word_inputs(graph, saved, takes_states)
    (word_rows,) = graph.include(saved.word_graph, word_inputs)

    # The network reads a table of words, of which word 0 is padding, and a batch of their numbers.
    table = word_rows.op("Pad", [1, 0, 0, 0, 0, 0])  # [1 + words, rows per word, width]
    table_length = table.op("Shape").op("Gather", 0)
    numbers = graph.op("Range", 1, table_length, 1).reshape(1, -1)
    batch = {"table": table.op("Flatten", axis=2), "words": numbers}
    scores, *votes = graph.include(saved.graph, batch)
    if "ngrams" in saved.vocabulary:
        votes.append(_votes(graph, saved.arrays))

    output = output_of(manifest)
    if isinstance(output, Spans):
        best_tags = scores.op("ArgMax", axis=1)  # [words, 1]
        logits = scores * graph.constant(output.weight_by_best_tag()).op("Gather", best_tags)
    else:
        logits = scores * manifest.calibration.network
    network_logits = logits
    if votes and not manifest.has_row_votes:
        logits += votes[0] * manifest.calibration.ngrams
    if manifest.offsets:
        logits += manifest.offsets
    probabilities = logits.op(output.onnx_activation)
    shape: Shape = ["rows", len(manifest.labels)]
    outputs = {"probabilities": (probabilities, shape), "logits": (logits, shape)}
    if manifest.columns.parses:  # what the parser shares with the tagger
        outputs["network_logits"] = network_logits, shape
        if saved.encoder_graph:
            outputs["states"] = word_inputs["pretrained"], ["rows", "dimensions"]
    reads_vectors = manifest.runtime.reads_fields_apart or not saved.encoder_graph
    if manifest.has_row_votes and reads_vectors and "pretrained" in word_inputs:
        outputs["vectors"] = word_inputs["pretrained"], _STATES
    return graph.finish(**outputs)


def encoder_graph(saved: SavedNetwork) -> bytes:
    """Build a graph of the transformer alone, for several networks to share."""
    graph = Graph()
    return graph.finish(states=(_in_context(graph, saved), _STATES))


def _word_inputs(graph: Graph, saved: SavedNetwork, takes_states: bool) -> dict[str, Value]:
    """Look up what the word graph takes, each [words, width], by the names of its inputs."""
    inputs = {}
    if takes_states:
        inputs["pretrained"] = graph.input("states", _STATES)
    elif saved.encoder_graph:
        inputs["pretrained"] = _in_context(graph, saved)
    elif "pretrained.table" in saved.arrays:
        rows = _rows(graph, "pretrained")
        count = _count(rows)
        divisor = count if saved.manifest.runtime.averages_pieces else count.op("Sqrt")
        total = _sums(saved.arrays["pretrained.table"], rows)
        inputs["pretrained"] = total / (divisor * float(STEPS_PER_DEVIATION))
    for name, kind in ("spelling", "spellings"), ("form", "forms"):
        if kind in saved.vocabulary:
            inputs[name] = _sums(saved.arrays[f"embedder.{name}_table"], _rows(graph, kind))
    return inputs


def _rows(graph: Graph, name: str) -> Value:
    return graph.input(name, ["words", f"{name} per word"], TensorProto.INT64)


def _count(rows: Value) -> Value:
    """Count each word's rows that are not padding, [words, 1]."""
    return rows.op("GreaterOrEqual", 0).op("Cast", to=TensorProto.FLOAT).sum(1)


def _look_up(table: NDArray[np.generic], rows: Value) -> Value:
    with_zero_row = np.concatenate([table, np.zeros_like(table[:1])])
    return rows.graph.constant(with_zero_row).op("Gather", rows).op("Cast", to=TensorProto.FLOAT)


def _sums(table: NDArray[np.generic], rows: Value) -> Value:
    """Sum each word's rows of a table, [words, width]."""
    return _look_up(table, rows).sum(1, keep=False)


def _votes(graph: Graph, arrays: Mapping[str, NDArray[np.generic]]) -> Value:
    """Sum the votes, [1, labels]. A table's last column holds each feature's squared weight."""
    ngrams = _sums(arrays["votes.ngram_table"], _rows(graph, "ngrams"))
    pairs = _sums(arrays["votes.pair_table"], _rows(graph, "pairs"))
    sums = (ngrams + pairs).sum(0)
    labels = len(arrays["votes.bias"])
    norm = sums.op("Slice", [labels], [labels + 1], [1]).op("Max", 1e-6).op("Sqrt")
    return sums.op("Slice", [0], [labels], [1]) / norm + arrays["votes.bias"]


def _in_context(graph: Graph, saved: SavedNetwork) -> Value:
    """Average the transformer's states at each word's `places`, [words, dimensions]."""
    assert saved.encoder_graph
    pieces = graph.input("pieces", ["windows", "length"], TensorProto.INT64)
    scales = _look_up(saved.arrays["pretrained.scales"][:, None], pieces)
    inputs = {
        "vectors": _look_up(saved.arrays["pretrained.table"], pieces) * scales,
        "mask": pieces.op("GreaterOrEqual", 0).op("Cast", to=TensorProto.INT64),
    }
    # In one order, so that targets with the same transformer get the same bytes.
    for name, weight in sorted(saved.encoder_weights.items()):
        inputs[name] = graph.constant(weight)
        if is_widened(name, weight):
            inputs[name] = inputs[name].op("Cast", to=TensorProto.FLOAT)
    states = graph.include(saved.encoder_graph, inputs)[0].op("Flatten", axis=2)
    places = _rows(graph, "places")
    with_zero_row = states.op("Pad", [0, 0, 1, 0])
    return with_zero_row.op("Gather", places).sum(1, keep=False) / _count(places)
