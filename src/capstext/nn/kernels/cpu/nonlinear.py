"""Softmax and squash over tiles, and their gradients."""

from capstext.nn.functional import SQUASH_EPSILON
from capstext.nn.kernels.cpu.job import LANES
from capstext.nn.kernels.cpu.lanes import (
    compiled,
    exp_of_nonpositive,
    keep_small,
    larger,
    load,
    spread,
    sqrt,
    store,
)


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
    couplings, gradient, width = job.couplings, job.d_logits, job.outputs * LANES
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
