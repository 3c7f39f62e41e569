"""Move rows between the caller's tensors and a thread's tiles."""

import numpy as np

from capstext.nn.kernels.cpu.job import LANES
from capstext.nn.kernels.cpu.lanes import (
    clear,
    compiled,
    keep_small,
    load,
    load_float,
    spread,
    store,
    store_float,
    zero_unless,
)
from capstext.nn.kernels.cpu.products import transpose_square

# Numba would compile `transpose` again for each place where a plain integer constant is passed.
VECTOR_STEP = np.int64(LANES)


@compiled
def transpose(target, target_step, source, source_step, rows, columns):
    """Set target[column, row] = source[row, column]."""
    keep_small()
    for row in range(0, rows, LANES):
        for column in range(0, columns, LANES):
            to = target + column * target_step + row
            start = source + row * source_step + column
            if row + LANES <= rows and column + LANES <= columns:
                transpose_square(to, target_step, start, source_step)
                continue
            for r in range(min(LANES, rows - row)):
                for c in range(min(LANES, columns - column)):
                    store_float(to + c * target_step + r, load_float(start + r * source_step + c))


@compiled
def read_rows(job, row, tile, tensor, width):
    """Fill a tile from a tensor [batch, width], with zeros in the lanes past the last row."""
    keep_small()
    rows = min(LANES, job.end_row - row)
    if rows < LANES:
        clear(tile, width * LANES)
    transpose(tile, VECTOR_STEP, tensor + row * width, width, rows, width)


@compiled
def write_rows(job, row, tile, tensor, width):
    """Reverse `read_rows`."""
    keep_small()
    transpose(tensor + row * width, width, tile, VECTOR_STEP, width, min(LANES, job.end_row - row))


@compiled
def read_inputs(job, row):
    """Fill `capsules`, `scales` and `active` for the tile that starts at `row`."""
    keep_small()
    count = job.positions * job.inputs
    read_rows(job, row, job.staged, job.u, count * job.input_size)
    if job.activation:
        read_rows(job, row, job.scales, job.activation, count)
    if job.keep:
        read_rows(job, row, job.kept, job.keep, count)
    for n in range(count):
        position, i = divmod(n, job.inputs)
        kept = load(job.kept + n * LANES) if job.keep else spread(1)
        scale = zero_unless(kept, load(job.scales + n * LANES)) if job.activation else kept
        store(job.scales + n * LANES, scale)
        source = job.staged + n * job.input_size * LANES
        target = (i * job.positions + position) * job.capsule_step
        for k in range(0, job.input_size * LANES, LANES):
            value = zero_unless(kept, load(source + k))
            store(job.capsules + target + k, value)
            store(job.active + target + k, scale * value)


@compiled
def write_input_gradients(job, row):
    """Reverse `read_inputs`. Masked inputs get zero, as their values and scales are zero."""
    keep_small()
    count = job.positions * job.inputs
    for n in range(count):
        position, i = divmod(n, job.inputs)
        scale = load(job.scales + n * LANES)
        d_scale = load(job.d_scales + n * LANES)
        source = (i * job.positions + position) * job.capsule_step
        target = job.staged + n * job.input_size * LANES
        for k in range(0, job.input_size * LANES, LANES):
            d_active = load(job.d_active + source + k)
            d_scale += d_active * load(job.capsules + source + k)
            store(target + k, load(job.d_capsules + source + k) + scale * d_active)
        store(job.scales + n * LANES, d_scale)
    write_rows(job, row, job.staged, job.u_gradient, count * job.input_size)
    if job.activation:
        write_rows(job, row, job.scales, job.activation_gradient, count)
