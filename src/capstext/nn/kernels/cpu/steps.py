"""The steps of a pass over one tile of rows that do not depend on how matrices are shared."""

from capstext.nn.functional import SQUASH_EPSILON
from capstext.nn.kernels.cpu.job import LANES
from capstext.nn.kernels.cpu.lanes import (
    clear,
    compiled,
    exp_of_nonpositive,
    keep_small,
    larger,
    load,
    load_float,
    spread,
    sqrt,
    store,
)
from capstext.nn.kernels.cpu.products import ADD, apply_matrices
from capstext.nn.kernels.cpu.tiles import read_rows


@compiled
def softmax(job):
    """Turn the logits in `couplings` into couplings."""
    keep_small()
    width = job.outputs * LANES
    for position in range(job.positions):
        start = job.couplings + position * width
        peak = load(start)
        for logit in range(start, start + width, LANES):
            peak = larger(peak, load(logit))
        total = spread(0)
        for logit in range(start, start + width, LANES):
            power = exp_of_nonpositive(load(logit) - peak)
            store(logit, power)
            total += power
        scale = spread(1) / total
        for coupling in range(start, start + width, LANES):
            store(coupling, scale * load(coupling))


@compiled
def softmax_backward(job):
    """Turn the couplings' gradient in `d_logits` into that of the logits."""
    keep_small()
    couplings = job.couplings
    gradient = job.d_logits
    width = job.outputs * LANES
    for start in range(0, job.positions * width, width):
        mean = spread(0)
        for n in range(start, start + width, LANES):
            mean += load(couplings + n) * load(gradient + n)
        for n in range(start, start + width, LANES):
            store(gradient + n, load(couplings + n) * (load(gradient + n) - mean))


@compiled
def add_squashed(job, out, earlier, totals):
    """Set out = earlier + squash(totals), all [J, D]."""
    keep_small()
    width = job.output_size * LANES
    for j in range(job.outputs):
        start = j * width
        squared = spread(0)
        for n in range(start, start + width, LANES):
            squared += load(totals + n) * load(totals + n)
        scale = sqrt(squared + spread(SQUASH_EPSILON)) / (spread(1) + squared)
        for n in range(start, start + width, LANES):
            store(out + n, load(earlier + n) + scale * load(totals + n))


@compiled
def squash_backward(job, d_totals, totals):
    """Set `d_totals` from `d_earlier`, which is the gradient of squash(totals)."""
    keep_small()
    width = job.output_size * LANES
    for j in range(job.outputs):
        start = j * width
        squared = along = spread(0)
        for n in range(start, start + width, LANES):
            squared += load(totals + n) * load(totals + n)
            along += load(totals + n) * load(job.d_earlier + n)
        length = sqrt(squared + spread(SQUASH_EPSILON))
        shrink = spread(1) / (spread(1) + squared)
        scale = length * shrink
        radial = along * shrink * (spread(1) / length - spread(2) * scale)
        for n in range(start, start + width, LANES):
            store(d_totals + n, scale * load(job.d_earlier + n) + radial * load(totals + n))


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
    """Zero a tile's gradients, and at a job's first tile those that it sums over its rows."""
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
        apply_matrices(out, (capsules, LANES, 1, step), (by_row + d, J * D, D), (K, J, LANES), ADD)
