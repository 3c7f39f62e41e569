"""What the objectives share in choosing the weights that turn scores into honest probabilities."""

from collections.abc import Callable, Sequence

import numpy as np
from scipy.optimize import minimize

from capstext.outputs.scores import HeldOut
from capstext.storage.manifest import Manifest
from capstext.text.sequences import MIN_PROBABILITY, Doubles

MAX_SCORES = 2_000_000  # of more than this many, a sample is used

# How far, in natural logarithms, weights are expected to stray from the usual ones. This keeps a
# few dev examples, which may all be right, from making the model certain of everything.
WEIGHT_DEVIATION = 0.5
# Beside row votes, a network may be worth as much as usual or, for pairs, next to nothing.
_DEVIATION_OF_ROWS = 1.0
# A few sentences share their topic and their words, and lack whole tags, so a tagger does better
# on those held out than on new text. It is therefore also calibrated on imagined words whose tags
# are random: this many, times the share of held-out words that were new to it.
_IMAGINED_WORDS = 35


def deviation_of_weights(manifest: Manifest) -> float:
    return _DEVIATION_OF_ROWS if manifest.has_row_votes else WEIGHT_DEVIATION


def imagined_words(held_out: HeldOut) -> float:
    if held_out.unseen is None:
        return 0.0
    return _IMAGINED_WORDS * float(held_out.unseen.mean())


def log_loss(probabilities: Doubles) -> float:
    return float(-np.log(np.maximum(probabilities, MIN_PROBABILITY)).sum())


def log_bounds(usual_logs: Doubles) -> list[tuple[float, float]]:
    """Bound the weights' logarithms. Linear votes, which shrink with more data, need large ones."""
    return [(-8, 4 if usual < 2 else 9) for usual in usual_logs]


def most_probable_weights(
    loss: Callable[[Doubles], float],
    usual: Sequence[float],
    rows: int,
    deviation: float = WEIGHT_DEVIATION,
) -> list[float]:
    """Find the weights that best suit both a negative log-likelihood and the usual ones."""
    prior = np.log(usual)

    def cost(log_weights: Doubles) -> float:
        prior_penalty = np.square((log_weights - prior) / deviation).sum() / 2
        return float(loss(np.exp(log_weights)) + prior_penalty) / max(rows, 1)

    best = minimize(cost, prior, bounds=log_bounds(prior)).x
    weights: list[float] = np.exp(best).tolist()
    return weights
