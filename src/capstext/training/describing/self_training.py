"""Sort a pile of texts among described labels, and let each label learn from those that it gets.

Each label has a prototype: the direction of its description, plus those of any labelled rows and
of its share of the pile. A text scores by discriminant analysis, as in `nn/linear_votes.py`.

The texts are centred on their own mean, which lies nearest to the commonest label. Scoring them as
if it lay between the labels would split that label's texts among all. So every round also
estimates the labels' shares, by expectation maximisation, and moves the origin to suit them.

A few labelled rows are seldom typical, and the pile follows wherever they pull a prototype. So they
count for little in it, unless they contradict its description, and correct the result afterwards.
"""

from dataclasses import dataclass, replace
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn.functional import normalize

from capstext.nn.linear_votes import shrunk_solution
from capstext.training.describing.confidence import honest_scale
from capstext.training.describing.correction import correction

# How much these count in a prototype, beside the description.
ROW_WEIGHT = 0.35  # of each labelled row, at most
_TEXTS_FOR_FULL_ROWS = 12  # of the pile for each label; with more, a row counts for less
_PILE_WEIGHT = 1.6
_SMALL_PILE = 100  # one of this many texts counts half as much

# A description loses its weight to the label's rows, from the first to the second of these leads
# in probability that it lets another label have on them. Hard rows alone give no such lead.
_LEADS = 0.3, 0.75
_NEUTRAL_ROWS = 3  # imagined, so that one or two odd rows overturn nothing

# The pile counts as this many labelled rows in the scatter within the labels. That scatter keeps a
# prototype from drifting along whatever else varies most, such as the length of an e-mail.
_PILE_IN_SCATTER = 50

# The logits' standard deviation in each round. The first rounds only settle the shares, and the
# others also move the prototypes, at first on soft answers so that early mistakes can be undone.
_SHARPNESS_AT_FIRST = 3.0
_SETTLING = (4.0,) * 10
_MOVING = (2.0, 2.7, 3.3, 4.0, 4.0)

# Centring cannot tell a common label from one whose description is near to everything. So the
# uncentred cosines keep a say in the shares, as this many texts, and in the biases.
_TEXTS_OF_FIRST_SHARES = 30
_COSINE_BIAS = 0.2
_SHARE_FLOOR = 0.04  # added to each, since differences between small shares are mostly noise

_EPSILON = 1e-9


@dataclass(frozen=True, kw_only=True)
class Evidence:
    """Texts and descriptions are unit vectors, each kind centred on its own mean."""

    texts: Tensor  # [texts, dimensions]: the labelled rows, and then the pile
    targets: Tensor  # [labelled rows, labels], in which each row has its weight
    descriptions: Tensor  # [labels, dimensions]
    cosines: Tensor  # [texts, labels], between the texts and the descriptions before centring
    axes: Tensor  # [axes, dimensions]: the orthonormal directions in which the texts vary most


class Sorter(NamedTuple):
    """A linear classifier, whose logits are as sure as it has reason to be."""

    weight: Tensor  # [labels, dimensions]
    bias: Tensor  # [labels]
    means: Tensor  # [labels, dimensions], of the texts that each label was given
    residues: Tensor  # [any, dimensions], whose scatter is that within the labels

    def logits(self, texts: Tensor) -> Tensor:
        return texts @ self.weight.T + self.bias


def self_train(evidence: Evidence) -> Sorter:
    texts, targets = evidence.texts, evidence.targets
    rows = texts[: len(targets)]
    no_distrust = torch.zeros(targets.shape[1], 1)
    sorter, first_answers = _sort(replace(evidence, targets=targets[:0]), no_distrust)
    if len(rows):
        sorter, first_answers = _sort(evidence, _distrust(sorter.logits(rows), targets))
    scale = honest_scale(texts, sorter.logits(texts), first_answers)
    sorter = sorter._replace(weight=scale * sorter.weight, bias=scale * sorter.bias)
    if not len(rows):
        return sorter
    change = correction(rows, targets, sorter.logits(rows), sorter.residues)
    return sorter._replace(weight=sorter.weight + change)


def _sort(evidence: Evidence, distrust: Tensor) -> tuple[Sorter, Tensor]:
    """Return the last round's sorter, and the texts' answers before any prototype had moved."""
    rounds = _Rounds(evidence, distrust)
    for sharpness in _SETTLING:
        sorter = rounds.step(sharpness, moves=False)
    first_answers = sorter.logits(evidence.texts).argmax(1)
    for sharpness in _MOVING:
        sorter = rounds.step(sharpness, moves=True)
    return sorter, first_answers


def _distrust(logits: Tensor, targets: Tensor) -> Tensor:
    """Return how far each label's rows contradict its description, [labels, 1], from 0 to 1.

    `logits`, [rows, labels], are from a sorter that has not seen the rows' labels.
    """
    confusion = targets.T @ logits.softmax(1) / (targets.sum(0)[:, None] + _NEUTRAL_ROWS)
    leads = confusion.amax(1) - confusion.diagonal()
    least, most = _LEADS
    return ((leads[:, None] - least) / (most - least)).clamp(0, 1)


class _Rounds:
    """Holds each text's probabilities, [texts, labels], from one round to the next."""

    def __init__(self, evidence: Evidence, distrust: Tensor) -> None:
        self._evidence = evidence
        texts, targets = evidence.texts, evidence.targets
        self._centre = texts.mean(0)
        self._on_axes = texts @ evidence.axes.T

        self._descriptions = (1 - distrust) * evidence.descriptions
        texts_per_label = (len(texts) - len(targets)) / targets.shape[1]
        share = _TEXTS_FOR_FULL_ROWS / max(texts_per_label, _TEXTS_FOR_FULL_ROWS)
        self._row_weights = ROW_WEIGHT * (share + (1 - share) * distrust)  # [labels, 1]

        rows = texts[: len(targets)]
        self._row_counts = targets.sum(0)[:, None]  # [labels, 1]
        self._row_sums = targets.T @ rows
        self._row_answers = normalize(targets, p=1, dim=1)
        own_means = self._row_answers @ (self._row_sums / self._row_counts.clamp_min(_EPSILON))
        self._row_residues = (rows - own_means) * targets.sum(1, keepdim=True).sqrt()

        cosines = _relative(evidence.cosines)
        cosines = cosines / (cosines.std(0).mean() + _EPSILON)
        self._cosine_bias = _COSINE_BIAS * cosines.mean(0)
        self._probabilities = self._with_labels((_SHARPNESS_AT_FIRST * cosines).softmax(1))
        self._first_shares = self._probabilities.mean(0)

    def step(self, sharpness: float, *, moves: bool) -> Sorter:
        texts = self._evidence.texts
        prototypes = self._prototypes(moves)
        weight, means, residues = prototypes, prototypes, self._row_residues
        if moves:
            means = _weighted_means(self._probabilities, texts)
            residues = torch.cat([self._pile_residues(means), residues])
            weight = shrunk_solution(residues.double(), prototypes.double().T).T.float()
        uncentred = texts @ weight.T
        scores = uncentred - weight @ self._centre
        scale = sharpness / (_relative(scores).std() + _EPSILON)
        shares = self._shares()
        offsets = self._offsets(scores, prototypes @ weight.T, shares) - weight @ self._centre
        bias = scale * offsets + (shares + _SHARE_FLOOR).log() + self._cosine_bias
        self._probabilities = self._with_labels((scale * uncentred + bias).softmax(1))
        return Sorter(scale * weight, bias, means, residues)

    def _with_labels(self, probabilities: Tensor) -> Tensor:
        return torch.cat([self._row_answers, probabilities[len(self._row_answers) :]])

    def _shares(self) -> Tensor:
        counts = self._probabilities.sum(0) + _TEXTS_OF_FIRST_SHARES * self._first_shares
        return counts / counts.sum()

    def _prototypes(self, with_pile: bool) -> Tensor:
        texts = self._evidence.texts
        # Squaring lets the surest texts count most.
        means = _weighted_means(self._probabilities.square(), texts)
        origin = means.mean(0)
        of_rows = self._row_sums - self._row_counts * origin
        prototypes = self._descriptions + self._row_weights * of_rows
        if with_pile:
            weight = _PILE_WEIGHT * len(texts) / (len(texts) + _SMALL_PILE)
            prototypes = prototypes + weight * normalize(means - origin)
        return normalize(prototypes)

    def _pile_residues(self, means: Tensor) -> Tensor:
        """Return rows with the scatter of all the texts around their labels' means."""
        axes = self._evidence.axes
        means = means @ axes.T
        between = means.T @ (means * self._probabilities.sum(0)[:, None])
        within = (self._on_axes.T @ self._on_axes - between) / len(self._on_axes)
        variances, directions = torch.linalg.eigh(_PILE_IN_SCATTER * within)
        residues: Tensor = (directions * variances.clamp_min(0).sqrt()).T @ axes
        return residues

    def _offsets(self, scores: Tensor, likeness: Tensor, shares: Tensor) -> Tensor:
        """Return each label's score of the mean text, were the origin between the labels.

        `likeness`, [labels, labels], has each prototype's scores. A text is taken to lie at one
        distance from the origin towards its label's prototype, which least squares estimates.
        """
        given = self._probabilities.mean(0)
        covariance = ((self._probabilities - given) * scores).sum(1).mean()
        variance = given @ likeness.diagonal() - given @ likeness @ given
        distance = (covariance / (variance + _EPSILON)).clamp(0, 1)
        return distance * (shares @ likeness)


def _weighted_means(weights: Tensor, texts: Tensor) -> Tensor:
    """Take [texts, labels] and [texts, dimensions]."""
    return normalize(weights, p=1, dim=0, eps=1e-30).T @ texts


def _relative(scores: Tensor) -> Tensor:
    return scores - scores.mean(1, keepdim=True)
