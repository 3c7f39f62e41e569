"""The steps of a pass over one tile of rows that do not depend on how matrices are shared."""

from capstext.nn.kernels.cpu.job import LANES
from capstext.nn.kernels.cpu.lanes import (
    clear,
    compiled,
    keep_small,
    load,
    load_float,
    spread,
    store,
)
from capstext.nn.kernels.cpu.nonlinear import add_squashed, squash_backward
from capstext.nn.kernels.cpu.products import apply_matrices
from capstext.nn.kernels.cpu.tiles import read_rows


@compiled
def begin_iteration(job, row, iteration):
    """Set this iteration's totals to the bias; give them and the sum of earlier outputs."""
    keep_small()
    width = job.outputs * job.output_size
    tile = width * LANES
    totals = job.history + (row // LANES * job.iterations + iteration) * 2 * tile
    earlier = totals + tile
    if iteration:
        add_squashed(job, earlier, earlier - 2 * tile, totals - 2 * tile)
    else:
        clear(earlier, tile)
    for n in range(width):
        store(totals + n * LANES, spread(load_float(job.bias + n) if job.bias else 0))
    return totals, earlier


@compiled
def clear_gradients(job, row):
    keep_small()
    tile = job.outputs * job.output_size * LANES
    if row == job.first_row:
        padded = (job.output_size + LANES - 1) // LANES * LANES
        clear(job.weight_gradient, padded * job.inputs * job.outputs * job.input_size)
        clear(job.bias_gradient, tile)
    count = job.inputs * job.positions
    clear(job.d_scales, count * LANES)
    clear(job.d_capsules, count * job.capsule_step)
    clear(job.d_active, count * job.capsule_step)
    # An output feeds the logits of all later iterations, so its gradient is their running sum.
    clear(job.d_earlier, tile)


@compiled
def begin_iteration_backward(job, row, iteration):
    """Find the gradient of this iteration's totals; give it and the sum of earlier outputs."""
    keep_small()
    width = job.outputs * job.output_size
    tile = width * LANES
    totals = job.history + (row // LANES * job.iterations + iteration) * 2 * tile
    d_totals = job.d_totals + (2 * iteration + 1) * tile
    if iteration == job.iterations - 1:
        read_rows(job, row, d_totals, job.totals_gradient, width)
    else:
        squash_backward(job, d_totals, totals)
    for n in range(0, tile, LANES):
        store(job.bias_gradient + n, load(job.bias_gradient + n) + load(d_totals + n))
    return d_totals, totals + tile


@compiled
def add_weight_gradient(job, i, capsules, step, by_row):
    """Add the outer products of `capsules` [J, K] and `by_row` [J, D], summed over the rows.

    With lanes along D and the rows as the inner axis, no sum runs across lanes.
    """
    keep_small()
    J, K, D = job.outputs, job.input_size, job.output_size
    for d in range(0, D, LANES):
        out = (job.weight_gradient + (d * job.inputs + i * LANES) * J * K, K * LANES)
        apply_matrices(out, (capsules, LANES, 1, step), (by_row + d, J * D, D), (K, J, LANES), True)
