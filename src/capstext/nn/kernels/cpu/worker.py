"""Compile the C function that each thread runs, or load it from Numba's cache."""

import functools
import hashlib
from pathlib import Path

from numba import carray, cfunc, types
from numba.core.ccallback import CFunc

from capstext.nn.functional import SQUASH_EPSILON
from capstext.nn.kernels.cpu import per_pair, shared
from capstext.nn.kernels.cpu.job import JOB, LANES
from capstext.nn.kernels.cpu.lanes import fetch_and_increment
from capstext.nn.kernels.cpu.steps import clear_gradients
from capstext.nn.kernels.cpu.tiles import read_inputs, write_input_gradients, write_rows


@functools.cache
def compiled_worker(one_position: bool) -> CFunc:
    """Return a function of the address of an array of jobs. A model needs only one of the two."""
    sources = b"".join(path.read_bytes() for path in sorted(Path(__file__).parent.glob("*.py")))
    version = (hashlib.sha256(sources).hexdigest(), LANES, SQUASH_EPSILON)

    def work(pointer):
        # Numba's cache watches only this file and this closure, not the code that it calls.
        _ = version
        jobs = carray(pointer, carray(pointer, 1, JOB)[0].job_count, JOB)
        index = fetch_and_increment(pointer)  # the first job's first field is `next_job`
        while index < len(jobs):
            job = jobs[index]
            for row in range(job.first_row, job.end_row, LANES):
                read_inputs(job, row)
                if job.totals_gradient:
                    clear_gradients(job, row)
                    if one_position:
                        per_pair.backward(job, row)
                    else:
                        shared.backward(job, row)
                    write_input_gradients(job, row)
                else:
                    totals = (
                        per_pair.forward(job, row) if one_position else shared.forward(job, row)
                    )
                    write_rows(job, row, totals, job.totals, job.outputs * job.output_size)
            index = fetch_and_increment(pointer)

    signature = types.void(types.voidptr)
    try:
        return cfunc(signature, cache=True, error_model="numpy")(work)
    except (RuntimeError, OSError):
        # Neither the package's folder nor the user's cache folder can be written.
        return cfunc(signature, error_model="numpy")(work)
