"""Compile the C function that each thread runs, or load it from Numba's cache."""

import hashlib
from pathlib import Path

from numba import carray, cfunc, types

from capstext.nn.functional import SQUASH_EPSILON
from capstext.nn.kernels.cpu.job import JOB, LANES
from capstext.nn.kernels.cpu.lanes import claim
from capstext.nn.kernels.cpu.passes import backward, forward


def _compile():
    sources = b"".join(path.read_bytes() for path in sorted(Path(__file__).parent.glob("*.py")))
    version = (hashlib.sha256(sources).hexdigest(), LANES, SQUASH_EPSILON)

    def work(pointer):
        # Numba's cache watches only this file and this closure, not the code that it calls.
        _ = version
        jobs = carray(pointer, carray(pointer, 1, JOB)[0].job_count, JOB)
        index = claim(pointer)
        while index < len(jobs):
            job = jobs[index]
            for row in range(job.first_row, job.end_row, LANES):
                if job.totals_gradient:
                    backward(job, row)
                else:
                    forward(job, row)
            index = claim(pointer)

    signature = types.void(types.voidptr)
    try:
        return cfunc(signature, cache=True, error_model="numpy")(work)
    except (RuntimeError, OSError):
        # Neither the package's folder nor the user's cache folder can be written.
        return cfunc(signature, error_model="numpy")(work)


worker = _compile()
