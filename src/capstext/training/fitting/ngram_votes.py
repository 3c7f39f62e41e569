"""Fit the n-gram votes: a linear SVM on TF-IDF features."""

import warnings
from threading import Lock
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse

from capstext.storage.arrays import Array, Arrays
from capstext.storage.network import SavedNetwork
from capstext.text.bags import Bags, Floats, Integers
from capstext.text.feature_names import pair_keys
from capstext.text.features import FeatureIndex
from capstext.text.sequences import Doubles
from capstext.training.fitting.examples import Examples

# A text has several times more character n-grams than words, so words and pairs weigh more.
_WORD_WEIGHT = 2.0
_COST = 1.0  # of an error, which is the SVM's C
_LONG_TEXT = 50  # words on average; shorter texts repeat too little for it to matter
_MAX_FEATURES = 150_000
_MAX_WEIGHTS = 2_200_000

_solver_lock = Lock()  # liblinear has one random generator for the whole process


class _Linear(NamedTuple):
    coefficients: Floats  # [labels, features]
    bias: Floats  # [labels]


def feature_limit(labels: int) -> int:
    """Say how many n-grams, and how many pairs, are kept; this bounds the saved size."""
    return min(_MAX_FEATURES, _MAX_WEIGHTS // (labels + 1))


def fit_votes(
    examples: Examples, ngrams: FeatureIndex, labels: int, init_model: SavedNetwork | None = None
) -> Arrays:
    """Fit the arrays of `NgramVotes`. Those of `init_model` are kept, and corrected if they err.

    The features are the n-grams of words, followed by pairs of neighbouring words.
    """
    texts = examples.windows
    word_ngrams = ngrams.bags(examples.words)
    forms = word_ngrams.ids[word_ngrams.starts]  # a word's first feature is the word itself
    ngram_counts = _counts(texts, len(examples.words)) @ _counts(word_ngrams, ngrams.rows)
    keys = pair_keys(forms[texts.ids], texts.starts)
    earlier_pairs = init_model.arrays["votes.pairs"] if init_model else [0]
    pairs, pair_counts = _count_pairs(texts, keys, labels, earlier_pairs)
    features = sparse.hstack([ngram_counts, pair_counts], format="csr")  # [texts, features]

    weights = _feature_weights(features, texts, forms, first_pair=ngrams.rows)
    earlier = _inherit(init_model, weights, pairs, labels) if init_model else None
    _weigh_and_normalise(features, weights)
    if earlier:
        coefficients, bias = _corrected(earlier, features, examples)
    else:
        coefficients, bias = _fit_new(features, examples, labels)

    # The last column is for the length of a text's vector.
    table = np.column_stack([coefficients.T * weights[:, None], weights**2])
    table = table.astype(np.float16, order="C")  # [features, labels + 1]
    return {
        "votes.ngram_table": table[: ngrams.rows],
        "votes.pairs": pairs,
        "votes.pair_table": table[ngrams.rows :],
        "votes.bias": bias,
    }


def _counts(bags: Bags, columns: int) -> sparse.csr_array:
    """Count each bag's items, [bags, columns]."""
    ones = np.ones(len(bags.ids), np.float32)
    where = bags.owners().astype(np.int32), bags.ids.astype(np.int32)
    return sparse.csr_array((ones, where), shape=(len(bags), columns))


def _count_pairs(
    texts: Bags, keys: Array, labels: int, earlier: ArrayLike
) -> tuple[Array, sparse.csr_array]:
    """Return the commonest pairs' sorted keys, from 0 for all others, and each text's counts."""
    distinct, times_seen = np.unique(keys, return_counts=True)
    commonest = distinct[(-times_seen).argsort(kind="stable")[: feature_limit(labels)]]
    kept = np.union1d(commonest, earlier)
    rows = np.where(np.isin(keys, kept), kept.searchsorted(keys), 0)
    return kept, _counts(Bags(rows, texts.sizes, texts.starts), len(kept))


def _feature_weights(
    counts: sparse.csr_array, texts: Bags, forms: Integers, first_pair: int
) -> Doubles:
    """Weigh each feature by its inverse document frequency, [features]."""
    texts_with = np.bincount(counts.indices, minlength=counts.shape[1])
    weights: Doubles = np.log((1 + len(texts)) / (1 + texts_with)) + 1
    weights[np.unique(forms)] *= _WORD_WEIGHT
    weights[first_pair:] *= _WORD_WEIGHT
    if texts.sizes.mean() >= _LONG_TEXT:
        # Counts must stay as they are, for votes to add up by word. So what repeats weighs less.
        times_seen = np.bincount(counts.indices, counts.data, len(weights))
        weights *= (1 + texts_with) / (1 + times_seen)
    weights[[0, first_pair]] = 0  # unknown n-grams and pairs
    return weights


def _weigh_and_normalise(counts: sparse.csr_array, weights: Doubles) -> None:
    """Turn counts into TF-IDF features, in place."""
    norms = np.sqrt(np.maximum(counts @ weights**2, 1e-6))
    counts.data = counts.data * weights[counts.indices] / np.repeat(norms, np.diff(counts.indptr))


def _inherit(init_model: SavedNetwork, weights: Doubles, pairs: Array, labels: int) -> _Linear:
    """Return the earlier model's votes, and give its features back their old `weights`."""
    arrays = init_model.arrays
    table = np.vstack([arrays["votes.ngram_table"], arrays["votes.pair_table"]]).astype(np.float32)
    first_pair = len(weights) - len(pairs)
    pair_rows = first_pair + pairs.searchsorted(arrays["votes.pairs"])
    rows = np.r_[np.arange(len(arrays["votes.ngram_table"])), pair_rows]
    weights[rows] = np.sqrt(table[:, -1])
    old_labels = len(arrays["votes.bias"])
    coefficients = np.zeros((labels, len(weights)), np.float32)
    coefficients[:old_labels, rows] = table[:, :-1].T / np.maximum(weights[rows], 1e-6)
    bias = np.pad(arrays["votes.bias"], (0, labels - old_labels), constant_values=-1)
    return _Linear(coefficients, bias)


def _corrected(earlier: _Linear, features: sparse.csr_array, examples: Examples) -> _Linear:
    """Fit a correction to earlier votes. As for the SVM, a score beyond its margin is no error."""
    table = np.eye(len(earlier.bias)) if examples.soft_targets is None else examples.soft_targets
    signs = 2 * table[examples.targets.ids] - 1  # [texts, labels]
    scores = features @ earlier.coefficients.T + earlier.bias
    errors = np.where(signs * scores > 1, 0, signs - scores)
    correction = _least_squares(features, errors, examples.weights)
    return _Linear(earlier.coefficients + correction, earlier.bias)


def _fit_new(features: sparse.csr_array, examples: Examples, labels: int) -> _Linear:
    table, targets = examples.soft_targets, examples.targets.ids
    if table is None:
        return _fit_svm(features, targets, labels, examples.weights)
    if not np.isin(table, (0, 1)).all():  # an SVM cannot learn probabilities
        wanted = 2 * table[targets] - 1
        bias = wanted.mean(0)
        return _Linear(_least_squares(features, wanted - bias, examples.weights), bias)
    # Each column of the table is a question of yes or no.
    coefficients = np.zeros((labels, features.shape[1]), np.float32)
    bias = np.zeros(labels, np.float32)
    for label, column in enumerate(table.T):
        no_and_yes = _fit_svm(features, column[targets].astype(int), 2, examples.weights)
        coefficients[label] = no_and_yes.coefficients[1]
        bias[label] = no_and_yes.bias[1]
    return _Linear(coefficients, bias)


def _least_squares(features: sparse.csr_array, wanted: Array, costs: Floats | None) -> Floats:
    """Fit coefficients [labels, features], held near zero as firmly as the SVM's."""
    from sklearn.linear_model import Ridge

    ridge = Ridge(1 / (2 * _COST), fit_intercept=False, solver="lsqr", tol=1e-3)
    coefficients: Floats = ridge.fit(features, wanted, costs).coef_.astype(np.float32)
    return coefficients


def _fit_svm(
    features: sparse.csr_array, targets: Integers, labels: int, costs: Floats | None
) -> _Linear:
    """Fit each label against the rest. A fold may lack some labels."""
    from sklearn.svm import LinearSVC  # slow to import, and taggers never need it

    coefficients = np.zeros((labels, features.shape[1]), np.float32)
    bias = np.full(labels, -1, np.float32)
    present = np.unique(targets)
    if len(present) > 1:
        # The fit is loose on purpose, so a warning that it has not converged would mislead.
        with _solver_lock, warnings.catch_warnings(action="ignore"):
            svm = LinearSVC(C=_COST, dual=True, tol=0.05, max_iter=50, random_state=0)
            svm.fit(features, targets, costs)
        signs = np.array([-1, 1] if len(present) == 2 else [1])  # two classes share one row
        coefficients[present] = signs[:, None] * svm.coef_
        bias[present] = signs * svm.intercept_
    return _Linear(coefficients, bias)
