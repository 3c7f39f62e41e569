"""Keep a self-trained classifier from looking surer than it is, with no labels to calibrate on."""

import torch
from torch import Tensor

# A model that learns from its own answers grows too sure of them. This much of its logits is kept.
_MAX_SCALE = 0.4
_MIN_SCALE = 0.05
_NEIGHBOURS = 3
_MAX_JUDGED = 1000  # texts, whose neighbours are looked for


def honest_scale(texts: Tensor, logits: Tensor, first_answers: Tensor) -> float:
    """Find how far to shrink the logits, for the mean confidence to be under the likely accuracy.

    There are two signs of a low accuracy, and the worse one counts. Where the pile overturns many
    of the descriptions' own answers, both are often wrong. And where texts that are alike get
    different answers, the labels do not follow what the encoders see.
    """
    answers = logits.argmax(1)
    kept_share = float((answers == first_answers).float().mean())
    accuracy = min(kept_share**2, _agreement_of_neighbours(texts, answers))
    for scale in torch.linspace(_MAX_SCALE, _MIN_SCALE, 36).tolist():
        if (scale * logits).softmax(1).amax(1).mean() <= accuracy:
            break
    return float(scale)


def _agreement_of_neighbours(texts: Tensor, answers: Tensor) -> float:
    """Take unit vectors, [texts, dimensions], and their labels' numbers, [texts]."""
    judged = slice(None, None, 1 + len(texts) // _MAX_JUDGED)
    nearest = (texts[judged] @ texts.T).topk(min(1 + _NEIGHBOURS, len(texts))).indices
    neighbours = nearest[:, 1:]  # the nearest is the text itself
    return float((answers[neighbours] == answers[judged, None]).float().mean())
