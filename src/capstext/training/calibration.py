"""Choose the weights that turn scores into honest probabilities."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize
from scipy.special import log_softmax

from capstext.config import Config
from capstext.outputs.scores import Scores
from capstext.storage.bundle import Calibration
from capstext.text.bags import Integers

# How far, in natural logarithms, weights are expected to stray from the usual ones. This keeps a
# few dev examples, which may all be right, from making the model certain of everything.
_PRIOR_DEVIATION = 0.5
MAX_SCORES = 2_000_000


def usual_calibration(config: Config, labels: int) -> Calibration:
    """Return what dev data tends to choose, which is used as it is when there is none."""
    if config.linear_votes:
        return Calibration(network=0.7, ngrams=25.0)
    if config.ngram_votes:
        return Calibration(network=0.6, ngrams=0.6 + 0.5 * float(np.log(labels)))
    return Calibration()


def log_bounds(prior: NDArray[Any]) -> list[tuple[Any, Any]]:
    """Bound the weights' logarithms. Linear votes, which shrink with more data, need large ones."""
    return [(-8, 4 if usual < 2 else 9) for usual in prior]


def fit_calibration(scores: Scores, targets: Integers, likely: Calibration) -> Calibration:
    """Fit the most probable weights to held-out scores, skipping rows with a negative target."""
    labels = scores.network.shape[1]
    (rows,) = (targets >= 0).nonzero()
    rows = rows[:: 1 + len(rows) * labels // MAX_SCORES]
    parts = [scores.network] if scores.votes is None else [scores.network, scores.votes]
    stacked = np.stack([part[rows] for part in parts], -1).astype(float)  # [rows, labels, parts]
    chosen = np.arange(len(rows)), targets[rows]
    usual = likely.model_dump()
    prior = np.log(list(usual.values())[: len(parts)])

    def cost(log_weights: NDArray[Any]) -> float:
        negative_log_likelihood = -log_softmax(stacked @ np.exp(log_weights), 1)[chosen].sum()
        prior_penalty = np.square((log_weights - prior) / _PRIOR_DEVIATION).sum() / 2
        return float(negative_log_likelihood + prior_penalty) / max(len(rows), 1)

    weights = np.exp(minimize(cost, prior, bounds=log_bounds(prior)).x)
    return Calibration(**dict(zip(usual, weights.tolist(), strict=False)))
