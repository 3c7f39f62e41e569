"""Join the quick part's opinion of every example with an encoder's opinion of some."""

from collections.abc import Sequence

import numpy as np
from scipy.optimize import minimize, nnls

from capstext.data.corpus import Corpus
from capstext.labelling.auditing.evidence import Evidence, Question, Review
from capstext.labelling.auditing.noise import USUAL_LOG_ODDS, Marks, Noise, Reals, sample_of
from capstext.labelling.auditing.rows import AuditedRows
from capstext.outputs.number import deviations_in
from capstext.storage.manifest import Manifest
from capstext.text.bags import spans, starts_of
from capstext.text.number_scale import in_deviations

# What the data tends to choose for the quick part's logits and the encoder's, for the labels' log
# frequencies and for a constant, and how far it is expected to stray from that.
_USUAL_WEIGHTS = 0.5, 0.5, 0.0, 0.0
_DEVIATION = 0.3


def with_review(
    corpus: Corpus,
    manifest: Manifest,
    quick: Evidence,
    encoder: Evidence,
    *,
    read: Sequence[int],
    fair: int,
) -> Evidence:
    """Weigh in the evidence of an encoder, whose corpus was the examples with the numbers `read`.

    The first `fair` of those were drawn evenly, and only they settle the weights. The quick part
    would look useless on examples that were chosen because it disagrees with their labels.
    """
    counts = corpus.row_counts()
    rows = spans(starts_of(counts)[read], counts[read])
    fair_rows = rows[: counts[read[:fair]].sum()]
    drawn = corpus.select(read[:fair])
    logits = quick.logits.copy()
    if manifest.number:
        of_fair = logits[fair_rows], encoder.logits[:fair]
        quick_weight, encoder_weight = _weights_of_numbers(drawn, manifest, of_fair)
        logits[rows] = quick_weight * logits[rows] + encoder_weight * encoder.logits
    else:
        of_quick = AuditedRows(drawn, manifest, logits[fair_rows])
        if not len(of_quick):
            return quick
        log_frequencies = np.array(manifest.log_frequencies)
        opinions = of_quick.logits, encoder.logits[of_quick.numbers]
        quick_weight, encoder_weight, prior, offset = _weights(
            of_quick.noise, opinions, log_frequencies, of_quick.given
        )
        logits[rows] = quick_weight * logits[rows] + encoder_weight * encoder.logits
        logits[rows] += prior * log_frequencies + offset

    places = {example: place for place, example in enumerate(read)}

    def words_for(questions: Sequence[Question]) -> list[list[str]]:
        """Ask the encoder where it has read the example, and else the quick part."""
        asked = [question for question in questions if question.example in places]
        renumbered = [question._replace(example=places[question.example]) for question in asked]
        found = dict(zip(asked, encoder.words_for(renumbered), strict=True))
        left = [question for question in questions if not found.get(question)]
        found |= zip(left, quick.words_for(left), strict=True)
        return [found[question] for question in questions]

    all_rows = np.arange(len(logits))
    review = Review(logits, np.isin(all_rows, rows), np.isin(all_rows, fair_rows))
    return Evidence(quick.logits, words_for, review)


def _weights_of_numbers(
    corpus: Corpus, manifest: Manifest, opinions: Sequence[Reals]
) -> list[float]:
    """Fit the first two of `_USUAL_WEIGHTS` by least squares, leaning towards those."""
    assert manifest.number
    estimates = np.column_stack([deviations_in(logits.astype(float)) for logits in opinions])
    wanted = in_deviations(corpus.numbers, manifest.number)
    leaning = np.eye(2) / _DEVIATION
    weights, _ = nnls(np.vstack([estimates, leaning]), [*wanted, *leaning @ _USUAL_WEIGHTS[:2]])
    return list(map(float, weights))


def _weights(
    noise: Noise, opinions: Sequence[Reals], log_frequencies: Reals, given: Marks
) -> list[float]:
    """Fit what `_USUAL_WEIGHTS` lists, allowing that some of the given labels are wrong.

    The encoder has learned from a sample that favours rare labels, which the frequencies undo.
    """
    sample = sample_of(opinions[0])
    marks = given[sample]
    terms = [opinion[sample].astype(float) for opinion in opinions]
    scales = np.array([*(noise.scale_of(term, marks) for term in terms), 1, 1])
    terms += np.broadcast_to(log_frequencies, marks.shape), np.ones(marks.shape)
    stacked = np.stack(terms, -1) * scales  # [rows, labels, terms]

    def cost(values: Reals) -> float:
        weights, log_odds = values[:-1], values[-1]
        strays = np.append((weights - _USUAL_WEIGHTS) / _DEVIATION, log_odds - USUAL_LOG_ODDS)
        return float(strays @ strays / 2 + noise.loss(stacked @ weights, marks, log_odds))

    bounds = [(0, None), (0, None), (None, None), (None, None), (-9, 9)]
    weights = minimize(cost, [*_USUAL_WEIGHTS, USUAL_LOG_ODDS], bounds=bounds).x[:-1]
    return list(map(float, weights * scales))
