"""Encoders give each position its context: [batch, positions, width] -> [..., features].

What they return at padded positions is arbitrary, and never affects a real one.
"""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from capstext.nn.convolution import convolve
from capstext.nn.dropout import PooledDropout


class ConvolutionEncoder(nn.Module):
    """Residual convolutions of width 3, each after a layer norm."""

    def __init__(self, width: int, *, dilations: Sequence[int], dropout: float) -> None:
        super().__init__()
        self.features = width
        self.dropout = PooledDropout(dropout)
        self.convolutions = nn.ModuleList(
            nn.Conv1d(width, width, 3, dilation=dilation) for dilation in dilations
        )

    def forward(self, vectors: Tensor, mask: Tensor) -> Tensor:
        keep = mask[..., None].to(vectors.dtype)
        for convolution in self.convolutions:
            assert isinstance(convolution, nn.Conv1d)
            normed = nn.functional.layer_norm(vectors, vectors.shape[-1:]) * keep
            (reach,) = convolution.dilation
            vectors = vectors + self.dropout(convolve(normed, convolution, (reach, reach)).relu())
        return vectors


class LstmEncoder(nn.Module):
    """One LSTM in each direction."""

    def __init__(self, width: int, *, size: int, dropout: float) -> None:
        super().__init__()
        self.features = 2 * size
        self.dropout = PooledDropout(dropout)
        self.rightward = nn.LSTM(width, size, batch_first=True)
        self.leftward = nn.LSTM(width, size, batch_first=True)

    def forward(self, vectors: Tensor, mask: Tensor) -> Tensor:
        # Reversing each text within its own length keeps padding last, and is faster than packing.
        positions = torch.arange(mask.shape[1], device=mask.device)
        mirror = ((mask.sum(1, keepdim=True) - 1 - positions) % mask.shape[1])[..., None]
        leftward = self.leftward(vectors.take_along_dim(mirror, 1))[0].take_along_dim(mirror, 1)
        states: Tensor = self.dropout(torch.cat([self.rightward(vectors)[0], leftward], -1))
        return states
