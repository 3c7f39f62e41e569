"""Direct votes for the labels, from a weighted mean of a text's word states.

This is linear discriminant analysis with shrinkage. It has a closed form, and with two or three
examples of a label it is far steadier than anything trained by gradients.
"""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from capstext.nn.onnx.graph import Value
from capstext.nn.onnx.layers import GraphInputs
from capstext.scoring.discriminant import SHRINKAGE

_EPSILON = 1e-12
_KEPT_AXES = 512
# A text's opening is its first words, with weights that fall from this number to 1. They often say
# what kind of text it is, such as which question, and a plain mean drowns them.
OPENING_WORDS = 4


class LinearVotes(nn.Module):
    """Labels score the centred mean, in which each encoder layer's part has a fixed length.

    Unless they are `aligned`, the mean is a plain one and the parts are equal.
    """

    centre: Tensor  # [dimensions]
    means: Tensor  # [labels, dimensions]
    counts: Tensor  # [labels, 1], of the examples behind each mean
    weight: Tensor  # [labels, dimensions]
    scatter_table: Tensor  # [axes, dimensions]: the main axes of the scatter, for `--init`
    parts: Tensor  # [dimensions, parts], 1 where a dimension belongs to a part
    shares: Tensor  # [parts], of the squared length of the whole
    opening: Tensor  # [1]: the weight of a text's opening, against the plain mean

    def __init__(self, widths: Sequence[int], labels: int, *, aligned: bool = False) -> None:
        super().__init__()
        self.widths = widths
        self.aligned = aligned
        size = sum(widths)
        self.register_buffer("means", torch.zeros(labels, size))
        self.register_buffer("weight", torch.zeros(labels, size))
        self.register_buffer("scatter_table", torch.zeros(min(_KEPT_AXES, size), size))
        self.register_buffer("centre", torch.zeros(size))
        self.register_buffer("counts", torch.zeros(labels, 1))
        parts = torch.eye(len(widths)).repeat_interleave(torch.tensor(widths), dim=0)
        self.register_buffer("parts", parts, persistent=False)
        equal_shares = torch.full((len(widths),), 1 / len(widths))
        self.register_buffer("shares", equal_shares, persistent=aligned)
        self.register_buffer("opening", torch.zeros(1), persistent=aligned)

    @property
    def is_new(self) -> bool:
        return not self.counts.any()

    @property
    def bias(self) -> Tensor:
        """Return [labels]. A label without examples scores as if its mean were far from all."""
        has_examples = self.counts[:, 0] > 0
        return -torch.where(has_examples, (self.weight * self.means).sum(1), 1.0) / 2

    def directions(self, means: Tensor) -> Tensor:
        """Turn texts' mean states, [texts, dimensions], into unit vectors."""
        centred = means - self.centre
        squares = centred.square() @ self.parts / self.shares + _EPSILON  # [texts, parts]
        return centred * (squares.rsqrt() @ self.parts.T)

    def forward(self, means: Tensor) -> Tensor:
        return self.directions(means) @ self.weight.T + self.bias

    def fit(self, means: Tensor, targets: Tensor, names: Tensor, is_named: Tensor) -> None:
        """Learn from texts' `means` and their weighted `targets`, [texts, labels].

        `names` [labels, dimensions] are those of the labels' own names, each of which counts as one
        more example where `is_named`. What was learned before is kept, and added to.
        """
        if self.is_new:
            self.centre.copy_(means.mean(0))
        directions = self.directions(means)  # [texts, dimensions]
        counts = targets.sum(0)[:, None]  # [labels, 1]
        sums = targets.T @ directions  # [labels, dimensions]

        # The scatter is that of each text around the mean of its own labels.
        label_means = sums / counts.clamp_min(_EPSILON)
        own_means = targets @ label_means / targets.sum(1, keepdim=True).clamp_min(_EPSILON)
        text_weights = targets.amax(1, keepdim=True)
        residues = ((directions - own_means) * text_weights.sqrt()).double()
        earlier_axes = self.scatter_table[self.scatter_table.any(1)]
        residues = torch.cat([residues, earlier_axes.double()])
        axes = main_axes(residues.float())[: len(self.scatter_table)]
        self.scatter_table[: len(axes)] = axes

        # A name counts once, when its label is first learned.
        name_counts = (is_named[:, None] & (self.counts == 0)).float()  # [labels, 1]
        sums += self.means * self.counts + self.directions(names) * name_counts
        self.counts += counts + name_counts
        self.means.copy_(sums / self.counts.clamp_min(_EPSILON))
        self.weight.copy_(shrunk_solution(residues, self.means.double().T).T)

    def adopt(
        self,
        *,
        weight: Tensor,
        bias: Tensor,
        centre: Tensor,
        means: Tensor,
        counts: Tensor,
        residues: Tensor,
    ) -> None:
        """Take over a classifier that was fitted elsewhere, and what `fit` needs to go on from it.

        `bias` and `counts` are [labels], and `residues` are rows with the scatter within labels.
        """
        # The bias follows from the means, so each is moved along its weights until that agrees.
        # Adding the same to every bias changes no probability, and lets them move less.
        gaps = -2 * bias - (weight * means).sum(1)
        steps = (gaps - gaps.mean()) / weight.square().sum(1).clamp_min(_EPSILON)
        self.means.copy_(means + steps[:, None] * weight)
        self.weight.copy_(weight)
        self.centre.copy_(centre)
        self.counts.copy_(counts[:, None])
        axes = main_axes(residues)[: len(self.scatter_table)]
        self.scatter_table[: len(axes)] = axes

    def to_onnx(self, inputs: GraphInputs) -> Value:
        """Add the votes, [batch, labels]."""
        centred, scales = self._centred_and_scales(inputs)
        return (centred.sum(1) * scales @ self.weight.T + self.bias).reshape(0, -1)

    def terms_to_onnx(self, inputs: GraphInputs) -> tuple[Value, Value]:
        """Add the bias, [labels], and each word's votes, [batch, labels, positions].

        Both are measured from the mean over all labels.
        """
        centred, scales = self._centred_and_scales(inputs)
        terms = centred * scales @ (self.weight - self.weight.mean(0)).T
        bias = inputs.graph.op("Identity", self.bias - self.bias.mean())
        return bias, terms.transpose(0, 2, 1)

    def _centred_and_scales(self, inputs: GraphInputs) -> tuple[Value, Value]:
        """Return each word's part of the centred mean, and the mean's scales, [batch, 1, ...]."""
        centred = (inputs.vectors - self.centre) * self._word_weights(inputs.mask)
        mean = centred.sum(1)
        squares = mean * mean @ (self.parts / self.shares) + _EPSILON
        return centred, squares.op("Sqrt").op("Reciprocal") @ self.parts.T

    def _word_weights(self, mask: Value) -> Value:
        """Return each word's weight in the mean, [batch, positions, 1]."""
        even = mask / mask.sum(1)
        if not self.opening:
            return even
        places = mask.op("CumSum", 1)  # the first word's is 1
        falling = (places * -1.0 + (OPENING_WORDS + 1.0)).op("Relu") * mask
        return even * (1 - self.opening) + falling / falling.sum(1) * self.opening


def main_axes(residues: Tensor) -> Tensor:
    """Return orthogonal rows with the same scatter as `residues`, the longest first."""
    if len(residues) < residues.shape[1]:
        mixtures: Tensor = torch.linalg.eigh(residues @ residues.T).eigenvectors
        return (mixtures.T @ residues).flip(0)
    variances, axes = torch.linalg.eigh(residues.T @ residues)
    scaled: Tensor = axes * variances.clamp_min(0).sqrt()
    return scaled.T.flip(0)


def shrunk_solution(residues: Tensor, means: Tensor) -> Tensor:
    """Return s (RᵀR + sI)⁻¹ means, by way of the rows if they are fewer than the dimensions."""
    is_wide = len(residues) < residues.shape[1]
    gram = residues @ residues.T if is_wide else residues.T @ residues
    gram.diagonal().add_(SHRINKAGE)
    factor = torch.linalg.cholesky(gram)
    if is_wide:
        return means - residues.T @ torch.cholesky_solve(residues @ means, factor)
    return SHRINKAGE * torch.cholesky_solve(means, factor)
