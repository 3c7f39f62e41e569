"""Learn tags that mark spans."""

from collections.abc import Sequence

import numpy as np
from scipy.special import log_softmax, softmax

from capstext.data.labels import Answer
from capstext.outputs.scores import HeldOut
from capstext.outputs.spans import Spans
from capstext.storage.manifest import Calibration, Manifest
from capstext.text.bags import Integers, starts_of
from capstext.text.sequences import Doubles, Lattice
from capstext.training.objectives.calibration import (
    MAX_SCORES,
    imagined_words,
    log_loss,
    most_probable_weights,
)
from capstext.training.objectives.rare_labels import with_span_rarity
from capstext.training.objectives.softmax import Softmax
from capstext.training.objectives.targets import number_answers

_MAX_WORDS = 100_000  # that calibration reads


class Sequences(Softmax):
    """The tags are learned word by word, and calibrated among valid sequences."""

    def with_usual_calibration(self) -> Manifest:
        return self.manifest.changed(calibration=Calibration(in_spans=1.0))

    def calibrated(self, held_out: HeldOut) -> Manifest:
        return self.manifest.changed(calibration=_fit_calibration(held_out, Spans(self.manifest)))

    def with_decision_rule(self, held_out: HeldOut) -> Manifest:
        calibrated = self.calibrated(held_out)  # the weights know nothing of valid sequences
        return with_span_rarity(calibrated, held_out)


def _fit_calibration(held_out: HeldOut, output: Spans) -> Calibration:
    """Fit weights under which words' and spans' probabilities among valid sequences hold.

    Nearly all words are outside any span, and easy, so one weight for all would make the model far
    too sure of its spans.
    """
    transitions = output.transitions
    max_words = min(MAX_SCORES // len(output.labels), _MAX_WORDS)
    sizes = held_out.scores.sizes
    sizes = sizes[starts_of(sizes) < max_words]
    scores = held_out.scores.network[: sizes.sum()].astype(float)  # [words, tags]
    truth = held_out.truth[: len(scores)]
    targets = number_answers(truth, output.labels)
    rows = np.flatnonzero(targets >= 0)
    is_in_span = transitions.is_in_span[scores.argmax(1)]
    imagined = imagined_words(held_out)

    tags = transitions.likeliest(softmax(scores, 1), sizes)
    firsts, lengths = transitions.spans_in(tags, sizes)
    true_spans = _spans_by_row(output, truth, sizes)
    predicted_spans = _spans_by_row(output, [output.labels[tag] for tag in tags], sizes)
    is_right = np.array([span in true_spans for span in sorted(predicted_spans)], bool)

    def loss(weights: Doubles) -> float:
        outside, inside = weights
        log_probabilities = log_softmax(scores * np.where(is_in_span, inside, outside)[:, None], 1)
        lattice = Lattice(transitions, np.exp(log_probabilities), sizes)
        of_words = log_loss(lattice.marginals[rows, targets[rows]])
        confidences = lattice.span_probabilities(tags, firsts, lengths)
        of_spans = log_loss(np.where(is_right, confidences, 1 - confidences))
        return float(of_words + of_spans - imagined * log_probabilities.mean())

    outside, inside = most_probable_weights(loss, [1.0, 1.0], len(rows))
    return Calibration(network=outside, in_spans=inside)


def _spans_by_row(
    output: Spans, tags: Sequence[Answer | None], sizes: Integers
) -> set[tuple[int, int, str]]:
    """Find each span's first row, the row after it, and its label."""
    spans_by_sentence = output.scored_items(list(tags), sizes)
    return {
        (first + span.start, first + span.end, span.label)
        for first, spans in zip(starts_of(sizes).tolist(), spans_by_sentence, strict=True)
        for span in spans
    }
