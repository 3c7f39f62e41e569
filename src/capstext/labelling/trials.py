"""Train the model of each point of a curve, and score it on the same examples as the others."""

import logging
import random
from typing import NamedTuple

from capstext.config.effort import DEFAULT_EFFORT
from capstext.data.splits import Split
from capstext.families import AUTO
from capstext.labelling.judge import Judge, Panel, among
from capstext.outputs import output_of
from capstext.outputs.output import Output
from capstext.outputs.scores import HeldOut
from capstext.training.blending.allowance import SCORED_SHARE, covering_order, has_every_label
from capstext.training.blending.budget import cost_of
from capstext.training.blending.weighing import ScoredPart, weigh
from capstext.training.recipes import FAST, FEW_SHOT

logger = logging.getLogger(__name__)


class Scored(NamedTuple):
    output: Output
    held_out: HeldOut


class Trial:
    """Scores a model of one part."""

    def __init__(self, judge: Judge, folds: list[Split]) -> None:
        self.folds = folds  # each point trains on the first of their kept rows
        self.preset: str = judge.config.preset
        self._judge = judge

    def score(self, splits: list[Split], title: str) -> Scored:
        manifest, held_out, _ = _scored_part(self._judge, splits, title)
        return Scored(output_of(manifest), held_out)


class _TrialOfParts(Trial):
    """Weighs the quick part and the last encoder as `train` does, and scores the default effort.

    A smaller encoder between them would save time at prediction, and change the score little.
    """

    def __init__(self, panel: Panel, folds: list[Split], read: list[int]) -> None:
        """Take the numbers of the examples that the encoder may read."""
        super().__init__(panel.quick(), folds)
        self.preset = AUTO
        self._read = read
        self._encoder = panel.encoder_of(read)
        self._last_fitted: tuple[list[Split], ScoredPart] | None = None

    def score(self, splits: list[Split], title: str) -> Scored:
        parts = [_scored_part(self._judge, splits, f"{title} {FAST}")]
        own_splits = among(splits, self._read)
        if all(kept for kept, _ in own_splits):
            # Past the budget, a larger point may give the encoder no more examples.
            if not self._last_fitted or self._last_fitted[0] != own_splits:
                fitted = _scored_part(self._encoder, own_splits, f"{title} {FEW_SHOT}")
                self._last_fitted = own_splits, fitted
            parts.append(self._last_fitted[1])
        weighed = weigh(parts, fits_prior=not self._judge.corpus.weights)
        return Scored(output_of(weighed.manifest.at(DEFAULT_EFFORT)), weighed.balanced)


def trial_of(judge: Judge | Panel, folds: list[Split], draw: random.Random) -> Trial:
    """Take folds whose training rows are in the order in which the points add them."""
    if isinstance(judge, Judge):
        return Trial(judge, folds)
    corpus, allowance = judge.corpus, judge.allowance()
    if allowance.covers_all():
        return _TrialOfParts(judge, folds, list(range(len(corpus))))

    # One fold holds about as much as the encoder can afford to score. Of each label it learns from
    # the rows that the points add first, so one sample serves them all.
    kept, held = folds[0]
    scored = sorted(allowance.take(draw.sample(held, len(held)), up_to=SCORED_SHARE))
    learned = allowance.take(covering_order(corpus, kept))
    if not (scored and has_every_label(corpus.select(learned), corpus.select(kept))):
        logger.info("Scoring fast alone, as the encoder has no time for a text of each label.")
        return Trial(judge.quick(), folds)
    logger.info(
        "The quick part learns from all of each point's %ss, and the encoder from at most %s.",
        corpus.unit.example_name,
        f"{len(learned):,}",
    )
    return _TrialOfParts(judge, [(kept, scored)], learned + scored)


def _scored_part(judge: Judge, splits: list[Split], title: str) -> ScoredPart:
    calibrated, _ = judge.cross_validate(splits, title)
    assert calibrated.held_out
    return ScoredPart(calibrated.manifest, calibrated.held_out, cost_of(judge.pretrained.sources))
