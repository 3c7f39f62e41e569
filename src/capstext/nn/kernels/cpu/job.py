"""The record that tells one thread what to route, and the layout of its scratch memory.

Addresses and steps count floats, not bytes. A tile of shape [n] holds n vectors of LANES rows.
"""

from typing import NamedTuple

import numpy as np
import torch

LANES = 16 if torch.backends.cpu.get_cpu_capability() == "AVX512" else 8
FLOAT_BYTES = 4
INPUT_BLOCK = 4  # input capsules whose votes' gradients `per_pair` finds together


class Sizes(NamedTuple):
    positions: int  # P
    inputs: int  # I
    outputs: int  # J
    input_size: int  # K
    output_size: int  # D
    iterations: int


class RowRange(NamedTuple):
    """The rows that one thread routes, and where it sums their gradients."""

    first_row: int
    end_row: int
    weight_gradient: int  # [ceil(D / LANES), I, J, K, LANES]: here the lanes run along D
    bias_gradient: int  # a tile [J, D]


class Tensors(NamedTuple):
    """The addresses of contiguous tensors; zero for those that a call does without."""

    u: int  # [batch, P, I, K]
    weight: int  # [I, J, K, D]
    activation: int  # [batch, P, I]
    keep: int  # [batch, P, I]
    bias: int  # [J, D]
    history: int  # tiles [iterations, 2, J, D]: the totals, and the sum of earlier outputs
    totals: int = 0  # [batch, J, D]
    totals_gradient: int = 0
    u_gradient: int = 0
    activation_gradient: int = 0


class Scratch(NamedTuple):
    """A thread's tiles; `d_` marks a gradient."""

    staged: int  # [P, I, K], in the order of the caller's rows
    scales: int  # [P, I], the activations
    kept: int  # [P, I]
    capsules: int  # [I, P, K], zero where masked
    active: int  # [I, P, K], capsules times activations
    couplings: int  # [P, J]
    d_scales: int
    d_capsules: int
    d_active: int
    d_logits: int
    d_earlier: int  # [J, D], for the sum of earlier outputs
    d_totals: int  # [iterations, 2, J, D]: beside each, `per_pair` copies that sum
    by_row: int  # [2, LANES, J, D] floats
    # For shared matrices:
    queries: int  # [J, K], W_ij^T times the sum of earlier outputs
    pooled: int  # [J, K], the coupled inputs
    d_pooled: int
    # For per-pair matrices:
    votes: int  # [INPUT_BLOCK, J, D]
    factors: int  # [I, iterations, 2, J]: how much of each `d_totals` is in the votes' gradient


# `next_job` is the counter from which threads take jobs; only the first job's is used.
_COMMON = "next_job", "job_count", "capsule_step"
_FIELDS = _COMMON + Sizes._fields + Tensors._fields + RowRange._fields + Scratch._fields
JOB = np.dtype([(name, np.int64) for name in _FIELDS])


def capsule_step(sizes: Sizes) -> int:
    """Count the floats between a tile's capsules: an odd count of vectors, to vary cache sets."""
    return (sizes.input_size | 1) * LANES


def scratch_floats(sizes: Sizes) -> Scratch:
    """Return the length of each scratch tile."""
    per_input = sizes.positions * sizes.inputs * LANES
    capsules = sizes.positions * sizes.inputs * capsule_step(sizes)
    per_output = sizes.outputs * capsule_step(sizes)
    couplings = sizes.positions * sizes.outputs * LANES
    totals = sizes.outputs * sizes.output_size * LANES
    return Scratch(
        staged=capsules,
        scales=per_input,
        kept=per_input,
        capsules=capsules,
        active=capsules,
        couplings=couplings,
        d_scales=per_input,
        d_capsules=capsules,
        d_active=capsules,
        d_logits=couplings,
        d_earlier=totals,
        d_totals=sizes.iterations * 2 * totals,
        # Whole vectors are read along D, so the last one may reach past the end.
        by_row=2 * totals + LANES,
        queries=per_output,
        pooled=per_output,
        d_pooled=per_output,
        votes=INPUT_BLOCK * totals,
        factors=sizes.inputs * sizes.iterations * 2 * sizes.outputs * LANES,
    )
