"""Layers that the two papers' networks share."""

import torch
from torch import Tensor, nn

from capstext.config import Config
from capstext.nn.capsules import ClassCapsules
from capstext.nn.convolution import convolve
from capstext.nn.embedders import WordInputs

# Pretrained tables are standardised. This gives them about the spread of word2vec's and GloVe's.
VECTOR_SCALE = 0.25
# A score is a capsule's length, from 0 to 1, times this, so that its softmax is roughly calibrated.
LENGTH_SCALE = 8.0
_LEARNED_DIMENSIONS = 300


class WordTable(nn.Module):
    """A vector per word: pretrained, learned, or pretrained with a learned change added.

    Learning only the change leaves a word that training never saw at its pretrained vector.
    """

    def __init__(self, *, pretrained_dimensions: int, form_rows: int) -> None:
        super().__init__()
        self.is_pretrained = pretrained_dimensions > 0
        self.features = pretrained_dimensions or _LEARNED_DIMENSIONS
        self.form_table: nn.Parameter | None = None  # row 0 is for unknown words
        if form_rows:
            table = torch.zeros(form_rows, self.features)
            if not self.is_pretrained:
                table.uniform_(-0.05, 0.05)
            self.form_table = nn.Parameter(table)

    def forward(self, inputs: WordInputs) -> Tensor:
        """[batch, positions, features], zero at padding."""
        parts = [] if inputs.pretrained is None else [VECTOR_SCALE * inputs.pretrained]
        if self.form_table is not None and inputs.forms is not None:
            learned = nn.functional.embedding(
                inputs.forms, self.form_table, padding_idx=0 if self.is_pretrained else None
            )
            parts.append(learned * inputs.mask[..., None])
        return sum(parts[1:], parts[0])


class Convolution(nn.Conv1d):
    """A convolution and its ReLU, from [batch, positions, features] to [batch, outputs, filters].

    With `same` there are ceil(positions / stride) outputs. Otherwise nothing is padded.
    """

    def __init__(
        self, features: int, filters: int, width: int, *, stride: int = 1, same: bool = False
    ) -> None:
        super().__init__(features, filters, width, stride)
        self.width = width
        self.ends = ((width - 1) // 2, width // 2) if same else (0, 0)

    def forward(self, values: Tensor) -> Tensor:
        return convolve(values, self, self.ends).relu()


class LengthScores(ClassCapsules):
    """Routes [batch, capsules, dimensions] with a matrix per pair, and scores by length."""

    def __init__(self, capsules: int, labels: int, config: Config) -> None:
        super().__init__(
            capsules,
            config.primary_dimensions,
            labels,
            dimensions=config.class_dimensions,
            iterations=config.routing_iterations,
            weight_std=config.routing_deviation,
        )

    def scores(self, capsules: Tensor) -> Tensor:
        lengths: Tensor = torch.linalg.vector_norm(self(capsules), dim=-1)
        return LENGTH_SCALE * lengths


def initialise_glorot(network: nn.Module) -> None:
    """Glorot uniform weights and zero biases; word tables and routing matrices keep their own."""
    for layer in network.modules():
        if isinstance(layer, nn.Conv1d | nn.Linear | nn.LSTM):
            for parameter in layer.parameters():
                (nn.init.xavier_uniform_ if parameter.dim() > 1 else nn.init.zeros_)(parameter)
