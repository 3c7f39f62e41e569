"""Score and calibrate a parser on sentences that it has not learned from."""

from typing import NamedTuple

import numpy as np

from capstext.components.parser.scores import TreeScores, right_arcs, tree_scores
from capstext.data.checks import blocks, sentence_length
from capstext.data.corpus import Corpus
from capstext.outputs.scores import HeldOut
from capstext.scoring.parsing_scorer import read_block
from capstext.scoring.scorer import Scorer
from capstext.storage.manifest import Calibration, Manifest
from capstext.text.bags import Floats
from capstext.text.parsing import Parses, SentenceParser, calibrated
from capstext.text.sequences import Doubles
from capstext.training.objectives.calibration import log_loss, most_probable_weights
from capstext.training.objectives.softmax import fit_calibration
from capstext.training.objectives.targets import number_answers

Weights = tuple[float, float]

# What held-out data tends to choose.
USUAL_CALIBRATION = 0.55, 0.55
USUAL_TAG_WEIGHTS = 0.35, 0.4


class Trial(NamedTuple):
    calibration: Weights
    scores: TreeScores
    tag_scores: Floats  # [words, tags]


def try_parser(parser: SentenceParser, scorer: Scorer, held_out: Corpus) -> Trial:
    """`scorer` is the tagger's, whose encoder the parser shares if there is one."""
    parts, tag_scores = [], []
    for block in blocks(held_out.inputs, sentence_length):
        reading = read_block(parser, scorer, block)
        parts.append(parser.trees(reading))
        tag_scores.append(reading.tag_scores())
    parses = Parses.join(parts)
    is_scored, is_right = right_arcs(held_out.trees, parses)
    chances = parses.head_probabilities * parses.relation_probabilities

    def loss(weights: Doubles) -> float:
        confidences = calibrated(chances, *weights)
        return log_loss(np.where(is_right, confidences, 1 - confidences)[is_scored])

    power, factor = most_probable_weights(loss, USUAL_CALIBRATION, int(is_scored.sum()))
    parses = parses._replace(confidences=calibrated(chances, power, factor).astype(np.float32))
    return Trial((power, factor), tree_scores(held_out.trees, parses), np.concatenate(tag_scores))


def weigh_tags(of_tagger: HeldOut, tag_scores: Floats, manifest: Manifest) -> Weights:
    """Find how much the tagger's logits and the parser's should count, on the same words."""
    logits = manifest.calibration.network * of_tagger.scores.network
    both = of_tagger._replace(scores=of_tagger.scores._replace(network=logits, votes=tag_scores))
    usual = Calibration(network=USUAL_TAG_WEIGHTS[0], ngrams=USUAL_TAG_WEIGHTS[1])
    found = fit_calibration(both, number_answers(both.truth, manifest.labels), usual)
    return found.network, found.ngrams


def with_parsers_tags(
    of_tagger: HeldOut, tag_scores: Floats, weights: Weights, manifest: Manifest
) -> HeldOut:
    """Return the held-out scores that the whole model would give."""
    scores = of_tagger.scores
    joined = weights[0] * scores.network + weights[1] / manifest.calibration.network * tag_scores
    return of_tagger._replace(scores=scores._replace(network=joined))
