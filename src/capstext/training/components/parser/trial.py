"""Score and calibrate a parser on sentences that it has not learned from."""

import numpy as np
from pydantic import BaseModel

from capstext.components.parser import Parser
from capstext.components.parser.scores import right_arcs, tree_scores
from capstext.data.corpus import Corpus
from capstext.metrics import LabelScores
from capstext.text.parsing import Parses, calibrated
from capstext.text.sequences import Doubles
from capstext.training.objectives.calibration import log_loss, most_probable_weights

USUAL_CALIBRATION = 0.65, 0.75  # what held-out data tends to choose


class Trial(BaseModel):
    calibration: tuple[float, float]
    scores: tuple[float, float | None, dict[str, LabelScores], float]  # as in `TreeScores`


def try_parser(parser: Parser, held_out: Corpus) -> Trial:
    parses = Parses.join(parser.parse(held_out.inputs))
    is_scored, is_right = right_arcs(held_out.trees, parses)
    chances = parses.head_probabilities * parses.relation_probabilities

    def loss(weights: Doubles) -> float:
        confidences = calibrated(chances, *weights)
        return log_loss(np.where(is_right, confidences, 1 - confidences)[is_scored])

    power, factor = most_probable_weights(loss, USUAL_CALIBRATION, int(is_scored.sum()))
    parses = parses._replace(confidences=calibrated(chances, power, factor).astype(np.float32))
    return Trial(calibration=(power, factor), scores=tree_scores(held_out.trees, parses))
