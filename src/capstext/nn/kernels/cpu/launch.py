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
    u = operands.u
    sizes = _sizes(operands, iterations)
    totals = u.new_empty(len(u), sizes.outputs, sizes.output_size)
    history = u.new_empty(_vectors(len(u)), iterations, 2, *totals.shape[1:], job.LANES)
    ranges = [
        job.RowRange(first, end, weight_gradient=0, bias_gradient=0)
        for first, end in _row_bounds(len(u))
    ]
    tensors = _addresses(operands, history)._replace(totals=_address(totals))
    _run(u, sizes, tensors, ranges)
    return totals, history


def backward(
    operands: Operands, iterations: int, history: Tensor, totals_gradient: Tensor
) -> Gradients:
    u = operands.u
    sizes = _sizes(operands, iterations)
    u_gradient = torch.empty_like(u)
    activation_gradient = None if operands.activation is None else u.new_empty(u.shape[:-1])
    # Each thread sums into its own copy, so the result does not depend on the threads' timing.
    bounds = _row_bounds(len(u))
    chunks = _vectors(sizes.output_size)
    weight_parts = u.new_empty(len(bounds), chunks, *operands.weight.shape[:-1], job.LANES)
    bias_parts = u.new_empty(len(bounds), sizes.outputs, sizes.output_size, job.LANES)
    ranges = [
        job.RowRange(first, end, _address(weight_parts[thread]), _address(bias_parts[thread]))
        for thread, (first, end) in enumerate(bounds)
    ]
    tensors = _addresses(operands, history)._replace(
        totals_gradient=_address(totals_gradient),
        u_gradient=_address(u_gradient),
        activation_gradient=_address(activation_gradient),
    )
    _run(u, sizes, tensors, ranges)

    # Join the chunks of D, and cut off their padding: [threads, I, J, K, D].
    first, *others = weight_parts.movedim(1, -2).flatten(-2)[..., : sizes.output_size]
    weight_gradient = sum(others, first).contiguous()
    bias_gradient = None if operands.bias is None else bias_parts.sum((0, -1))
    return Gradients(u_gradient, weight_gradient, activation_gradient, bias_gradient)


def _addresses(operands: Operands, history: Tensor) -> job.Tensors:
    return job.Tensors(
        u=_address(operands.u),
        weight=_address(operands.weight),
        activation=_address(operands.activation),
        keep=_address(operands.keep),
        bias=_address(operands.bias),
        history=_address(history),
    )


def _run(u: Tensor, sizes: job.Sizes, tensors: job.Tensors, ranges: list[job.RowRange]) -> None:
    from capstext.nn.kernels.cpu.worker import compiled_worker  # importing Numba is slow

    *offsets, floats = itertools.accumulate(job.scratch_floats(sizes), initial=0)
    scratch = u.new_empty(len(ranges) * floats)
    # A job's fields, in the order of `job.JOB`.
    common = (0, len(ranges), job.capsule_step(sizes), *sizes, *tensors)
    jobs = np.empty(len(ranges), job.JOB)
    for thread, rows in enumerate(ranges):
        start = _address(scratch) + thread * floats
        jobs[thread] = (*common, *rows, *(start + offset for offset in offsets))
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
    return job.Sizes(
        positions=operands.u.shape[1],
        inputs=inputs,
        outputs=outputs,
        input_size=input_size,
        output_size=output_size,
        iterations=iterations,
    )


def _vectors(floats: int) -> int:
    """Count the vectors that so many floats need."""
    return (floats + job.LANES - 1) // job.LANES


def _address(tensor: Tensor | None) -> int:
    return 0 if tensor is None else tensor.data_ptr() // job.FLOAT_BYTES
