"""Score each text by all the others, with linear discriminant analysis on a frozen encoder.

Leaving a text out has a closed form here. With ten examples of a label that is worth much beside
folds, and it is so quick that doubtful texts can be weighted down and everything scored again.
"""

from collections.abc import Sequence

import numpy as np
from scipy.linalg import cholesky, solve_triangular

from capstext.data.copy_groups import copy_groups
from capstext.data.corpus import Corpus
from capstext.labelling.evidence import Evidence, Question, weightiest
from capstext.labelling.noise import Array, judge_labels
from capstext.scoring.encoder_session import WordEncoder
from capstext.scoring.text_vectors import WordCounts, Words, part_scales
from capstext.text.bags import Integers
from capstext.text.featuriser import Featuriser
from capstext.text.splitting import GLUED

_SHRINKAGE = 1.5  # added to the scatter of unit vectors
_ROUNDS = 3
_SMALLEST_DEVIATION = 0.1  # of the mean one
_PRIOR_WEIGHT = 0.05  # of the centre in each label's mean, which a lone example then falls back on


def leave_one_out(
    corpus: Corpus, targets: Integers, featuriser: Featuriser, encoder: WordEncoder
) -> Evidence:
    """Take the number of each text's label. Every label must have a text."""
    assert featuriser.pieces
    words = Words.of(corpus.unit.chunks(corpus.inputs), featuriser)
    states = words.states(featuriser, encoder)
    centre, deviations = (means := words.means(states)).mean(0), means.std(0)
    gains = 1 / np.maximum(deviations, _SMALLEST_DEVIATION * deviations.mean() + 1e-6)
    scales = gains * part_scales((means - centre) * gains, featuriser.pieces.widths)
    rows = ((means - centre) * scales).astype(float)
    axes = np.linalg.qr(rows.T)[0] if len(rows) < rows.shape[1] else np.eye(rows.shape[1])
    rows, given = rows @ axes, targets[:, None] == np.arange(targets.max() + 1)

    # Near copies may not vouch for each other: the first stands for all, and counts if they agree.
    _, firsts, groups = np.unique(copy_groups(corpus), return_index=True, return_inverse=True)
    own_say = np.zeros(len(corpus))
    own_say[firsts] = np.bincount(groups, targets != targets[firsts][groups]) == 0
    weights = own_say
    for _ in range(_ROUNDS):
        logits, directions = _fit(rows, given, weights, firsts[groups])
        weights = own_say * (1 - judge_labels(logits, given, near_misses=0).chances)

    # An encoder spreads a text's meaning over all its words, so common ones are discounted.
    rarity = WordCounts.of(words).rarity(words, are_counted=False)

    def words_for(questions: Sequence[Question]) -> list[list[str]]:
        found = []
        for text, _, label, rival in questions:
            own = slice(start := words.texts.starts[text], start + words.texts.sizes[text])
            direction = axes @ (directions[label] - directions[rival])
            terms = (states[own] - centre) @ (scales[text] * direction) * rarity[own]
            spelled = (words.distinct[n].removeprefix(GLUED) for n in words.texts.ids[own])
            found.append(weightiest(zip(spelled, terms.tolist(), strict=True)))
        return found

    return Evidence(logits, words_for)


def _fit(rows: Array, given: Array, weights: Array, omitted: Integers) -> tuple[Array, Array]:
    """Return each row's logits, [rows, labels], and the labels' directions.

    Row n is scored without row `omitted[n]`: itself, or the copy that stands for it.
    """
    counts = weights @ given + _PRIOR_WEIGHT
    means = (given.T * weights) @ rows / counts[:, None]
    residues = rows - given @ means
    scatter = (residues.T * weights) @ residues + _PRIOR_WEIGHT * means.T @ means
    scatter += _SHRINKAGE * np.eye(len(scatter))
    factor = cholesky(scatter, lower=True)
    rows, means = (solve_triangular(factor, each.T, lower=True).T for each in (rows, means))
    residues = (rows - given @ means)[omitted]
    given, weights = given[omitted], weights[omitted]
    # Without a row, its label's mean moves away from it, and the scatter loses one outer product,
    # whose effect on the squared distances is given by the Sherman-Morrison formula.
    left = counts - given * weights[:, None]
    stretch, lengths = (counts / left)[given], np.square(residues).sum(1)
    distances = np.square(rows).sum(1)[:, None] - 2 * rows @ means.T + np.square(means).sum(1)
    along = (rows * residues).sum(1)[:, None] - residues @ means.T
    shift = stretch - 1  # how far the mean moves, in residues
    distances[given] += 2 * shift * along[given] + shift**2 * lengths
    along[given] += shift * lengths
    lost = weights * stretch
    distances += (lost / np.maximum(1 - lost * lengths, 1e-6))[:, None] * np.square(along)
    distances /= 1 + 1 / (left + 1)  # the mean of a few texts is far from any other text
    return -distances / 2, solve_triangular(factor, means.T, lower=True, trans="T").T
