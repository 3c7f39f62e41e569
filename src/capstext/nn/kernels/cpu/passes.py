"""The forward and backward passes over one tile of rows.

In the first iteration every output has the same couplings, so it keeps one column of them and
one pooled capsule, which it reads with a step of zero.
"""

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
from capstext.nn.kernels.cpu.nonlinear import (
    add_squashed,
    softmax,
    softmax_backward,
    squash_backward,
)
from capstext.nn.kernels.cpu.products import apply_matrices, multiply
from capstext.nn.kernels.cpu.tiles import (
    read_inputs,
    read_rows,
    transpose,
    write_input_gradients,
    write_rows,
)


@compiled
def pool(job, i, iteration, earlier):
    """Fill `queries`, `couplings` and `pooled` for input capsule i at every position."""
    keep_small()
    P, J, K, D = job.positions, job.outputs, job.input_size, job.output_size
    step = job.capsule_step
    start = i * P * step
    couplings = (job.couplings, LANES, J * LANES)
    if iteration:
        weight = (job.weight + i * J * K * D, D, 1, K * D)
        apply_matrices(
            (job.queries, LANES, step), weight, (earlier, LANES, D * LANES), (K, J, D), False
        )
        capsules = (job.capsules + start, LANES, step)
        multiply(couplings, (job.queries, step, LANES), capsules, (J, P, K), False)
        softmax(job)
    else:
        for position in range(P):
            store(job.couplings + position * J * LANES, spread(1 / J))
    active = (job.active + start, LANES, step)
    sizes = (K, J if iteration else 1, P)
    multiply((job.pooled, LANES, step), active, (job.couplings, J * LANES, LANES), sizes, False)


@compiled
def forward(job, row):
    keep_small()
    J, K, D = job.outputs, job.input_size, job.output_size
    tile = J * D * LANES
    read_inputs(job, row)
    totals = job.history + row // LANES * job.iterations * 2 * tile
    clear(totals + tile, tile)
    for iteration in range(job.iterations):
        if iteration:
            add_squashed(job, totals + 3 * tile, totals + tile, totals)
            totals += 2 * tile
        for n in range(J * D):
            store(totals + n * LANES, spread(load_float(job.bias + n) if job.bias else 0))
        pooled = (job.pooled, LANES, job.capsule_step if iteration else 0)
        for i in range(job.inputs):
            pool(job, i, iteration, totals + tile)
            weight = (job.weight + i * J * K * D, 1, D, K * D)
            apply_matrices((totals, LANES, D * LANES), weight, pooled, (D, J, K), True)
    write_rows(job, row, totals, job.totals, J * D)


@compiled
def add_weight_gradient(job, i, step, by_row):
    """Add the outer products of `pooled` [J, K] and `by_row` [J, D], summed over the rows.

    With lanes along D and the rows as the inner axis, no sum runs across lanes.
    """
    keep_small()
    J, K, D = job.outputs, job.input_size, job.output_size
    pooled = (job.pooled, LANES, 1, step)
    for d in range(0, D, LANES):
        out = (job.weight_gradient + (d * job.inputs + i * LANES) * J * K, LANES, K * LANES)
        apply_matrices(out, pooled, (by_row + d, J * D, D), (K, J, LANES), True)


@compiled
def backward_input(job, i, iteration, earlier):
    """Carry `d_totals` back through input capsule i's part in one iteration."""
    keep_small()
    P, J, K, D = job.positions, job.outputs, job.input_size, job.output_size
    step = job.capsule_step
    start = i * P * step
    weight = job.weight + i * J * K * D
    pooled_step = step if iteration else 0
    pool(job, i, iteration, earlier)
    add_weight_gradient(job, i, pooled_step, job.d_totals_by_row)

    clear(job.d_pooled, step)
    d_totals = (job.d_totals, LANES, D * LANES)
    d_pooled = (job.d_pooled, LANES, pooled_step)
    apply_matrices(d_pooled, (weight, D, 1, K * D), d_totals, (K, J, D), iteration == 0)
    couplings = (job.couplings, LANES, J * LANES)
    sizes = (K, P, J if iteration else 1)
    multiply((job.d_active + start, LANES, step), d_pooled, couplings, sizes, True)
    if iteration == 0:
        return

    d_logits = (job.d_logits, LANES, J * LANES)
    active = (job.active + start, LANES, step)
    multiply(d_logits, (job.d_pooled, step, LANES), active, (J, P, K), False)
    softmax_backward(job)
    d_capsules = (job.d_capsules + start, LANES, step)
    multiply(d_capsules, (job.queries, LANES, step), d_logits, (K, P, J), True)

    d_queries = (job.pooled, LANES, step)  # `pooled` is free by now
    capsules = (job.capsules + start, LANES, step)
    multiply(d_queries, capsules, (job.d_logits, J * LANES, LANES), (K, J, P), False)
    add_weight_gradient(job, i, step, job.earlier_by_row)
    d_earlier = (job.d_earlier, LANES, D * LANES)
    apply_matrices(d_earlier, (weight, 1, D, K * D), d_queries, (D, J, K), True)


@compiled
def backward(job, row):
    keep_small()
    width = job.outputs * job.output_size
    tile = width * LANES
    if row == job.first_row:
        vectors = (job.output_size + LANES - 1) // LANES * job.inputs * job.outputs * job.input_size
        clear(job.weight_gradient, vectors * LANES)
        clear(job.bias_gradient, tile)
    read_inputs(job, row)
    read_rows(job, row, job.d_totals, job.totals_gradient, width)
    clear(job.d_capsules, job.inputs * job.positions * job.capsule_step)
    clear(job.d_active, job.inputs * job.positions * job.capsule_step)
    # An output feeds the logits of all later iterations, so its gradient is their running sum.
    clear(job.d_earlier, tile)
    for iteration in range(job.iterations - 1, -1, -1):
        totals = job.history + (row // LANES * job.iterations + iteration) * 2 * tile
        if iteration < job.iterations - 1:
            squash_backward(job, totals)
        for n in range(0, tile, LANES):
            store(job.bias_gradient + n, load(job.bias_gradient + n) + load(job.d_totals + n))
        transpose(job.d_totals_by_row, width, job.d_totals, LANES, width, LANES)
        if iteration:
            transpose(job.earlier_by_row, width, totals + tile, LANES, width, LANES)
        for i in range(job.inputs):
            backward_input(job, i, iteration, totals + tile)
    write_input_gradients(job, row)
