"""The induction module of Geng et al. (2019), which makes one vector of a label's examples."""

import torch
from torch import Tensor, nn

from capstext.nn.functional import squash

_SCALE = 15.0  # from cosines to scores


class Induction(nn.Module):
    """Its shared matrix starts as the identity, and `pooling` names one of its methods.

    A cosine replaces their tensor layer, whose millions of weights few texts cannot train.
    """

    def __init__(self, size: int, pooling: str, iterations: int) -> None:
        super().__init__()
        self.pooling, self.iterations = pooling, iterations
        self.weight, self.bias = nn.Parameter(torch.eye(size)), nn.Parameter(torch.zeros(size))
        self.query = nn.Parameter(torch.zeros(size, 1))

    def forward(self, examples: Tensor, texts: Tensor) -> Tensor:
        """Score [texts, dimensions] against the labels of [labels, examples, dimensions]."""
        votes, texts = (squash(each @ self.weight + self.bias) for each in (examples, texts))
        labels = nn.functional.normalize(getattr(self, self.pooling)(votes), dim=1)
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
