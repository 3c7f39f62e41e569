"""The chance that a text's set of labels is wrong. This is all of multi-label auditing."""

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit

from capstext.data.labels import Label
from capstext.labelling.auditing.noise import (
    NEAR_MISSES,
    USUAL_LOG_ODDS,
    Judgement,
    Marks,
    Noise,
    Reals,
    sample_of,
)


class LabelSetNoise(Noise):
    """Any label may be missing, or may not belong. A mistake is as likely to do either."""

    def as_answer(self, labels: list[Label]) -> Label | list[Label]:
        return labels

    def judge(self, scores: Reals, given: Marks) -> Judgement:
        """Take calibrated logits, [rows, labels]."""
        absent_per_present = max((~given).sum(), 1) / max(given.sum(), 1)
        scale, offset, log_odds = _fit(scores, given, absent_per_present)
        missed, stray = _mistake_rates(log_odds, absent_per_present, NEAR_MISSES)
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


def _fit(scores: Reals, given: Marks, absent_per_present: float) -> tuple[float, float, float]:
    """Fit the scores' scale and offset, and the log odds of a mistake."""
    sample = sample_of(scores)
    logits, marks = scores[sample].astype(float), given[sample]
    usual = [0, 0, USUAL_LOG_ODDS]

    def cost(values: Reals) -> float:
        log_scale, offset, log_odds = values
        belongs = expit(logits * np.exp(log_scale) + offset)
        missed, stray = _mistake_rates(log_odds, absent_per_present, 0)
        is_given = belongs * (1 - missed) + (1 - belongs) * stray
        prior_penalty = np.square(values - usual).sum() / 2
        return float(prior_penalty - np.log(np.where(marks, is_given, 1 - is_given)).sum())

    log_scale, offset, log_odds = minimize(cost, usual, bounds=[(-3, 3), (-20, 20), (-9, 9)]).x
    return float(np.exp(log_scale)), float(offset), log_odds


def _mistake_rates(
    log_odds: float, absent_per_present: float, near_misses: float
) -> tuple[float, float]:
    """Return how often a label that belongs is missed, and one that does not is given."""
    missed = float(expit(log_odds)) / 2
    return missed + near_misses, min(missed / absent_per_present + near_misses / 3, 0.5)
