"""From a batch's word inputs to one vector per position."""

from typing import NamedTuple

import torch
from torch import Tensor, nn

from capstext.config import Config
from capstext.nn import native_layers
from capstext.nn.dropout import PooledDropout
from capstext.nn.onnx.graph import Graph, Value
from capstext.nn.onnx.layers import layer_norm, linear
from capstext.nn.transformer import PieceInputs


class WordInputs(NamedTuple):
    mask: Tensor  # [batch, positions], true at words
    pretrained: Tensor | None  # [batch, positions, dimensions]
    spelling_ids: Tensor | None  # [features], those of every position laid end to end
    spelling_starts: Tensor | None  # [batch * positions]
    forms: Tensor | None = None  # [batch, positions], rows of a table of whole words
    pieces: PieceInputs | None = None  # what a transformer makes `pretrained` from


class Embedder(nn.Module):
    """A projection of frozen vectors, learned embeddings of a word's spelling, or their sum."""

    def __init__(self, pretrained_dimensions: int, learned_rows: int, config: Config) -> None:
        super().__init__()
        self.features = config.width
        self.dropout = PooledDropout(config.dropout)
        self.projection: nn.Linear | None = None
        if pretrained_dimensions:
            self.projection = nn.Linear(pretrained_dimensions, config.width)
        self.spelling_table: nn.Parameter | None = None
        if learned_rows:
            table = 0.1 * torch.randn(learned_rows, config.width)
            table[0] = 0  # unknown features; no batch holds this row, so it stays zero
            self.spelling_table = nn.Parameter(table)

    def forward(self, inputs: WordInputs) -> Tensor:
        """Return one vector per position, [batch, positions, width]."""
        parts = []
        if self.projection is not None:
            parts.append(native_layers.linear(self.dropout(inputs.pretrained), self.projection))
        if self.spelling_table is not None and inputs.spelling_ids is not None:
            sums = nn.functional.embedding_bag(
                inputs.spelling_ids, self.spelling_table, inputs.spelling_starts, mode="sum"
            ).view(*inputs.mask.shape, -1)
            parts.append(self.dropout(nn.functional.layer_norm(sums, sums.shape[-1:])))
        vectors: Tensor = sum(parts[1:], parts[0])
        return vectors

    def to_onnx(self, graph: Graph) -> Value:
        """Embed each word's `pretrained` vector and summed `spelling` rows, as [words, width]."""
        width = self.features
        parts = []
        if self.projection is not None:
            vectors = self.pretrained_input(graph, self.projection.in_features)
            parts.append(linear(vectors, self.projection))
        if self.spelling_table is not None:
            parts.append(layer_norm(graph.input("spelling", ["words", width]), width))
        return sum(parts[1:], parts[0])

    def pretrained_input(self, graph: Graph, dimensions: int) -> Value:
        """Add the graph's input, and return what the projection reads, [words, dimensions]."""
        return graph.input("pretrained", ["words", dimensions])
