"""Allocate the CPU kernel's outputs, split the rows between threads, and run it."""

import itertools

import numpy as np
import torch
from torch import Tensor

from capstext.nn.kernels.cpu import job
from capstext.nn.kernels.cpu.threads import run_on_threads
from capstext.nn.kernels.operands import Gradients, Operands


def forward(operands: Operands, iterations: int) -> tuple[Tensor, Tensor]:
    """Return the totals [batch, J, D], and the history that `backward` needs."""
    u, sizes = operands.u, _sizes(operands, iterations)
    totals = u.new_empty(len(u), sizes.outputs, sizes.output_size)
    history = u.new_empty(_vectors(len(u)), iterations, 2, *totals.shape[1:], job.LANES)
    ranges = [job.RowRange(first, end, 0, 0) for first, end in _row_bounds(len(u))]
    _run(u, sizes, job.Tensors(*map(_address, (*operands, history, totals))), ranges)
    return totals, history


def backward(
    operands: Operands, iterations: int, history: Tensor, totals_gradient: Tensor
) -> Gradients:
    u, sizes = operands.u, _sizes(operands, iterations)
    u_gradient = torch.empty_like(u)
    activation_gradient = None if operands.activation is None else u.new_empty(u.shape[:-1])
    # Each thread sums into its own copy, so the result does not depend on the threads' timing.
    bounds = _row_bounds(len(u))
    chunks = _vectors(sizes.output_size)
    weight_parts = u.new_empty(len(bounds), chunks, *operands.weight.shape[:-1], job.LANES)
    bias_parts = u.new_empty(len(bounds), sizes.outputs, sizes.output_size, job.LANES)
    ranges = [
        job.RowRange(first, end, _address(weight_parts[n]), _address(bias_parts[n]))
        for n, (first, end) in enumerate(bounds)
    ]
    tensors = (*operands, history, None, totals_gradient, u_gradient, activation_gradient)
    _run(u, sizes, job.Tensors(*map(_address, tensors)), ranges)

    first, *others = weight_parts.movedim(1, -2).flatten(-2)[..., : sizes.output_size]
    weight_gradient = sum(others, first).contiguous()
    bias_gradient = None if operands.bias is None else bias_parts.sum((0, -1))
    return Gradients(u_gradient, weight_gradient, activation_gradient, bias_gradient)


def _run(u: Tensor, sizes: job.Sizes, tensors: job.Tensors, ranges: list[job.RowRange]) -> None:
    from capstext.nn.kernels.cpu.worker import compiled_worker  # importing Numba is slow

    *offsets, floats = itertools.accumulate(job.scratch_floats(sizes), initial=0)
    scratch = u.new_empty(len(ranges) * floats)
    common = (0, len(ranges), job.capsule_step(sizes), *sizes, *tensors)
    jobs = np.empty(len(ranges), job.JOB)
    for n, rows in enumerate(ranges):
        start = _address(scratch) + n * floats
        jobs[n] = (*common, *rows, *(start + offset for offset in offsets))
    worker = compiled_worker(sizes.positions == 1)
    run_on_threads(worker.ctypes, jobs.ctypes.data, len(ranges))


def _row_bounds(rows: int) -> list[tuple[int, int]]:
    """Return one run of whole tiles for each thread."""
    tiles = _vectors(rows)
    count = min(torch.get_num_threads(), tiles)
    edges = [min(rows, tiles * n // count * job.LANES) for n in range(count + 1)]
    return list(itertools.pairwise(edges))


def _sizes(operands: Operands, iterations: int) -> job.Sizes:
    inputs, outputs, input_size, output_size = operands.weight.shape
    return job.Sizes(operands.u.shape[1], inputs, outputs, input_size, output_size, iterations)


def _vectors(floats: int) -> int:
    return -(-floats // job.LANES)


def _address(tensor: Tensor | None) -> int:
    return 0 if tensor is None else tensor.data_ptr() // job.FLOAT_BYTES
