"""Let labelled rows mend a linear classifier where it gets them wrong, and leave the rest alone.

This is logistic regression that is drawn towards the classifier's weights, and not towards zero.
People label a file's first rows, or the hard ones that `suggest` chose. The mean of those may lie
far from their label's, but their mistakes still show which way a border should move.
"""

import torch
from scipy.optimize import minimize
from torch import Tensor

from capstext.scoring.discriminant import SHRINKAGE
from capstext.text.sequences import Doubles

_VARIANCE = 15.0  # of a weight's change, as it is expected before any row is seen
_MAX_STEPS = 30


def correction(rows: Tensor, targets: Tensor, logits: Tensor, residues: Tensor) -> Tensor:
    """Return what to add to the weights, [labels, dimensions].

    `rows` is [rows, dimensions], and the weighted `targets` and their `logits` are [rows, labels].
    A change costs more along the `residues`, [any, dimensions], in which texts vary within labels.
    """
    shape = targets.shape[1], rows.shape[1]

    def loss_and_slopes(flat: Doubles) -> tuple[float, Doubles]:
        change = torch.from_numpy(flat).float().view(shape)
        log_probabilities = (logits + rows @ change.T).log_softmax(1)
        errors = log_probabilities.exp() * targets.sum(1, keepdim=True) - targets
        pull = (change + change @ residues.T @ residues / SHRINKAGE) / _VARIANCE
        loss = (change * pull).sum() / 2 - (targets * log_probabilities).sum()
        return float(loss), (errors.T @ rows + pull).flatten().double().numpy()

    start = torch.zeros(shape).flatten().double().numpy()
    options = {"maxiter": _MAX_STEPS, "ftol": 1e-4, "maxcor": 5}
    best = minimize(loss_and_slopes, start, jac=True, method="L-BFGS-B", options=options).x
    return torch.from_numpy(best).float().view(shape)
