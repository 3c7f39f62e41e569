"""From a batch's word inputs to one vector per position."""

from typing import NamedTuple

import torch
from torch import Tensor, nn

from capstext.nn.dropout import PooledDropout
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

    def __init__(
        self, *, pretrained_dimensions: int, spelling_rows: int, width: int, dropout: float
    ) -> None:
        super().__init__()
        self.features = width
        self.dropout = PooledDropout(dropout)
        self.projection = nn.Linear(pretrained_dimensions, width) if pretrained_dimensions else None
        self.spelling_table: nn.Parameter | None = None
        if spelling_rows:
            table = 0.1 * torch.randn(spelling_rows, width)
            table[0] = 0  # unknown features; no batch holds this row, so it stays zero
            self.spelling_table = nn.Parameter(table)

    def forward(self, inputs: WordInputs) -> Tensor:
        """[batch, positions, width]"""
        parts = []
        if self.projection is not None:
            parts.append(self.projection(self.dropout(inputs.pretrained)))
        if self.spelling_table is not None and inputs.spelling_ids is not None:
            sums = nn.functional.embedding_bag(
                inputs.spelling_ids, self.spelling_table, inputs.spelling_starts, mode="sum"
            ).view(*inputs.mask.shape, -1)
            parts.append(self.dropout(nn.functional.layer_norm(sums, sums.shape[-1:])))
        vectors: Tensor = sum(parts[1:], parts[0])
        return vectors
