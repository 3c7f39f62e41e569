"""Losses. Targets are label numbers [rows], or probabilities [rows, labels]."""

from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits, cross_entropy

from capstext.config import Config
from capstext.nn.functional import margin_loss
from capstext.nn.heads import TEXT_SCALE
from capstext.nn.paper.layers import LENGTH_SCALE
from capstext.training.examples import IGNORED


def even_score(config: Config) -> float:
    """The score at which one of several labels is as likely as not. Lengths are never negative."""
    if config.arch != "capsule":
        return 0.0
    return LENGTH_SCALE / 2 if config.uses_margin_loss else TEXT_SCALE


def summed_loss(scores: Tensor, targets: Tensor, config: Config, *, several: bool) -> Tensor:
    """With `several`, each label is a question of its own."""
    if several:
        if config.uses_margin_loss:
            return margin_loss(scores / LENGTH_SCALE, targets) * len(targets)
        wanted = targets * (1 - config.label_smoothing) + config.label_smoothing / scores.shape[1]
        logits = scores - even_score(config)
        return binary_cross_entropy_with_logits(logits, wanted, reduction="sum")
    if not config.uses_margin_loss:
        return cross_entropy(
            scores, targets, reduction="sum", label_smoothing=config.label_smoothing
        )
    labelled = targets != IGNORED
    if not labelled.any():
        return scores.sum() * 0
    return margin_loss(scores[labelled] / LENGTH_SCALE, targets[labelled]) * labelled.sum()


def count_right(scores: Tensor, targets: Tensor, config: Config) -> int:
    if targets.dim() == 2:
        return int(((scores > even_score(config)) == targets.bool()).all(1).sum())
    return int((scores.argmax(1) == targets).sum())
