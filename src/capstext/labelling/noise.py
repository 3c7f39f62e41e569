"""From held-out scores to the chance that each given label is wrong.

The given label is taken to be the true one, except for a share of mistakes. That share and the
scores' scale are fitted together by maximum likelihood, and Bayes' rule then gives the chance. A
calibration that took every label as true would be too unsure of itself to doubt any.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize
from scipy.special import expit, logsumexp, softmax

Array = NDArray[Any]
Marks = NDArray[np.bool_]  # [rows, labels], true for the labels of each row's answer

# People mostly mistake a label for a similar one. No fit can tell that from the model's own errors,
# so this much is added to the rate at which a label is given in place of each other one.
_NEAR_MISSES = 0.01
_USUAL_LOG_ODDS = -2.2  # of twice the share of mistakes, which is so about a twentieth
_MAX_FITTED_SCORES = 500_000
_LOWEST_CUT = 1 / 3


class Judgement(NamedTuple):
    chances: Array  # [rows], that the given answer is wrong
    suggested: Marks  # the likeliest answer other than the given one


def judge_labels(scores: Array, given: Marks, near_misses: float = _NEAR_MISSES) -> Judgement:
    """Judge rows that have one label each. `scores` are logits of any scale, [rows, labels]."""
    others, sample = max(scores.shape[1] - 1, 1), _sample(scores)
    spread = float(scores[sample].std(1).mean()) or 1.0
    fitted, marks = scores[sample].astype(float) / spread, given[sample]

    def cost(values: Array) -> float:
        logits, share = fitted * np.exp(values[0]), expit(values[1]) / 2
        own = np.exp(logits[marks] - logsumexp(logits, 1))
        likelihoods = (1 - share) * own + share * (1 - own) / others
        strays = (values[0] - 1) ** 2 + (values[1] - _USUAL_LOG_ODDS) ** 2
        return float(strays / 2 - np.log(likelihoods).sum())

    log_scale, log_odds = minimize(cost, [1, _USUAL_LOG_ODDS], bounds=[(-5, 5), (-9, 9)]).x
    scale, share = np.exp(log_scale) / spread, expit(log_odds) / 2
    parts = zip(*(np.array_split(each, sample.step) for each in (scores, given)), strict=True)
    own = np.concatenate([softmax(part * scale, 1)[marks] for part, marks in parts])
    wrong = (1 - own) * (share / others + near_misses)
    suggested = np.zeros_like(given)
    suggested[np.arange(len(given)), np.where(given, -np.inf, scores).argmax(1)] = True
    return Judgement(wrong / (wrong + (1 - share) * own + 1e-12), suggested)


def judge_sets(scores: Array, given: Marks) -> Judgement:
    """Judge sets of labels, of which any may be missing or may not belong.

    `scores` are calibrated logits, [rows, labels]. A mistake is taken to remove a label about as
    often as to add one.
    """
    sample = _sample(scores)
    fitted, marks = scores[sample].astype(float), given[sample]
    absent_per_present = max((~given).sum(), 1) / max(given.sum(), 1)

    def rates(log_odds: float, added: float) -> tuple[float, float]:
        missed = float(expit(log_odds)) / 2
        return missed + added, min(missed / absent_per_present + added / 3, 0.5)

    def cost(values: Array) -> float:
        true, (missed, stray) = expit(fitted * np.exp(values[0]) + values[1]), rates(values[2], 0)
        marked = true * (1 - missed) + (1 - true) * stray
        strays = np.square(values - [0, 0, _USUAL_LOG_ODDS]).sum()
        return float(strays / 2 - np.log(np.where(marks, marked, 1 - marked)).sum())

    bounds = [(-3, 3), (-20, 20), (-9, 9)]
    log_scale, offset, log_odds = minimize(cost, [0, 0, _USUAL_LOG_ODDS], bounds=bounds).x
    probabilities = expit(scores * float(np.exp(log_scale)) + float(offset))
    missed, stray = rates(log_odds, _NEAR_MISSES)
    present = probabilities * np.where(given, 1 - missed, missed)
    absent = (1 - probabilities) * np.where(given, stray, 1 - stray)
    wrong = np.where(given, absent, present) / (present + absent)
    chances = wrong.max(1)
    suggested = given ^ (wrong >= np.minimum(chances, 0.5)[:, None])
    if given.any(1).all():  # no text may be left without a label
        (bare,) = np.logical_not(suggested.any(1)).nonzero()
        suggested[bare, np.where(given, -np.inf, scores)[bare].argmax(1)] = True
    return Judgement(chances, suggested)


def cut_of(chances: Array) -> float:
    """Return the least chance to list. A list's expected F1 is highest at half that F1."""
    found = np.sort(chances)[::-1].cumsum()
    best = (2 * found / (np.arange(1, len(found) + 1) + chances.sum())).max(initial=0)
    return max(float(best) / 2, _LOWEST_CUT)


def _sample(scores: Array) -> slice:
    return slice(None, None, 1 + scores.size // _MAX_FITTED_SCORES)
