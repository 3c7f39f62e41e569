"""Fit the n-gram votes: a linear SVM on TF-IDF features."""

import warnings
from threading import Lock
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import sparse

from capstext.storage.network import SavedNetwork
from capstext.text.bags import Bags, Floats
from capstext.text.feature_names import pair_keys
from capstext.text.features import FeatureIndex
from capstext.training.fitting.examples import Examples

# A text has several times more character n-grams than words, so words and pairs weigh more.
_WORD_WEIGHT = 2.0
_COST = 1.0
_LONG_TEXT = 50  # words on average; shorter texts repeat too little for it to matter
_MAX_FEATURES, _MAX_WEIGHTS = 150_000, 2_200_000

_solver_lock = Lock()  # liblinear has one random generator for the whole process


def feature_limit(labels: int) -> int:
    """Say how many n-grams, and how many pairs, are kept; this bounds the saved size."""
    return min(_MAX_FEATURES, _MAX_WEIGHTS // (labels + 1))


def fit_votes(
    examples: Examples, ngrams: FeatureIndex, labels: int, init_model: SavedNetwork | None = None
) -> dict[str, NDArray[Any]]:
    """Fit the arrays of `NgramVotes`. Those of `init_model` are kept, and corrected if they err."""
    texts, features = examples.windows, ngrams.bags(examples.words)
    forms = features.ids[features.starts]
    ngram_counts = _counts(texts, len(examples.words)) @ _counts(features, ngrams.rows)
    keys = pair_keys(forms[texts.ids], texts.starts)
    earlier = init_model.arrays["votes.pairs"] if init_model else [0]
    pairs, pair_counts = _count_pairs(texts, keys, labels, earlier)

    counts = sparse.hstack([ngram_counts, pair_counts], format="csr")  # [texts, features]
    texts_with = np.bincount(counts.indices, minlength=counts.shape[1])
    weights = np.log((1 + len(texts)) / (1 + texts_with)) + 1
    weights[np.unique(forms)] *= _WORD_WEIGHT
    weights[ngrams.rows :] *= _WORD_WEIGHT
    if texts.sizes.mean() >= _LONG_TEXT:
        # Counts must stay as they are, for votes to add up by word. So what repeats weighs less.
        weights *= (1 + texts_with) / (1 + np.bincount(counts.indices, counts.data, len(weights)))
    weights[[0, ngrams.rows]] = 0  # unknown n-grams and pairs
    if init_model:
        coefficients, bias = _inherit(init_model, weights, pairs, labels)
    norms = np.sqrt(np.maximum(counts @ weights**2, 1e-6))
    counts.data = counts.data * weights[counts.indices] / np.repeat(norms, np.diff(counts.indptr))

    soft, targets, costs = examples.soft_targets, examples.targets.ids, examples.weights
    if init_model:
        wanted = np.eye(labels)[targets] if soft is None else soft[targets]
        coefficients += _correction(counts, 2 * wanted - 1, counts @ coefficients.T + bias, costs)
    elif soft is None:
        coefficients, bias = _fit_svm(counts, targets, labels, costs)
    elif not np.isin(soft, (0, 1)).all():
        wanted = 2 * soft[targets] - 1
        bias = wanted.mean(0)
        coefficients = _least_squares(counts, wanted - bias, costs)
    else:
        fits = (_fit_svm(counts, has[targets].astype(int), 2, costs) for has in soft.T)
        present = [(rows[1].copy(), biases[1]) for rows, biases in fits]
        coefficients, bias = map(np.array, zip(*present, strict=True))
    table = np.column_stack([coefficients.T * weights[:, None], weights**2])
    table = table.astype(np.float16, order="C")
    return {
        "votes.ngram_table": table[: ngrams.rows],
        "votes.pairs": pairs,
        "votes.pair_table": table[ngrams.rows :],
        "votes.bias": bias,
    }


def _counts(bags: Bags, columns: int) -> Any:
    ones = np.ones(len(bags.ids), np.float32)
    where = bags.owners().astype(np.int32), bags.ids.astype(np.int32)
    return sparse.csr_array((ones, where), shape=(len(bags), columns))


def _count_pairs(
    texts: Bags, keys: NDArray[Any], labels: int, earlier: ArrayLike
) -> tuple[NDArray[Any], Any]:
    """Return the commonest pairs' sorted keys, from 0 for all others, and each text's counts."""
    distinct, seen = np.unique(keys, return_counts=True)
    kept = np.union1d(distinct[(-seen).argsort(kind="stable")[: feature_limit(labels)]], earlier)
    rows = np.where(np.isin(keys, kept), kept.searchsorted(keys), 0)
    return kept, _counts(Bags(rows, texts.sizes, texts.starts), len(kept))


def _inherit(
    init_model: SavedNetwork, weights: NDArray[Any], pairs: NDArray[Any], labels: int
) -> tuple[Floats, Floats]:
    """Return the earlier coefficients and bias, and give its features back their old `weights`."""
    arrays = init_model.arrays
    table = np.vstack([arrays["votes.ngram_table"], arrays["votes.pair_table"]]).astype(np.float32)
    old_pairs = len(weights) - len(pairs) + pairs.searchsorted(arrays["votes.pairs"])
    rows = np.r_[np.arange(len(arrays["votes.ngram_table"])), old_pairs]
    weights[rows] = np.sqrt(table[:, -1])
    known = len(arrays["votes.bias"])
    coefficients = np.zeros((labels, len(weights)), np.float32)
    coefficients[:known, rows] = table[:, :-1].T / np.maximum(weights[rows], 1e-6)
    return coefficients, np.pad(arrays["votes.bias"], (0, labels - known), constant_values=-1)


def _correction(
    features: Any, signs: NDArray[Any], scores: NDArray[Any], costs: Floats | None
) -> Floats:
    """Fit a correction to the scores. As for the SVM, a score beyond its margin is no error."""
    return _least_squares(features, np.where(signs * scores > 1, 0, signs - scores), costs)


def _least_squares(features: Any, wanted: NDArray[Any], costs: Floats | None) -> Floats:
    """Fit coefficients [labels, features], held near zero as firmly as the SVM's."""
    from sklearn.linear_model import Ridge

    ridge = Ridge(1 / (2 * _COST), fit_intercept=False, solver="lsqr", tol=1e-3)
    coefficients: Floats = ridge.fit(features, wanted, costs).coef_.astype(np.float32)
    return coefficients


def _fit_svm(
    features: Any, targets: NDArray[Any], labels: int, costs: Floats | None
) -> tuple[Floats, Floats]:
    """Fit coefficients [labels, features] and bias [labels]. A fold may lack some labels."""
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
    return coefficients, bias
