"""Heads turn encoded positions, [batch, positions, features], into scores.

A text head gives [batch, labels]. A word head gives [words, labels], for the unmasked positions.
"""

import math

import torch
from torch import Tensor, nn

from capstext.config import Config
from capstext.nn.capsules import ClassCapsules, PrimaryCapsules

TEXT_SCALE = 12.0  # at the start, from a text's capsule lengths to its scores


class CapsuleHead(nn.Module):
    """A label's score is its capsule's length before the squash, times a learned scale."""

    def __init__(
        self, features: int, labels: int, config: Config, *, scale: float, spread: float
    ) -> None:
        super().__init__()
        self.primary = PrimaryCapsules(
            features, capsules=config.primary_capsules, dimensions=config.primary_dimensions
        )
        self.classes = ClassCapsules(
            config.primary_capsules,
            config.primary_dimensions,
            labels,
            dimensions=config.class_dimensions,
            iterations=config.routing_iterations,
            bias=True,
            weight_std=spread,
        )
        self.log_scale = nn.Parameter(torch.tensor(math.log(scale)))
        # Couplings start at 1 / labels. Without this, many labels would each get too faint a vote.
        self.gain = labels / 2

    def voters(self, encoded: Tensor, mask: Tensor) -> tuple[Tensor, Tensor]:
        """The primary capsules and their activations, as routing takes them."""
        raise NotImplementedError

    def forward(self, encoded: Tensor, mask: Tensor) -> Tensor:
        capsules, activation = self.voters(encoded, mask)
        totals = self.classes.totals(capsules, activation=activation)
        scores: Tensor = torch.linalg.vector_norm(totals, dim=-1) * self.log_scale.exp()
        return scores


class TextCapsuleHead(CapsuleHead):
    """Each kind of primary capsule attends over the positions, which share their matrices."""

    def __init__(self, features: int, labels: int, config: Config) -> None:
        super().__init__(features, labels, config, scale=TEXT_SCALE, spread=0.05)
        self.attention = nn.Linear(features, config.primary_capsules)

    def voters(self, encoded: Tensor, mask: Tensor) -> tuple[Tensor, Tensor]:
        # Padding gets an activation of exactly zero, so routing needs no mask of its own.
        attention = self.attention(encoded).masked_fill(~mask[..., None], -math.inf)
        return self.primary(encoded), attention.softmax(1) * self.gain


class WordCapsuleHead(CapsuleHead):
    """Each word routes its own primary capsules."""

    def __init__(self, features: int, labels: int, config: Config) -> None:
        super().__init__(features, labels, config, scale=3.0, spread=0.1)

    def voters(self, encoded: Tensor, mask: Tensor) -> tuple[Tensor, Tensor]:
        capsules = self.primary(encoded[mask][None])[0]  # [words, I, K]
        return capsules, capsules.new_full(capsules.shape[:2], self.gain)


class MaxPoolHead(nn.Linear):
    def forward(self, encoded: Tensor, mask: Tensor) -> Tensor:  # type: ignore[override]
        return super().forward(encoded.masked_fill(~mask[..., None], -math.inf).max(1).values)


class WordLinearHead(nn.Linear):
    def forward(self, encoded: Tensor, mask: Tensor) -> Tensor:  # type: ignore[override]
        return super().forward(encoded[mask])
