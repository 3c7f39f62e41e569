"""Choose the weights that turn scores into honest probabilities."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize
from scipy.special import log_softmax, softmax

from capstext.config import Config
from capstext.outputs.scores import HeldOut
from capstext.outputs.spans import Spans
from capstext.storage.manifest import Calibration
from capstext.text.bags import Integers, starts_of
from capstext.text.sequences import MIN_PROBABILITY, Doubles, Lattice

# How far, in natural logarithms, weights are expected to stray from the usual ones. This keeps a
# few dev examples, which may all be right, from making the model certain of everything.
_PRIOR_DEVIATION = 0.5
# A few sentences share their topic and their words, and lack whole tags, so a tagger does better
# on those held out than on new text. It is therefore also calibrated on imagined words whose tags
# are random: this many, times the share of held-out words that were new to it.
_IMAGINED_WORDS = 35
MAX_SCORES = 2_000_000
_MAX_SEQUENCE_WORDS = 100_000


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


def fit_calibration(held_out: HeldOut, targets: Integers, likely: Calibration) -> Calibration:
    """Fit the most probable weights to held-out scores.

    A negative target is that of a row without an answer, or with a label that the model lacks.
    """
    scores = held_out.scores
    rows = np.flatnonzero([answer is not None for answer in held_out.truth])
    rows = rows[:: 1 + len(rows) * scores.network.shape[1] // MAX_SCORES]
    parts = [scores.network] if scores.votes is None else [scores.network, scores.votes]
    stacked = np.stack([part[rows] for part in parts], -1).astype(float)  # [rows, labels, parts]
    targets, imagined = targets[rows], _imagined_words(held_out)
    is_known = targets >= 0

    def loss(weights: Doubles) -> float:
        log_probabilities = log_softmax(stacked @ weights, 1)
        known = -log_probabilities[is_known, targets[is_known]].sum()
        # With a label that it lacks, the model is wrong whatever it answers.
        answered = np.exp(log_probabilities[~is_known].max(1))
        unknown = _log_loss(1 - answered)
        return float(known + unknown - imagined * log_probabilities.mean())

    usual = [likely.network, likely.ngrams][: len(parts)]
    weights = _most_probable(loss, usual, len(rows))
    return Calibration(**dict(zip(("network", "ngrams"), weights, strict=False)))


def fit_span_calibration(held_out: HeldOut, targets: Integers, output: Spans) -> Calibration:
    """Fit weights under which words' and spans' probabilities among valid sequences hold.

    Nearly all words are outside any span, and easy, so one weight for all would make the model far
    too sure of its spans.
    """
    transitions, sizes = output.transitions, held_out.scores.sizes
    most_words = min(MAX_SCORES // len(output.labels), _MAX_SEQUENCE_WORDS)
    sizes = sizes[starts_of(sizes) < most_words]
    scores = held_out.scores.network[: sizes.sum()].astype(float)  # [words, tags]
    targets, imagined = targets[: len(scores)], _imagined_words(held_out)
    is_in_span = transitions.is_in_span[scores.argmax(1)]

    tags = transitions.likeliest(softmax(scores, 1), sizes)
    firsts, lengths = transitions.spans_in(tags, sizes)
    true_spans = _spans_by_row(output, held_out.truth[: len(scores)], sizes)
    given_spans = _spans_by_row(output, [output.labels[tag] for tag in tags], sizes)
    is_right = np.array([span in true_spans for span in sorted(given_spans)], bool)
    rows = np.flatnonzero(targets >= 0)

    def loss(weights: Doubles) -> float:
        outside, inside = weights
        log_probabilities = log_softmax(scores * np.where(is_in_span, inside, outside)[:, None], 1)
        lattice = Lattice(transitions, np.exp(log_probabilities), sizes)
        of_words = _log_loss(lattice.marginals[rows, targets[rows]])
        confidences = lattice.span_probabilities(tags, firsts, lengths)
        of_spans = _log_loss(np.where(is_right, confidences, 1 - confidences))
        return float(of_words + of_spans - imagined * log_probabilities.mean())

    outside, inside = _most_probable(loss, [1.0, 1.0], len(rows))
    return Calibration(network=outside, in_spans=inside)


def _spans_by_row(output: Spans, tags: list[Any], sizes: Integers) -> set[tuple[int, int, str]]:
    """Find each span's first row, the row after it, and its label."""
    sentences = zip(starts_of(sizes).tolist(), output.scored_items(tags, sizes), strict=True)
    return {
        (first + span.start, first + span.end, span.label)
        for first, spans in sentences
        for span in spans
    }


def _imagined_words(held_out: HeldOut) -> float:
    if held_out.unseen is None:
        return 0.0
    return _IMAGINED_WORDS * float(held_out.unseen.mean())


def _log_loss(probabilities: Doubles) -> float:
    return float(-np.log(np.maximum(probabilities, MIN_PROBABILITY)).sum())


def _most_probable(
    loss: Callable[[Doubles], float], usual: Sequence[float], rows: int
) -> list[float]:
    """Find the weights that best suit both a negative log-likelihood and the usual ones."""
    prior = np.log(usual)

    def cost(log_weights: Doubles) -> float:
        prior_penalty = np.square((log_weights - prior) / _PRIOR_DEVIATION).sum() / 2
        return float(loss(np.exp(log_weights)) + prior_penalty) / max(rows, 1)

    weights: list[float] = np.exp(minimize(cost, prior, bounds=log_bounds(prior)).x).tolist()
    return weights
