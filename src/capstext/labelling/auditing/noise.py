"""From held-out scores to the chance that each given label is wrong.

The given label is taken to be the true one, except for a share of mistakes. That share and the
scores' scale are fitted together by maximum likelihood, and Bayes' rule then gives the chance. A
calibration that took every label as true would be too unsure of itself to doubt any.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize
from scipy.special import expit, logsumexp, softmax

from capstext.data.labels import Label

Reals = NDArray[np.floating]
Marks = NDArray[np.bool_]  # [rows, labels], true for the labels of each row's answer
Rows = slice | NDArray[np.bool_]  # some of the rows

ALL_ROWS = slice(None)

# People mostly mistake a label for a similar one. No fit can tell that from the model's own errors,
# so this much is added to the rate at which a label is given in place of each other one.
NEAR_MISSES = 0.01
USUAL_LOG_ODDS = -2.2  # of twice the share of mistakes, which makes that about a twentieth
_MAX_FITTED_SCORES = 500_000
_LOWEST_CUT = 1 / 3


class Judgement(NamedTuple):
    chances: Reals  # [rows], that the given answer is wrong
    suggested: Marks  # the likeliest answer other than the given one


class Noise:
    """How people go wrong where each row has one label: they give another in its place."""

    def judge(self, scores: Reals, given: Marks, fair: Rows = ALL_ROWS) -> Judgement:
        """Judge every row, by what the `fair` ones show of the scores and of the mistakes."""
        return judge_labels(scores, given, fair)

    def scale_of(self, scores: Reals, given: Marks) -> float:
        """Find the factor that makes the scores logits of the true labels."""
        return float(_fit(scores, given)[0])

    def loss(self, logits: Reals, given: Marks, log_odds: float) -> float:
        """Return the given answers' negative log-likelihood, at these log odds of a mistake."""
        return _loss(logits, given, log_odds)

    def as_answer(self, labels: list[Label]) -> Label | list[Label]:
        """Put a row's labels in the form that an audit lists."""
        return labels[0]


def judge_labels(
    scores: Reals, given: Marks, fair: Rows = ALL_ROWS, near_misses: float = NEAR_MISSES
) -> Judgement:
    """Judge rows that have one label each. `scores` are logits of any scale, [rows, labels]."""
    other_labels = max(scores.shape[1] - 1, 1)
    scale, mistake_share = _fit(scores[fair], given[fair])

    # In parts as large as a sample, which bounds the memory.
    count = sample_of(scores).step
    parts = zip(np.array_split(scores, count), np.array_split(given, count), strict=True)
    of_given = np.concatenate([softmax(part * scale, 1)[marks] for part, marks in parts])
    if_wrong = (1 - of_given) * (mistake_share / other_labels + near_misses)
    if_right = (1 - mistake_share) * of_given

    suggested = np.zeros_like(given)
    best_others = np.where(given, -np.inf, scores).argmax(1)
    suggested[np.arange(len(given)), best_others] = True
    return Judgement(if_wrong / (if_wrong + if_right + 1e-12), suggested)


def _fit(scores: Reals, given: Marks) -> tuple[np.float64, np.float64]:
    """Fit the scale that makes logits of the scores, and the share of mistakes."""
    sample = sample_of(scores)
    spread = float(scores[sample].std(1).mean()) or 1.0
    standardised, marks = scores[sample].astype(float) / spread, given[sample]

    def cost(values: Reals) -> float:
        log_scale, log_odds = values
        prior_penalty = ((log_scale - 1) ** 2 + (log_odds - USUAL_LOG_ODDS) ** 2) / 2
        return float(prior_penalty + _loss(standardised * np.exp(log_scale), marks, log_odds))

    log_scale, log_odds = minimize(cost, [1, USUAL_LOG_ODDS], bounds=[(-5, 5), (-9, 9)]).x
    return np.exp(log_scale) / spread, expit(log_odds) / 2


def _loss(logits: Reals, given: Marks, log_odds: float) -> float:
    mistake_share = expit(log_odds) / 2
    other_labels = max(logits.shape[1] - 1, 1)
    of_given = np.exp(logits[given] - logsumexp(logits, 1))
    likelihoods = (1 - mistake_share) * of_given + mistake_share * (1 - of_given) / other_labels
    return float(-np.log(likelihoods).sum())


def cut_of(chances: Reals) -> float:
    """Return the lowest chance to list. A list's expected F1 is highest at half that F1."""
    expected_right = np.sort(chances)[::-1].cumsum()
    listed = np.arange(1, len(chances) + 1)
    best_f1 = (2 * expected_right / (listed + chances.sum())).max(initial=0)
    return max(float(best_f1) / 2, _LOWEST_CUT)


def sample_of(scores: Reals) -> slice:
    """Choose rows at even steps, few enough to fit to quickly."""
    return slice(None, None, 1 + scores.size // _MAX_FITTED_SCORES)
