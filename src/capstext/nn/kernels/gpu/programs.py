"""The Triton programs for one routing iteration.

`inputs` is (u, activation, keep). `earlier` [batch, J, D] is the sum of the earlier iterations'
outputs, `normalisers` [batch, P, I] the log of the softmax's denominator, and `d_` marks a
gradient. Capitals are block sizes.
"""

import triton
import triton.language as tl

from capstext.nn.kernels.gpu.blocks import (
    agreement,
    capsule_places,
    indices,
    input_places,
    load_inputs,
    load_matrix,
    load_outputs,
    matrix_places,
    output_places,
    pool,
    pooled_pair,
    product,
)


@triton.jit
def find_normalisers(
    inputs, weight, earlier, normalisers, sizes,
    ROWS: tl.constexpr, POSITIONS: tl.constexpr, K: tl.constexpr, D: tl.constexpr,
):  # fmt: skip
    """Find softmax normalisers. A program takes one input and blocks of rows and positions."""
    rows, i = indices(tl.program_id(0), ROWS), tl.program_id(1)
    ks, ds = tl.arange(0, K), tl.arange(0, D)
    offsets, inside = input_places(sizes, rows, indices(tl.program_id(2), POSITIONS), i)
    capsules, _ = load_inputs(inputs, sizes, offsets, inside, ks)
    peak = tl.full((ROWS, POSITIONS), float("-inf"), tl.float32)
    total = tl.zeros((ROWS, POSITIONS), tl.float32)
    for j in range(sizes[3]):
        transposed = tl.trans(load_matrix(weight, sizes, i, j, ks, ds))
        logits = agreement(capsules, product(load_outputs(earlier, sizes, rows, j, ds), transposed))
        new_peak = tl.maximum(peak, logits)
        total = total * tl.exp(peak - new_peak) + tl.exp(logits - new_peak)
        peak = new_peak
    tl.store(normalisers + offsets, peak + tl.log(total), inside)


@triton.jit
def sum_votes(
    inputs, weight, earlier, normalisers, totals, sizes,
    ROWS: tl.constexpr, POSITIONS: tl.constexpr, K: tl.constexpr, D: tl.constexpr,
):  # fmt: skip
    """Add the coupled votes to `totals`, with a program per block of rows and output capsule."""
    rows, j = indices(tl.program_id(0), ROWS), tl.program_id(1)
    ks, ds = tl.arange(0, K), tl.arange(0, D)
    outputs = load_outputs(earlier, sizes, rows, j, ds)
    total = load_outputs(totals, sizes, rows, j, ds)
    for i in range(sizes[2]):
        matrix = load_matrix(weight, sizes, i, j, ks, ds)
        queries = product(outputs, tl.trans(matrix))
        pooled = tl.zeros((ROWS, K), tl.float32)
        for block in range(tl.cdiv(sizes[1], POSITIONS)):
            offsets, inside = input_places(sizes, rows, indices(block, POSITIONS), i)
            capsules, scales = load_inputs(inputs, sizes, offsets, inside, ks)
            normaliser = tl.load(normalisers + offsets, inside, other=0.0)
            pooled += pool(capsules, scales * tl.exp(agreement(capsules, queries) - normaliser))
        total += product(pooled, matrix)
    places, wanted = output_places(sizes, rows, j, ds)
    tl.store(totals + places, total, wanted)


@triton.jit
def add_input_gradients(
    inputs, weight, earlier, normalisers, d_totals, means, d_u, d_activation, sizes,
    ROWS: tl.constexpr, POSITIONS: tl.constexpr, K: tl.constexpr, D: tl.constexpr,
):  # fmt: skip
    """Add to `d_u` and `d_activation`, on the grid of `find_normalisers`.

    It also fills `means` with sum_j c_ij (vote_ij · d_totals_j), for the softmax's gradient.
    """
    rows, i = indices(tl.program_id(0), ROWS), tl.program_id(1)
    ks, ds = tl.arange(0, K), tl.arange(0, D)
    offsets, inside = input_places(sizes, rows, indices(tl.program_id(2), POSITIONS), i)
    capsules, scales = load_inputs(inputs, sizes, offsets, inside, ks)
    normaliser = tl.load(normalisers + offsets, inside, other=0.0)
    mean = tl.zeros((ROWS, POSITIONS), tl.float32)
    mean_query = tl.zeros((ROWS, POSITIONS, K), tl.float32)
    gradient = tl.zeros((ROWS, POSITIONS, K), tl.float32)
    for j in range(sizes[3]):
        transposed = tl.trans(load_matrix(weight, sizes, i, j, ks, ds))
        queries = product(load_outputs(earlier, sizes, rows, j, ds), transposed)
        d_pooled = product(load_outputs(d_totals, sizes, rows, j, ds), transposed)
        couplings = tl.exp(agreement(capsules, queries) - normaliser)
        effects = couplings * agreement(capsules, d_pooled)
        mean += effects
        mean_query += couplings[:, :, None] * queries[:, None, :]
        gradient += couplings[:, :, None] * d_pooled[:, None, :]
        gradient += effects[:, :, None] * queries[:, None, :]
    gradient = scales[:, :, None] * (gradient - mean[:, :, None] * mean_query)
    places, wanted = capsule_places(sizes, offsets, inside, ks)
    tl.store(d_u + places, tl.load(d_u + places, wanted) + gradient, wanted)
    tl.store(d_activation + offsets, tl.load(d_activation + offsets, inside) + mean, inside)
    tl.store(means + offsets, mean, inside)


@triton.jit
def add_earlier_gradient(
    inputs, weight, earlier, normalisers, d_totals, means, d_earlier, sizes,
    ROWS: tl.constexpr, POSITIONS: tl.constexpr, K: tl.constexpr, D: tl.constexpr,
):  # fmt: skip
    """Add to `d_earlier`, on the grid of `sum_votes`."""
    rows, j = indices(tl.program_id(0), ROWS), tl.program_id(1)
    ks, ds = tl.arange(0, K), tl.arange(0, D)
    outputs = load_outputs(earlier, sizes, rows, j, ds)
    d_total = load_outputs(d_totals, sizes, rows, j, ds)
    gradient = load_outputs(d_earlier, sizes, rows, j, ds)
    for i in range(sizes[2]):
        matrix = load_matrix(weight, sizes, i, j, ks, ds)
        queries, d_pooled = product(outputs, tl.trans(matrix)), product(d_total, tl.trans(matrix))
        _, d_queries = pooled_pair(
            inputs, normalisers, means, sizes, rows, i, ks, queries, d_pooled, POSITIONS
        )
        gradient += product(d_queries, matrix)
    places, wanted = output_places(sizes, rows, j, ds)
    tl.store(d_earlier + places, gradient, wanted)


@triton.jit
def add_weight_gradient(
    inputs, weight, earlier, normalisers, d_totals, means, d_weight, sizes,
    ROWS: tl.constexpr, POSITIONS: tl.constexpr, K: tl.constexpr, D: tl.constexpr,
):  # fmt: skip
    """Add to `d_weight`, with a program per input and output capsule."""
    i, j = tl.program_id(0), tl.program_id(1)
    ks, ds = tl.arange(0, K), tl.arange(0, D)
    transposed = tl.trans(load_matrix(weight, sizes, i, j, ks, ds))
    gradient = load_matrix(d_weight, sizes, i, j, ks, ds)
    for block in range(tl.cdiv(sizes[0], ROWS)):
        rows = indices(block, ROWS)
        outputs = load_outputs(earlier, sizes, rows, j, ds)
        d_total = load_outputs(d_totals, sizes, rows, j, ds)
        queries, d_pooled = product(outputs, transposed), product(d_total, transposed)
        pooled, d_queries = pooled_pair(
            inputs, normalisers, means, sizes, rows, i, ks, queries, d_pooled, POSITIONS
        )
        gradient += product(tl.trans(pooled), d_total) + product(tl.trans(d_queries), outputs)
    places, wanted = matrix_places(sizes, i, j, ks, ds)
    tl.store(d_weight + places, gradient, wanted)
