"""A biaffine parser (Dozat and Manning, 2017), whose arcs also take account of each other."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from onnx import TensorProto
from torch import Tensor, nn
from torch.nn.functional import embedding_bag, layer_norm, leaky_relu

from capstext.nn.dropout import PooledDropout
from capstext.nn.onnx import layers
from capstext.nn.onnx.graph import Graph, Value
from capstext.text.parsing import PADDING_ROW, WINDOW_WORDS
from capstext.text.tag_parts import PART_SCALE, parts_of

_WORD_WIDTH = 128
_ARC_WIDTH = 128
_RELATION_WIDTH = 128
_TAG_WIDTH = 96
_LAYERS = 3

_DROPOUT = 0.3
_STATE_DROPOUT = 0.4  # of an encoder's states, which are wide
_RECURRENT_DROPOUT = 0.15
_LEAK = 0.1
_SKIP_SCALE = 0.3  # it makes the embeddings about as large as the first layer's states
_IMPOSSIBLE = -1e4

_DISTANCE_EDGES = 1, 2, 3, 4, 5, 6, 8, 11, 16, 24, 40
_DISTANCE_BUCKETS = 1 + 2 * len(_DISTANCE_EDGES)  # the root's, and those of each side
_MEAN_FIELD_STEPS = 2
# What it costs an arc, at first, to cross others, to reverse another, and to be a second root.
_USUAL_COSTS = 1.5, 2.0, 2.0
_COST_SCALE = 0.3


class ParserInputs(NamedTuple):
    feature_ids: Tensor  # [features], those of every word laid end to end
    feature_starts: Tensor  # [words]
    states: Tensor | None  # [words, dimensions]
    has_state: Tensor | None  # [words, 1]: false hides a word's state
    rows: Tensor  # [batch, positions], as `word_rows` lays them out


class ParserScores(NamedTuple):
    arcs: Tensor  # [batch, dependents, heads]
    lone_arcs: Tensor  # the same, before each arc has taken account of the others
    ends: Tensor  # [batch, positions, 2 * width]: a word as a relation's dependent, and as its head
    tags: Tensor  # [batch, positions, tags]


class ParserNetwork(nn.Module):
    """Position 0 of each sentence is the root. It learns the tags too, for their morphology."""

    def __init__(
        self, *, features: int, relations: int, tags: Sequence[str], size: int, state_width: int
    ) -> None:
        """`size` is that of each LSTM, and `state_width` is 0 if there is no encoder."""
        super().__init__()
        self.width = width = 2 * size
        self.feature_table = nn.Parameter(0.1 * torch.randn(features, _WORD_WIDTH))
        self.root = nn.Parameter(torch.randn(1, _WORD_WIDTH))
        self.of_states = StateProjection(state_width) if state_width else None
        self.skip = nn.Linear(_WORD_WIDTH, width)
        self.layers = nn.ModuleList(
            BidirectionalLstm(width if layer else _WORD_WIDTH, size) for layer in range(_LAYERS)
        )
        self.arcs = ArcScorer(width)
        self.ends = nn.Linear(width, 2 * _RELATION_WIDTH)
        self.relations = RelationScorer(relations)
        self.tags = TagScorer(width, tags)
        self.dropout = PooledDropout(_DROPOUT)

    def forward(self, inputs: ParserInputs) -> ParserScores:
        sums = embedding_bag(
            inputs.feature_ids, self.feature_table, inputs.feature_starts, mode="sum"
        )
        words = layer_norm(sums, [_WORD_WIDTH])
        if self.of_states:
            words = words + self.of_states(inputs.states) * inputs.has_state
        table = torch.cat([torch.zeros_like(self.root), self.root, words])
        vectors = self.dropout(nn.functional.embedding(inputs.rows.T, table))
        is_filled = inputs.rows != PADDING_ROW
        mirror = _mirror(is_filled)

        first, *later = self.layers
        states = first(vectors, mirror) + _SKIP_SCALE * self.skip(vectors)  # [positions, batch, w]
        for layer in later:
            states = states + layer(_dropped_alike(self.dropout, states, 0), mirror)
        states = layer_norm(states.transpose(0, 1), [self.width])
        states = _dropped_alike(self.dropout, states, 1)
        arcs, lone_arcs = self.arcs(states, is_filled)
        ends = _dropped_alike(self.dropout, self.ends(states), 1)
        return ParserScores(arcs, lone_arcs, ends, self.tags(states))

    def to_onnx(self) -> bytes:
        """Write the graph from words' summed features to `arcs`, `ends` and `tags`."""
        graph = Graph()
        words = layers.layer_norm(graph.input("spelling", ["words", _WORD_WIDTH]), _WORD_WIDTH)
        rows = graph.input("rows", ["batch", "positions"], TensorProto.INT64)
        if self.of_states:
            words += self.of_states.to_onnx(graph)
        table = graph.op("Concat", torch.zeros_like(self.root), self.root, words, axis=0)
        vectors = table.op("Gather", rows.transpose(1, 0))
        is_filled = rows.op("Sign").op("Cast", to=TensorProto.FLOAT)
        lengths = is_filled.sum(1, keep=False).op("Cast", to=TensorProto.INT32)

        states = layers.linear(vectors, self.skip) * _SKIP_SCALE
        for layer in self.layers:
            assert isinstance(layer, BidirectionalLstm)
            by_direction = layers.lstm([layer.rightward, layer.leftward], vectors, lengths)
            vectors = states = states + by_direction.transpose(0, 2, 1, 3).reshape(0, 0, -1)
        states = layers.layer_norm(states.transpose(1, 0, 2), self.width)
        return graph.finish(
            arcs=(self.arcs.to_onnx(states, is_filled), ["batch", "positions", "positions"]),
            ends=(layers.linear(states, self.ends), ["batch", "positions", 2 * _RELATION_WIDTH]),
            tags=(self.tags.to_onnx(states), ["batch", "positions", "tags"]),
        )


class StateProjection(nn.Module):
    """Reads a pretrained encoder's states, of which a few dimensions dwarf the rest."""

    means: Tensor
    deviations: Tensor

    def __init__(self, width: int) -> None:
        super().__init__()
        self.register_buffer("means", torch.zeros(width))
        self.register_buffer("deviations", torch.ones(width))
        self.projection = nn.Linear(width, _WORD_WIDTH)
        self.dropout = PooledDropout(_STATE_DROPOUT)

    def scale_to(self, states: Tensor) -> None:
        self.means.copy_(states.mean(0))
        self.deviations.copy_(states.std(0, correction=0).clamp_min(1e-3))

    def forward(self, states: Tensor) -> Tensor:
        vectors: Tensor = self.projection(self.dropout((states - self.means) / self.deviations))
        return vectors

    def to_onnx(self, graph: Graph) -> Value:
        states = graph.input("states", ["words", len(self.means)])
        return layers.linear((states - self.means) / self.deviations, self.projection)


class BidirectionalLstm(nn.Module):
    """Two LSTMs, since packed sequences would keep torch from oneDNN's far quicker kernel."""

    def __init__(self, width: int, size: int) -> None:
        super().__init__()
        self.rightward = nn.LSTM(width, size)
        self.leftward = nn.LSTM(width, size)
        self.dropout = PooledDropout(_RECURRENT_DROPOUT)
        for lstm in self.rightward, self.leftward:
            nn.init.xavier_uniform_(lstm.get_parameter("weight_ih_l0"))
            nn.init.orthogonal_(lstm.get_parameter("weight_hh_l0"))

    def forward(self, vectors: Tensor, mirror: Tensor) -> Tensor:
        """Take [positions, batch, width] to [positions, batch, 2 * size]."""

        def mirrored(values: Tensor) -> Tensor:
            return values.flatten(0, 1).index_select(0, mirror).view(values.shape)

        if torch.is_autocast_enabled("cpu"):
            vectors = vectors.bfloat16()
        leftward = mirrored(self._run(self.leftward, mirrored(vectors)))
        return torch.cat([self._run(self.rightward, vectors), leftward], -1)

    def _run(self, lstm: nn.LSTM, vectors: Tensor) -> Tensor:
        """Drop recurrent weights (Merity et al., 2018), as the kernel cannot drop states."""
        of_inputs, recurrent, *biases = lstm.parameters()
        weights = [each.to(vectors.dtype) for each in (of_inputs, self.dropout(recurrent), *biases)]
        start = vectors.new_zeros(1, vectors.shape[1], lstm.hidden_size)
        states, _, _ = torch.lstm(
            vectors,
            (start, start),
            weights,
            has_biases=True,
            num_layers=1,
            dropout=0.0,
            train=self.training,
            bidirectional=False,
            batch_first=False,
        )
        return states


class ArcScorer(nn.Module):
    """Scores each pair of words by their states and their distance.

    Steps of mean-field inference then charge each arc for its expected conflicts with the others.
    Each word learns what those cost it, so arcs go on crossing where the treebank's do.
    """

    def __init__(self, width: int) -> None:
        super().__init__()
        self.ends = nn.Linear(width, 2 * _ARC_WIDTH)
        self._widths = [_ARC_WIDTH, _DISTANCE_BUCKETS, len(_USUAL_COSTS)]
        self.of_dependent = nn.Linear(_ARC_WIDTH, sum(self._widths))
        nn.init.zeros_(self.of_dependent.weight)
        nn.init.zeros_(self.of_dependent.bias)
        self.dropout = PooledDropout(_DROPOUT)
        self._scale = 2 / math.sqrt(_ARC_WIDTH)
        places = torch.arange(2 * WINDOW_WORDS)
        self._buckets = _distance_buckets((places - places[:, None]) * (places > 0))

    def forward(self, states: Tensor, is_filled: Tensor) -> tuple[Tensor, Tensor]:
        """Return the scores with and without the conflicts, each [batch, dependents, heads]."""
        batch, positions = is_filled.shape
        ends = _dropped_alike(self.dropout, leaky_relu(self.ends(states), _LEAK), 1)
        dependents, heads = ends.chunk(2, -1)
        queries, of_distances, costs = self.of_dependent(dependents).split(self._widths, -1)
        buckets = self._buckets[:positions, :positions].expand(batch, -1, -1)
        is_possible = is_filled[:, None] & ~torch.eye(positions, dtype=torch.bool)
        lone = self._scale * (queries @ heads.mT).float() + of_distances.float().gather(2, buckets)
        lone = lone + _IMPOSSIBLE * ~is_possible

        costs = (1 + _COST_SCALE * costs.float()) * torch.tensor(_USUAL_COSTS)
        of_crossing, of_reversing, of_root = costs.split(1, -1)  # each [batch, dependents, 1]
        is_root = torch.arange(positions) == 0
        is_word = (is_filled & ~is_root)[..., None]
        upper = torch.ones(positions, positions).triu(1)
        scores = lone
        with torch.autocast("cpu", enabled=False):
            for _ in range(_MEAN_FIELD_STEPS):
                chances = scores.softmax(-1) * is_word
                spans = (chances + chances.mT) * upper  # [batch, left ends, right ends]
                # A span crosses those that end inside it, and those that start inside it.
                crossed = ((upper.T @ spans) * upper) @ upper + upper @ ((spans @ upper.T) * upper)
                other_roots = (chances.sum(1, keepdim=True) - chances) * is_root
                scores = (
                    lone
                    - of_crossing * (1 + crossed + crossed.mT).log()
                    - of_reversing * chances.mT
                    - of_root * other_roots
                )
        return scores, lone

    def to_onnx(self, states: Value, is_filled: Value) -> Value:
        graph = states.graph
        ends = layers.linear(states, self.ends).op("LeakyRelu", alpha=_LEAK)
        dependents, heads = _split(ends, [_ARC_WIDTH] * 2)
        of_dependents = layers.linear(dependents, self.of_dependent)
        queries, of_distances, costs = _split(of_dependents, self._widths)
        products = queries @ heads.transpose(0, 2, 1)

        places = graph.op("Range", 0, is_filled.op("Shape").op("Gather", 1), 1)
        distances = places - places.reshape(-1, 1)  # [dependents, heads]
        buckets = _onnx_buckets(distances * places.op("Sign")).op("Expand", products.op("Shape"))
        sides = distances.op("Sign").op("Cast", to=TensorProto.FLOAT)
        is_possible = is_filled.reshape(0, 1, -1) * sides.op("Abs")
        lone = products * self._scale + of_distances.op("GatherElements", buckets, axis=2)
        lone -= (is_possible - 1.0) * _IMPOSSIBLE

        costs = (costs * _COST_SCALE + 1.0) * _USUAL_COSTS
        of_crossing, of_reversing, of_root = _split(costs, [1] * len(_USUAL_COSTS))
        is_not_root = places.op("Sign").op("Cast", to=TensorProto.FLOAT)
        is_word = (is_filled * is_not_root).reshape(0, 0, 1)
        of_root *= (is_not_root - 1.0).op("Neg")
        upper = sides.op("Relu")
        lower = upper.transpose(1, 0)
        scores = lone
        for _ in range(_MEAN_FIELD_STEPS):
            chances = scores.op("Softmax") * is_word
            reversed_chances = chances.transpose(0, 2, 1)
            spans = (chances + reversed_chances) * upper
            crossed = ((lower @ spans) * upper) @ upper + upper @ ((spans @ lower) * upper)
            scores = (
                lone
                - of_crossing * (crossed + crossed.transpose(0, 2, 1) + 1.0).op("Log")
                - of_reversing * reversed_chances
                - of_root * (chances.sum(1) - chances)
            )
        return scores


class RelationScorer(nn.Module):
    """Scores the relations of chosen arcs, by the sum and the product of their two ends."""

    def __init__(self, relations: int) -> None:
        super().__init__()
        self.of_distances = nn.Parameter(torch.zeros(_DISTANCE_BUCKETS, _RELATION_WIDTH))
        self.output = nn.Linear(2 * _RELATION_WIDTH, relations)

    def forward(self, ends: Tensor, heads: Tensor) -> Tensor:
        """Take each position's head, [batch, positions], and give [batch, positions, relations]."""
        batch, positions = heads.shape
        as_dependents, as_heads = ends.chunk(2, -1)
        rows = (heads + positions * torch.arange(batch)[:, None]).flatten()
        of_heads = as_heads.flatten(0, 1).index_select(0, rows).view(as_heads.shape)
        buckets = _distance_buckets((heads - torch.arange(positions)) * (heads > 0))
        of_distances = nn.functional.embedding(buckets, self.of_distances).to(ends.dtype)
        sums = leaky_relu(as_dependents + of_heads + of_distances, _LEAK)
        scores: Tensor = self.output(torch.cat([sums, as_dependents * of_heads / 2], -1))
        return scores

    def to_onnx(self) -> bytes:
        """Write the graph from both words' `ends`, and how far right the head is (0: the root)."""
        graph = Graph()
        halves = [_RELATION_WIDTH] * 2
        dependents, _ = _split(graph.input("dependents", ["arcs", sum(halves)]), halves)
        _, heads = _split(graph.input("heads", ["arcs", sum(halves)]), halves)
        buckets = _onnx_buckets(graph.input("distances", ["arcs"], TensorProto.INT64))
        sums = dependents + heads + graph.op("Gather", self.of_distances, buckets)
        both = sums.op("LeakyRelu", alpha=_LEAK).op("Concat", dependents * heads / 2.0, axis=1)
        scores = layers.linear(both, self.output)
        return graph.finish(relations=(scores, ["arcs", self.output.out_features]))


class TagScorer(nn.Module):
    """A tag's vector is the sum of those of its parts, such as its word class and its features."""

    def __init__(self, width: int, tags: Sequence[str]) -> None:
        super().__init__()
        parts = parts_of(tags)
        self._parts, self._starts = torch.from_numpy(parts.ids), torch.from_numpy(parts.starts)
        self.projection = nn.Linear(width, _TAG_WIDTH)
        self.of_parts = nn.Parameter(torch.zeros(int(parts.ids.max()) + 1, _TAG_WIDTH))

    def _vectors(self) -> Tensor:
        """Return [width, tags]."""
        return PART_SCALE * embedding_bag(self._parts, self.of_parts, self._starts, mode="sum").T

    def forward(self, states: Tensor) -> Tensor:
        scores: Tensor = self.projection(states) @ self._vectors()
        return scores

    def to_onnx(self, states: Value) -> Value:
        return layers.linear(states, self.projection) @ self._vectors()


def _mirror(is_filled: Tensor) -> Tensor:
    """Index [positions * batch] so that each sentence is reversed, and its padding stays last."""
    batch, positions = is_filled.shape
    places = (is_filled.sum(1) - 1 - torch.arange(positions)[:, None]) % positions
    return (places * batch + torch.arange(batch)).flatten()


def _dropped_alike(dropout: PooledDropout, values: Tensor, axis: int) -> Tensor:
    """Drop the same features all along an axis (Gal and Ghahramani, 2016)."""
    if not dropout.training:
        return values
    mask: Tensor = dropout(torch.ones(values.narrow(axis, 0, 1).shape))
    return values * mask.to(values.dtype)


def _distance_buckets(distances: Tensor) -> Tensor:
    buckets = torch.bucketize(distances.abs(), torch.tensor(_DISTANCE_EDGES), right=True)
    return buckets + len(_DISTANCE_EDGES) * (distances < 0)


def _onnx_buckets(distances: Value) -> Value:
    far = _DISTANCE_EDGES[-1]
    buckets = _distance_buckets(torch.arange(-far, far + 1))
    return distances.graph.op("Gather", buckets, distances.op("Clip", -far, far) + far)


def _split(values: Value, widths: Sequence[int]) -> list[Value]:
    """Cut the last axis into parts."""
    ends = np.cumsum(widths).tolist()
    return [
        values.op("Slice", [end - width], [end], [-1])
        for end, width in zip(ends, widths, strict=True)
    ]
