"""Loads and shared arithmetic for the Triton programs.

`sizes` is (batch, P, I, J, K, D): P positions have I input capsules of K dimensions, which are
routed to J output capsules of D. `rows`, `positions`, `ks` and `ds` are vectors of indices, which
may reach past the end; loads give zero there.
"""

import triton
import triton.language as tl


@triton.jit
def indices(block, SIZE: tl.constexpr):
    # Offsets into a large batch overflow 32 bits.
    return tl.arange(0, SIZE).to(tl.int64) + block * SIZE


@triton.jit
def input_places(sizes, rows, positions, i):
    """Return the offsets into a tensor [batch, P, I] and which exist, each [rows, positions]."""
    offsets = (rows[:, None] * sizes[1] + positions[None, :]) * sizes[2] + i
    return offsets, (rows[:, None] < sizes[0]) & (positions[None, :] < sizes[1])


@triton.jit
def capsule_places(sizes, offsets, inside, ks):
    """Return the offsets into u and which exist, each [rows, positions, ks]."""
    places = offsets[:, :, None] * sizes[4] + ks[None, None, :]
    return places, inside[:, :, None] & (ks[None, None, :] < sizes[4])


@triton.jit
def output_places(sizes, rows, j, ds):
    """Return the offsets into a tensor [batch, J, D] and which exist, each [rows, ds]."""
    offsets = (rows[:, None] * sizes[3] + j) * sizes[5] + ds[None, :]
    return offsets, (rows[:, None] < sizes[0]) & (ds[None, :] < sizes[5])


@triton.jit
def matrix_places(sizes, i, j, ks, ds):
    """Return the offsets into the weights and which exist, each [ks, ds]."""
    offsets = ((i * sizes[3] + j) * sizes[4] + ks[:, None]) * sizes[5] + ds[None, :]
    return offsets, (ks[:, None] < sizes[4]) & (ds[None, :] < sizes[5])


@triton.jit
def load_outputs(tensor, sizes, rows, j, ds):
    offsets, inside = output_places(sizes, rows, j, ds)
    return tl.load(tensor + offsets, inside, other=0.0)


@triton.jit
def load_matrix(weight, sizes, i, j, ks, ds):
    offsets, inside = matrix_places(sizes, i, j, ks, ds)
    return tl.load(weight + offsets, inside, other=0.0)


@triton.jit
def load_inputs(inputs, sizes, offsets, inside, ks):
    """Load capsules [rows, positions, ks] and activations [rows, positions], zero where masked."""
    u, activation, keep = inputs
    kept = tl.load(keep + offsets, inside, other=0.0) != 0
    places, wanted = capsule_places(sizes, offsets, kept, ks)
    return tl.load(u + places, wanted, other=0.0), tl.load(activation + offsets, kept, other=0.0)


@triton.jit
def product(left, right):
    # Three passes on the tensor cores keep float32's accuracy.
    return tl.dot(left, right, input_precision="tf32x3")


@triton.jit
def agreement(capsules, vectors):
    """Return the dot products of [rows, positions, ks] with [rows, ks], as [rows, positions]."""
    return tl.sum(capsules * vectors[:, None, :], 2)


@triton.jit
def pool(capsules, couplings):
    """Sum [rows, positions, ks], weighted by [rows, positions], to [rows, ks]."""
    return tl.sum(capsules * couplings[:, :, None], 1)


@triton.jit
def pooled_pair(
    inputs, normalisers, means, sizes, rows, i, ks, queries, d_pooled, POSITIONS: tl.constexpr
):
    """Return one pair's coupled inputs and the gradient of its queries, each [rows, ks]."""
    pooled = tl.zeros_like(queries)
    d_queries = tl.zeros_like(queries)
    for block in range(tl.cdiv(sizes[1], POSITIONS)):
        offsets, inside = input_places(sizes, rows, indices(block, POSITIONS), i)
        capsules, scales = load_inputs(inputs, sizes, offsets, inside, ks)
        normaliser = tl.load(normalisers + offsets, inside, other=0.0)
        couplings = scales * tl.exp(agreement(capsules, queries) - normaliser)
        mean = tl.load(means + offsets, inside, other=0.0)
        pooled += pool(capsules, couplings)
        d_queries += pool(capsules, couplings * (agreement(capsules, d_pooled) - mean))
    return pooled, d_queries
