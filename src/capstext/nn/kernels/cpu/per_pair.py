"""Forward and backward over one tile of rows, with one matrix for each pair of capsules.

With nothing to pool, votes are cheaper than the form in `shared`: one product with the matrices
serves both the agreement and the sum. Only one input's votes exist at a time, and their gradient
is gathered over all iterations before it meets the matrices.
"""

from capstext.nn.kernels.cpu import steps
from capstext.nn.kernels.cpu.job import INPUT_BLOCK, LANES
from capstext.nn.kernels.cpu.lanes import compiled, keep_small, load, spread, store
from capstext.nn.kernels.cpu.products import ADD, OVERWRITE, apply_matrices, multiply
from capstext.nn.kernels.cpu.steps import softmax
from capstext.nn.kernels.cpu.tiles import VECTOR_STEP, transpose


@compiled
def cast_votes(job, i):
    """Fill `votes` [J, D] with those of input capsule i."""
    keep_small()
    J, K, D = job.outputs, job.input_size, job.output_size
    weight = (job.weight + i * J * K * D, 1, D, K * D)
    capsule = (job.capsules + i * job.capsule_step, LANES, 0)
    apply_matrices((job.votes, D * LANES), weight, capsule, (D, J, K), OVERWRITE)


@compiled
def agree(job, out, vectors):
    """Set out[j] = votes[j] · vectors[j]."""
    D = job.output_size
    votes = job.votes
    width = D * LANES
    for j in range(job.outputs):
        total = spread(0)
        for d in range(D):
            n = j * width + d * LANES
            total += load(votes + n) * load(vectors + n)
        store(out + j * LANES, total)


@compiled
def add_votes(job, out, couplings, scale):
    """Add scale × couplings[j] × votes[j] to out[j]."""
    D = job.output_size
    votes = job.votes
    width = D * LANES
    for j in range(job.outputs):
        coupling = scale * load(couplings + j * LANES)
        for d in range(D):
            n = j * width + d * LANES
            store(out + n, load(out + n) + coupling * load(votes + n))


@compiled
def forward(job, row):
    """Route one tile and return the address of the last totals."""
    keep_small()
    J, K, D = job.outputs, job.input_size, job.output_size
    totals = 0
    for iteration in range(job.iterations):
        totals, earlier = steps.begin_iteration(job, row, iteration)
        for i in range(job.inputs):
            if iteration:
                cast_votes(job, i)
                agree(job, job.couplings, earlier)
                softmax(job)
                add_votes(job, totals, job.couplings, load(job.scales + i * LANES))
            else:
                # Uniform couplings can scale the capsule, in place of all its votes.
                active = job.active + i * job.capsule_step
                for k in range(0, K * LANES, LANES):
                    store(job.pooled + k, spread(1 / J) * load(active + k))
                weight = (job.weight + i * J * K * D, 1, D, K * D)
                apply_matrices((totals, D * LANES), weight, (job.pooled, LANES, 0), (D, J, K), ADD)
    return totals


@compiled
def backward(job, row):
    """Add one tile's gradients. The first loop fills `factors`, and the second applies them."""
    keep_small()
    J, K, D = job.outputs, job.input_size, job.output_size
    tile = J * D * LANES  # floats in [J, D]
    column = J * LANES  # floats in [J]
    # A vote's gradient has two terms for each iteration: through the logits, and through the sum.
    terms = 2 * job.iterations
    for iteration in range(job.iterations - 1, -1, -1):
        d_totals, earlier = steps.begin_iteration_backward(job, row, iteration)
        for n in range(0, tile, LANES):
            store(d_totals - tile + n, load(earlier + n))
        for i in range(job.inputs):
            scale = load(job.scales + i * LANES)
            of_earlier = job.factors + (i * terms + 2 * iteration) * column
            if iteration == 0 and not job.activation:
                for j in range(0, column, LANES):
                    store(of_earlier + column + j, spread(1 / J) * scale)
                continue
            cast_votes(job, i)
            agree(job, job.couplings, earlier)
            agree(job, job.d_logits, d_totals)
            softmax(job)
            mean = spread(0)
            for j in range(0, column, LANES):
                mean += load(job.couplings + j) * load(job.d_logits + j)
            store(job.d_scales + i * LANES, load(job.d_scales + i * LANES) + mean)
            for j in range(0, column, LANES):
                coupling = scale * load(job.couplings + j)
                store(of_earlier + j, coupling * (load(job.d_logits + j) - mean))
                store(of_earlier + column + j, coupling)
            add_votes(job, job.d_earlier, of_earlier, spread(1))

    for first in range(0, job.inputs, INPUT_BLOCK):
        count = min(INPUT_BLOCK, job.inputs - first)
        # The votes' gradient. The first iteration has no earlier outputs, so term 0 is left out.
        for j in range(J):
            vectors = (job.d_totals + tile + j * D * LANES, LANES, tile)
            start = job.factors + (first * terms + 1) * column + j * LANES
            out, factors = (job.votes + j * D * LANES, tile), (start, column, terms * column)
            multiply(out, vectors, factors, (D, count, terms - 1), OVERWRITE)
        for i in range(first, first + count):
            start, d_votes = i * job.capsule_step, job.votes + (i - first) * tile
            weight = (job.weight + i * J * K * D, D, 1, K * D)
            out = (job.d_capsules + start, 0)
            apply_matrices(out, weight, (d_votes, LANES, D * LANES), (K, J, D), ADD)
            transpose(job.by_row, J * D, d_votes, VECTOR_STEP, J * D, VECTOR_STEP)
            steps.add_weight_gradient(job, i, job.capsules + start, 0, job.by_row)
