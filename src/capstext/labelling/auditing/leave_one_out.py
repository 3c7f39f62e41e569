"""Score each text by all the others, with linear discriminant analysis on a frozen encoder.

Leaving a text out has a closed form here. With ten examples of a label that is worth much beside
folds, and it is so quick that doubtful texts can be weighted down and everything scored again.
"""

from collections.abc import Sequence

import numpy as np
from scipy.linalg import cholesky, solve_triangular

from capstext.data.copy_groups import copy_groups
from capstext.data.corpus import Corpus
from capstext.labelling.auditing.evidence import Evidence, Question, weightiest
from capstext.labelling.auditing.noise import Marks, Reals, judge_labels
from capstext.scoring.discriminant import SHRINKAGE
from capstext.scoring.encoder_session import WordEncoder
from capstext.scoring.text_vectors import WordCounts, Words, part_scales
from capstext.text.bags import Integers
from capstext.text.featuriser import Featuriser
from capstext.text.splitting import GLUED

_ROUNDS = 3
_SMALLEST_DEVIATION = 0.1  # of the mean one
_PRIOR_WEIGHT = 0.05  # of the centre in each label's mean, which a lone example then falls back on


def leave_one_out(
    corpus: Corpus, targets: Integers, featuriser: Featuriser, encoder: WordEncoder, taught: int
) -> Evidence:
    """Take the number of each text's label, and score them all.

    Only the first `taught` texts are learned from, and every label must have one of those.
    """
    assert featuriser.pieces
    words = Words.of(corpus.unit.chunks(corpus.inputs), featuriser)
    states = words.states(featuriser, encoder)
    means = words.means(states)  # [texts, dimensions]

    # Standardise each dimension, and then give each encoder layer's part the same length.
    centre, deviations = means.mean(0), means.std(0)
    gains = 1 / np.maximum(deviations, _SMALLEST_DEVIATION * deviations.mean() + 1e-6)
    scales = gains * part_scales((means - centre) * gains, featuriser.pieces.widths)
    vectors = ((means - centre) * scales).astype(float)
    # A few texts span only a few axes, in which the work is quicker.
    texts, dimensions = vectors.shape
    axes = np.linalg.qr(vectors.T)[0] if texts < dimensions else np.eye(dimensions)
    rows = vectors @ axes  # [texts, axes]
    given = targets[:, None] == np.arange(targets.max() + 1)

    # Near copies may not vouch for each other: the first stands for all, and counts if they agree.
    _, firsts, groups = np.unique(copy_groups(corpus), return_index=True, return_inverse=True)
    dissenters = np.bincount(groups, targets != targets[firsts][groups])
    full_weights = np.zeros(len(corpus))
    full_weights[firsts[dissenters == 0]] = 1
    full_weights[taught:] = 0
    weights = full_weights
    for _ in range(_ROUNDS):
        logits, directions = _fit(rows, given, weights, omitted=firsts[groups])
        chances = judge_labels(logits, given, slice(taught), near_misses=0).chances
        weights = full_weights * (1 - chances)

    # An encoder spreads a text's meaning over all its words, so common ones are discounted.
    rarity = WordCounts.of(words).rarity(words, are_counted=False)

    def words_for(questions: Sequence[Question]) -> list[list[str]]:
        found = []
        for text, _, label, rival in questions:
            start = words.texts.starts[text]
            own = slice(start, start + words.texts.sizes[text])
            direction = axes @ (directions[label] - directions[rival])
            terms = (states[own] - centre) @ (scales[text] * direction) * rarity[own]
            spelled = (words.distinct[n].removeprefix(GLUED) for n in words.texts.ids[own])
            found.append(weightiest(zip(spelled, terms.tolist(), strict=True)))
        return found

    return Evidence(logits, words_for)


def _fit(rows: Reals, given: Marks, weights: Reals, omitted: Integers) -> tuple[Reals, Reals]:
    """Return each row's logits, [rows, labels], and the labels' directions, [labels, axes].

    Row n is scored without row `omitted[n]`: itself, or the copy that stands for it.
    """
    counts = weights @ given + _PRIOR_WEIGHT  # [labels]
    means = (given.T * weights) @ rows / counts[:, None]  # [labels, axes]
    residues = rows - given @ means
    scatter = (residues.T * weights) @ residues + _PRIOR_WEIGHT * means.T @ means
    scatter += SHRINKAGE * np.eye(len(scatter))

    # Once the scatter is whitened, Mahalanobis distances are ordinary ones.
    factor = cholesky(scatter, lower=True)
    rows = solve_triangular(factor, rows.T, lower=True).T
    means = solve_triangular(factor, means.T, lower=True).T
    distances = np.square(rows).sum(1)[:, None] - 2 * rows @ means.T + np.square(means).sum(1)

    # From here on, the residues, labels and weights are those of each row's omitted one.
    residues = (rows - given @ means)[omitted]
    given, weights = given[omitted], weights[omitted]
    squared_lengths = np.square(residues).sum(1)
    along_residue = (rows * residues).sum(1)[:, None] - residues @ means.T  # [rows, labels]

    # Without a row, its label's mean moves away from it, by `shift` times its residue.
    counts_left = counts - given * weights[:, None]  # [rows, labels]
    stretch = (counts / counts_left)[given]
    shift = stretch - 1
    distances[given] += 2 * shift * along_residue[given] + shift**2 * squared_lengths
    along_residue[given] += shift * squared_lengths

    # The scatter loses one outer product, whose effect the Sherman-Morrison formula gives.
    lost = weights * stretch
    gain = lost / np.maximum(1 - lost * squared_lengths, 1e-6)
    distances += gain[:, None] * np.square(along_residue)
    distances /= 1 + 1 / (counts_left + 1)  # the mean of a few texts is far from any other text
    directions = solve_triangular(factor, means.T, lower=True, trans="T").T
    return -distances / 2, directions
