"""Choose what the linear votes attend to: which encoder layers, and how much a text's opening.

Discriminant analysis cannot learn that from a few dozen rows, as it must estimate every dimension.
But a handful of numbers can be measured on them. Each choice is judged by its **alignment**: how
closely the similarity of two texts follows the agreement of their labels (Cortes et al., 2012).
"""

from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn.functional import normalize

_OPENING_WEIGHTS = (0.0, 0.15, 0.3, 0.5, 0.7)
_MAX_TEXTS = 500  # since the work grows with the pairs


class Emphasis(NamedTuple):
    opening: float  # the weight of a text's opening, against the mean of all its words
    shares: Tensor  # [parts], of the squared length of a text's vector


def choose_emphasis(
    means: Tensor, openings: Tensor, targets: Tensor, widths: Sequence[int]
) -> Emphasis:
    """Judge texts' `means` and `openings`, [texts, dimensions], by `targets`, [texts, labels]."""
    labelled = targets.any(1).nonzero()[:, 0]
    # A file may be sorted by label, so evenly spaced rows might never share one.
    order = torch.randperm(len(labelled), generator=torch.Generator().manual_seed(0))
    rows = labelled[order[:_MAX_TEXTS]]
    means, openings = means[rows], openings[rows]
    agreement = _of_pairs(_centred(normalize(targets[rows])))

    def alignments(opening: float) -> Tensor:
        parts = torch.split(_centred(means.lerp(openings, opening)), list(widths), dim=1)
        return torch.stack([_of_pairs(normalize(part)) @ agreement for part in parts])

    table = torch.stack([alignments(each) for each in _OPENING_WEIGHTS])  # [weights, parts]
    squares = table.clamp_min(0).square()
    best = int(squares.sum(1).argmax())
    # Chance gives n texts an alignment of about 1 / n. Parts that have no more stay about equal.
    shares = squares[best] + 1 / max(len(rows), 1) ** 2
    return Emphasis(_OPENING_WEIGHTS[best], shares / shares.sum())


def _centred(values: Tensor) -> Tensor:
    return values - values.mean(0)


def _of_pairs(vectors: Tensor) -> Tensor:
    """Return the product of each two rows, [pairs], scaled so that a dot product correlates."""
    first, second = torch.triu_indices(len(vectors), len(vectors), offset=1)
    return normalize(_centred((vectors @ vectors.T)[first, second]), dim=0)
