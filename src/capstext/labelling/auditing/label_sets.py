"""The chance that a text's set of labels is wrong. This is all of multi-label auditing."""

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit

from capstext.data.labels import Label
from capstext.labelling.auditing.noise import (
    ALL_ROWS,
    NEAR_MISSES,
    USUAL_LOG_ODDS,
    Judgement,
    Marks,
    Noise,
    Reals,
    Rows,
    sample_of,
)


class LabelSetNoise(Noise):
    """Any label may be missing, or may not belong. A mistake is as likely to do either."""

    def as_answer(self, labels: list[Label]) -> Label | list[Label]:
        return labels

    def scale_of(self, scores: Reals, given: Marks) -> float:
        return _fit(scores, given)[0]

    def loss(self, logits: Reals, given: Marks, log_odds: float) -> float:
        return _loss(logits, given, log_odds)

    def judge(self, scores: Reals, given: Marks, fair: Rows = ALL_ROWS) -> Judgement:
        """Take calibrated logits, [rows, labels]."""
        scale, offset, log_odds = _fit(scores[fair], given[fair])
        missed, stray = _mistake_rates(log_odds, given[fair], NEAR_MISSES)
        probabilities = expit(scores * scale + offset)
        # The chances of what was given together with each of the two truths.
        if_present = probabilities * np.where(given, 1 - missed, missed)
        if_absent = (1 - probabilities) * np.where(given, stray, 1 - stray)
        label_chances = np.where(given, if_absent, if_present) / (if_present + if_absent)
        chances = label_chances.max(1)

        # Change each label that is probably wrong, or else the most doubtful one.
        is_changed = label_chances >= np.minimum(chances, 0.5)[:, None]
        suggested = given ^ is_changed
        if given.any(1).all():  # no text may be left without a label
            bare = np.flatnonzero(~suggested.any(1))
            suggested[bare, np.where(given, -np.inf, scores)[bare].argmax(1)] = True
        return Judgement(chances, suggested)


def _fit(scores: Reals, given: Marks) -> tuple[float, float, float]:
    """Fit the scores' scale and offset, and the log odds of a mistake."""
    sample = sample_of(scores)
    logits, marks = scores[sample].astype(float), given[sample]
    usual = [0, 0, USUAL_LOG_ODDS]

    def cost(values: Reals) -> float:
        log_scale, offset, log_odds = values
        prior_penalty = np.square(values - usual).sum() / 2
        return float(prior_penalty + _loss(logits * np.exp(log_scale) + offset, marks, log_odds))

    log_scale, offset, log_odds = minimize(cost, usual, bounds=[(-3, 3), (-20, 20), (-9, 9)]).x
    return float(np.exp(log_scale)), float(offset), log_odds


def _loss(logits: Reals, given: Marks, log_odds: float) -> float:
    belongs = expit(logits)
    missed, stray = _mistake_rates(log_odds, given, 0)
    is_given = belongs * (1 - missed) + (1 - belongs) * stray
    return float(-np.log(np.where(given, is_given, 1 - is_given)).sum())


def _mistake_rates(log_odds: float, given: Marks, near_misses: float) -> tuple[float, float]:
    """Return how often a label that belongs is missed, and one that does not is given."""
    present = int(np.count_nonzero(given))
    absent_per_present = max(given.size - present, 1) / max(present, 1)
    missed = float(expit(log_odds)) / 2
    return missed + near_misses, min(missed / absent_per_present + near_misses / 3, 0.5)
