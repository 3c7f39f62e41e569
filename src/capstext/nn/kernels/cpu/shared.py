"""Forward and backward over one tile of rows, with matrices shared over positions.

This is the form of `kernels.plain`, where matrices never meet a position. In the first iteration
every output has the same couplings, so it keeps one column of them and one pooled capsule, which
it reads with a step of zero.
"""

from capstext.nn.kernels.cpu import steps
from capstext.nn.kernels.cpu.job import LANES
from capstext.nn.kernels.cpu.lanes import clear, compiled, keep_small, spread, store
from capstext.nn.kernels.cpu.products import ADD, OVERWRITE, apply_matrices, multiply
from capstext.nn.kernels.cpu.steps import softmax, softmax_backward
from capstext.nn.kernels.cpu.tiles import VECTOR_STEP, transpose


@compiled
def pool(job, i, iteration, earlier):
    """Fill `queries`, `couplings` and `pooled` for input capsule i at every position."""
    keep_small()
    P, J, K, D = job.positions, job.outputs, job.input_size, job.output_size
    step = job.capsule_step
    start = i * P * step
    if iteration:
        weight = (job.weight + i * J * K * D, D, 1, K * D)
        apply_matrices(
            (job.queries, step), weight, (earlier, LANES, D * LANES), (K, J, D), OVERWRITE
        )
        capsules = (job.capsules + start, LANES, step)
        multiply(
            (job.couplings, J * LANES), (job.queries, step, LANES), capsules, (J, P, K), OVERWRITE
        )
        softmax(job)
    else:
        for position in range(P):
            store(job.couplings + position * J * LANES, spread(1 / J))
    active = (job.active + start, LANES, step)
    sizes = (K, J if iteration else 1, P)
    multiply((job.pooled, step), active, (job.couplings, J * LANES, LANES), sizes, OVERWRITE)


@compiled
def forward(job, row):
    """Route one tile and return the address of the last totals."""
    keep_small()
    J, K, D = job.outputs, job.input_size, job.output_size
    totals = 0
    for iteration in range(job.iterations):
        totals, earlier = steps.begin_iteration(job, row, iteration)
        pooled = (job.pooled, LANES, job.capsule_step if iteration else 0)
        for i in range(job.inputs):
            pool(job, i, iteration, earlier)
            weight = (job.weight + i * J * K * D, 1, D, K * D)
            apply_matrices((totals, D * LANES), weight, pooled, (D, J, K), ADD)
    return totals


@compiled
def backward(job, row):
    """Add one tile's gradients, by undoing each product of `forward` in reverse order."""
    keep_small()
    P, J, K, D = job.positions, job.outputs, job.input_size, job.output_size
    step = job.capsule_step
    d_totals_by_row, earlier_by_row = job.by_row, job.by_row + J * D * LANES
    couplings = (job.couplings, LANES, J * LANES)
    for iteration in range(job.iterations - 1, -1, -1):
        d_totals, earlier = steps.begin_iteration_backward(job, row, iteration)
        transpose(d_totals_by_row, J * D, d_totals, VECTOR_STEP, J * D, VECTOR_STEP)
        if iteration:
            transpose(earlier_by_row, J * D, earlier, VECTOR_STEP, J * D, VECTOR_STEP)
        columns, pooled_step = (J, step) if iteration else (1, 0)
        for i in range(job.inputs):
            start, weight = i * P * step, job.weight + i * J * K * D
            pool(job, i, iteration, earlier)
            steps.add_weight_gradient(job, i, job.pooled, pooled_step, d_totals_by_row)

            # From the totals to the pooled capsules, and from those to the inputs.
            clear(job.d_pooled, step)
            out, right = (job.d_pooled, pooled_step), (d_totals, LANES, D * LANES)
            apply_matrices(out, (weight, D, 1, K * D), right, (K, J, D), iteration == 0)
            out = (job.d_active + start, step)
            multiply(out, (job.d_pooled, LANES, step), couplings, (K, P, columns), ADD)
            if iteration == 0:
                continue

            # From the pooled capsules to the logits, and from those to the inputs.
            out, right = (job.d_logits, J * LANES), (job.active + start, LANES, step)
            multiply(out, (job.d_pooled, step, LANES), right, (J, P, K), OVERWRITE)
            softmax_backward(job)
            out, right = (job.d_capsules + start, step), (job.d_logits, LANES, J * LANES)
            multiply(out, (job.queries, LANES, step), right, (K, P, J), ADD)

            # From the logits to the queries, and from those to the weights and earlier outputs.
            d_queries = job.pooled  # free by now
            out, right = (d_queries, step), (job.d_logits, J * LANES, LANES)
            multiply(out, (job.capsules + start, LANES, step), right, (K, J, P), OVERWRITE)
            steps.add_weight_gradient(job, i, d_queries, step, earlier_by_row)
            out, right = (job.d_earlier, D * LANES), (d_queries, LANES, step)
            apply_matrices(out, (weight, 1, D, K * D), right, (D, J, K), ADD)
