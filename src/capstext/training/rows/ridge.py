"""Ridge regression in which each block of features is held back by as much as the data says.

That is a Gaussian process with a weighted sum of linear kernels, whose weights are those of the
highest marginal likelihood (Rasmussen and Williams, 2006, chapter 5). The noise has variance 1.
"""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy import linalg
from scipy.optimize import minimize
from scipy.sparse.linalg import LinearOperator, cg

from capstext.text.bags import Floats
from capstext.text.row_votes import Block
from capstext.text.sequences import Doubles
from capstext.training.rows.design import Design

TUNED_ROWS = 1000  # the work grows with their cube

_PRIOR_DEVIATION = 3.0  # of the logarithm of a weight
_LOG_WEIGHT_BOUNDS = -9, 6
_MAX_EVALUATIONS = 14
_NEGLIGIBLE_WEIGHT = 0.004
_NO_VARIANCE = 1e-6
_PENALTIES = 0.1, 0.3, 1.0, 3.0, 10.0  # for features of length 1
_TOLERANCE = 2e-3
_MAX_ITERATIONS = 150


class Tuned(NamedTuple):
    variances: dict[Block, float]  # of the weights of the blocks that matter
    gram: Doubles  # [tuned rows, tuned rows], of those blocks together
    surprise: float  # the negative logarithm of the marginal likelihood, but for a constant


def tune(designs: Mapping[Block, Design], targets: Floats) -> Tuned:
    """Weigh the blocks on at most `TUNED_ROWS` rows. `targets` is [rows, columns]."""
    rows = np.unique(np.linspace(0, len(targets) - 1, TUNED_ROWS).round().astype(int))
    # The values of one feature column share a weight, since each has few rows.
    groups: dict[Block, list[Block]] = defaultdict(list)
    for block in designs:
        groups[block._replace(value=0)].append(block)
    grams, sizes = [], {}
    for name, blocks in groups.items():
        tuned = (
            replace(designs[block], selector=designs[block].selector[rows]) for block in blocks
        )
        gram = np.sum([design.gram() for design in tuned], 0)
        if (size := float(gram.diagonal().mean())) > _NO_VARIANCE:
            grams.append(gram / size)
            sizes[name] = size
    centred = (targets[rows] - targets[rows].mean(0)).astype(float)
    if not grams or not centred.any():
        return Tuned({}, np.zeros((len(rows), len(rows))), 0.0)

    stacked = np.stack(grams)
    weights, surprise = _likeliest_weights(stacked, centred)
    weights[weights < min(_NEGLIGIBLE_WEIGHT, weights.max())] = 0
    variances = {
        block: weight / size
        for weight, (name, size) in zip(weights.tolist(), sizes.items(), strict=True)
        for block in groups[name]
        if weight
    }
    return Tuned(variances, _weighted_sum(weights, stacked), surprise)


def solve(
    designs: Mapping[Block, Design], tuned: Tuned, targets: Floats, row_weights: Floats
) -> tuple[dict[Block, Floats], Floats]:
    """Return each block's table, [width, columns], and the bias, [columns]."""
    centred = targets - np.average(targets, 0, row_weights)
    noise = 1 / row_weights

    def tables_for(duals: Floats) -> dict[Block, Floats]:
        duals = (duals - duals.mean(0)).astype(np.float32)  # as if the features were centred
        variances = tuned.variances.items()
        return {block: each * designs[block].transposed_times(duals) for block, each in variances}

    def scores_by(tables: Mapping[Block, Floats]) -> Floats:
        scores = np.zeros_like(targets)
        for block, table in tables.items():
            scores += designs[block].times(table)
        return scores

    def times_covariance(flat: Floats) -> Floats:
        duals = flat.reshape(targets.shape)
        scores = scores_by(tables_for(duals))
        return np.ravel(scores - scores.mean(0) + noise[:, None] * duals)

    if len(targets) == len(tuned.gram):
        duals = np.linalg.solve(tuned.gram + np.diag(noise), centred)
    else:
        covariance = LinearOperator((targets.size, targets.size), times_covariance, dtype=float)
        duals, _ = cg(covariance, centred.ravel(), rtol=_TOLERANCE, maxiter=_MAX_ITERATIONS)
    tables = tables_for(duals.reshape(targets.shape))
    return tables, np.average(targets - scores_by(tables), 0, row_weights).astype(np.float32)


def held_out_errors(gram: Floats, targets: Floats) -> Doubles:
    """Return each row's squared error when it alone is left out, [rows], at the best penalty.

    One penalty for all would favour features that are diluted, wherever the targets are noisy.
    """
    sizes, axes = np.linalg.eigh(gram.astype(float))
    along_axes = axes.T @ (targets - targets.mean(0))
    candidates = []
    for penalty in _PENALTIES:
        inverses = 1 / (sizes.clip(0) + penalty)
        errors = (axes * inverses) @ along_axes / (np.square(axes) @ inverses)[:, None]
        candidates.append(np.square(errors).sum(1))
    return np.asarray(min(candidates, key=np.sum))


def _likeliest_weights(grams: Floats, targets: Doubles) -> tuple[Doubles, float]:
    """Take [blocks, rows, rows], each with a mean diagonal of 1. Return the surprise too."""
    rows, columns = targets.shape
    freedom = max(columns - 1, 1)  # the labels' marks add up to a constant
    usual = np.full(len(grams), -np.log(len(grams)))

    def strays(logs: Doubles) -> Doubles:
        return np.asarray((logs - usual) / _PRIOR_DEVIATION)

    def cost_and_gradient(logs: Doubles) -> tuple[float, Doubles]:
        weights = np.exp(logs)
        covariance = _weighted_sum(weights, grams) + np.eye(rows)
        inverse, log_determinant = _inverse_and_log_determinant(covariance)
        duals = inverse @ targets
        misfit = (duals * targets).sum()
        surprise = freedom * (log_determinant + rows * np.log(misfit)) / 2
        slopes = (inverse - rows / misfit * duals @ duals.T).astype(np.float32)
        gradient = freedom * weights * (grams.reshape(len(grams), -1) @ slopes.ravel()) / 2
        prior = strays(logs)
        return surprise + prior @ prior / 2, gradient + prior / _PRIOR_DEVIATION

    found = minimize(
        cost_and_gradient,
        usual,
        jac=True,
        bounds=[_LOG_WEIGHT_BOUNDS] * len(grams),
        options={"maxfun": _MAX_EVALUATIONS, "ftol": 1e-4},
    )
    return np.exp(found.x), float(found.fun - strays(found.x) @ strays(found.x) / 2)


def _weighted_sum(weights: Doubles, grams: Floats) -> Doubles:
    return np.asarray(np.tensordot(weights.astype(np.float32), grams, 1), float)


def _inverse_and_log_determinant(matrix: Doubles) -> tuple[Doubles, float]:
    factor = linalg.cholesky(matrix, lower=True, check_finite=False)
    lower, _ = linalg.lapack.dpotri(factor, lower=True)
    return lower + np.tril(lower, -1).T, 2 * float(np.log(factor.diagonal()).sum())
