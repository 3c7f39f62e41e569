"""The induction module of Geng et al. (2019), which makes one vector of a label's examples."""

import torch
from torch import Tensor, nn

from capstext.nn.functional import squash

_SCALE = 15.0  # from cosines to scores


class Induction(nn.Module):
    """Its shared matrix starts as the identity. `pooling` is routing, max, mean or attention.

    A cosine replaces their tensor layer, whose millions of weights few texts cannot train.
    """

    def __init__(self, size: int, pooling: str, iterations: int) -> None:
        super().__init__()
        self.pooling = pooling
        self.iterations = iterations
        self.weight = nn.Parameter(torch.eye(size))
        self.bias = nn.Parameter(torch.zeros(size))
        self.query = nn.Parameter(torch.zeros(size, 1))

    def forward(self, examples: Tensor, texts: Tensor) -> Tensor:
        """Score [texts, dimensions] against the labels of [labels, examples, dimensions]."""
        votes = squash(examples @ self.weight + self.bias)
        texts = squash(texts @ self.weight + self.bias)
        pool = getattr(self, self.pooling)
        labels = nn.functional.normalize(pool(votes), dim=1)  # [labels, dimensions]
        return _SCALE * nn.functional.normalize(texts, dim=1) @ labels.T

    def routing(self, votes: Tensor) -> Tensor:
        """Route [labels, examples, dimensions] to [labels, dimensions], as in their Algorithm 1."""
        logits = votes.new_zeros(*votes.shape[:2], 1)
        for _ in range(self.iterations):
            label = squash((logits.softmax(1) * votes).sum(1))
            logits = logits + votes @ label[..., None]
        return label

    def max(self, votes: Tensor) -> Tensor:
        return votes.amax(1)

    def mean(self, votes: Tensor) -> Tensor:
        return votes.mean(1)

    def attention(self, votes: Tensor) -> Tensor:
        return ((votes @ self.query).softmax(1) * votes).sum(1)
