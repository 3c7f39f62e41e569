"""BERT and its relatives as ONNX graphs, written straight from their published weights.

A frozen encoder needs no gradients, so it never passes through torch or transformers.
"""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from capstext.nn.onnx.graph import Value
from capstext.nn.onnx.quantised import Quantised

Tensors = Callable[[str], NDArray[np.float32]]  # reads a weight by its name

_FAR_BELOW = 1e9
_USUAL_PADDING = 1
_MPNET_BUCKETS = 32
_MPNET_DISTANCE = 128


class _AttentionNames(NamedTuple):
    query: str
    key: str
    value: str
    output: str
    norm: str


_BERT_PARTS = _AttentionNames(
    query="self.query",
    key="self.key",
    value="self.value",
    output="output.dense",
    norm="output.LayerNorm",
)
_MPNET_PARTS = _AttentionNames(
    query="attn.q", key="attn.k", value="attn.v", output="attn.o", norm="LayerNorm"
)
LAYOUTS = {
    "bert": _BERT_PARTS,
    "roberta": _BERT_PARTS,
    "xlm-roberta": _BERT_PARTS,
    "camembert": _BERT_PARTS,
    "mpnet": _MPNET_PARTS,
}


@dataclass(frozen=True)
class Bert:
    config: Mapping[str, Any]  # its config.json
    tensors: Tensors
    key: str  # which starts the names of its weights in the graph
    in_int8: bool = False

    @property
    def first_position(self) -> int:
        """Return the first piece's row in the table of positions, as transformers numbers them."""
        kind = self.config["model_type"]
        if kind == "bert":
            return 0
        # The others count on from their padding's row, which in MPNet no setting moves.
        padding = _USUAL_PADDING
        if kind != "mpnet":
            padding = self.config.get("pad_token_id", _USUAL_PADDING)
        return padding + 1

    @property
    def longest(self) -> int:
        """Count the pieces that it can read at once."""
        return int(self.config["max_position_embeddings"]) - self.first_position

    def states(self, vectors: Value, mask: Value, layers: Sequence[int], most: int) -> list[Value]:
        """Return the states after each of these layers, counted from 1.

        vectors: [windows, length, width], rows of the input table; `length` is at most `most`.
        mask: [windows, length], 1.0 at pieces and 0.0 at padding.
        """
        length = mask.op("Shape", start=1)
        positions = self.tensors("embeddings.position_embeddings.weight")
        positions = positions[self.first_position :][:most]
        bias = ((mask - 1.0) * _FAR_BELOW).reshape(0, 1, 1, -1)  # added to attention's logits
        if self.config["model_type"] == "mpnet":
            table = vectors.graph.weight(f"{self.key}.distances", self._distance_biases(most))
            bias += table.op("Slice", [0], length, [1]).op("Slice", [0], length, [2])
        else:
            positions = positions + self.tensors("embeddings.token_type_embeddings.weight")[0]
        table = vectors.graph.weight(f"{self.key}.positions", positions)
        states = [self._norm(vectors + table.op("Slice", [0], length), "embeddings.LayerNorm")]
        for number in range(max(layers)):
            states.append(self._layer(states[-1], bias, f"encoder.layer.{number}"))
        return [states[layer] for layer in layers]

    def _layer(self, states: Value, bias: Value, name: str) -> Value:
        states = self._attention(states, bias, f"{name}.attention")
        (inner,) = self._dense(states, f"{name}.intermediate.dense")
        inner = inner * ((inner / math.sqrt(2)).op("Erf") + 1.0) * 0.5  # GELU
        (change,) = self._dense(inner, f"{name}.output.dense")
        return self._norm(change + states, f"{name}.output.LayerNorm")

    def _attention(self, states: Value, bias: Value, name: str) -> Value:
        parts = LAYOUTS[self.config["model_type"]]
        heads = self.config["num_attention_heads"]
        size = self.config["hidden_size"] // heads
        projections = self._dense(
            states, f"{name}.{parts.query}", f"{name}.{parts.key}", f"{name}.{parts.value}"
        )
        # Each is [windows, length, heads, size].
        queries, keys, values = (each.reshape(0, 0, heads, size) for each in projections)
        logits = queries.transpose(0, 2, 1, 3) @ keys.transpose(0, 2, 3, 1) / math.sqrt(size)
        attended = (logits + bias).op("Softmax") @ values.transpose(0, 2, 1, 3)
        joined = attended.transpose(0, 2, 1, 3).reshape(0, 0, heads * size)
        (change,) = self._dense(joined, f"{name}.{parts.output}")
        return self._norm(change + states, f"{name}.{parts.norm}")

    def _dense(self, values: Value, *names: str) -> list[Value]:
        """Apply each of these linear layers to the same values."""
        weights = {name: self.tensors(f"{name}.weight") for name in names}
        if self.in_int8:
            rows = Quantised.of(values, width=weights[names[0]].shape[1])
            products = {name: rows.times(f"{self.key}.{name}", weights[name]) for name in names}
        else:
            products = {
                name: values @ values.graph.weight(f"{self.key}.{name}", weights[name].T)
                for name in names
            }
        return [products[name] + self.tensors(f"{name}.bias") for name in names]

    def _norm(self, values: Value, name: str) -> Value:
        scale, shift = self.tensors(f"{name}.weight"), self.tensors(f"{name}.bias")
        return values.op("LayerNormalization", scale, shift, epsilon=self.config["layer_norm_eps"])

    def _distance_biases(self, most: int) -> NDArray[np.float32]:
        """Return what MPNet adds to attention, [heads, most, most], by direction and distance.

        Near distances have a bucket each, and far ones share buckets that grow exponentially.
        """
        ahead = np.arange(most) - np.arange(most)[:, None]
        distance = abs(ahead)
        half = _MPNET_BUCKETS // 2  # the buckets of one direction
        exact = half // 2  # those of them that hold one distance each
        growth = np.log2(np.maximum(distance, exact) / exact) / math.log2(_MPNET_DISTANCE / exact)
        far = np.minimum(exact + (growth * (half - exact)).astype(int), half - 1)
        buckets = np.where(distance < exact, distance, far) + np.where(ahead > 0, half, 0)
        return np.asarray(self.tensors("encoder.relative_attention_bias.weight").T.take(buckets, 1))
