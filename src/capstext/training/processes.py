"""Share the cores among independent fits.

These networks are too small for one fit to gain much from a second core, and threads that wait
for each other at every operation crawl on a busy machine. A process per core has neither problem.
"""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import torch

from capstext.runtime.parallel import Answer, Workers


def run_fits(
    fits: Sequence[Callable[[int], Answer]], max_processes: int, max_threads: int
) -> list[Answer]:
    """Run picklable fits, telling each how many wait behind it. The last runs in this process."""
    threads = torch.get_num_threads()
    processes = min(len(fits), threads, max_processes)
    each = min(threads // processes, max_threads)
    parts = [slice(first, None, processes) for first in range(processes)]
    own = parts.pop((len(fits) - 1) % processes)
    results: list[Any] = [None] * len(fits)
    with Workers(processes) as workers:
        futures = [workers.submit(partial(_run, fits[part], each)) for part in parts]
        try:
            results[own] = _run(fits[own], each)
        finally:
            torch.set_num_threads(threads)
        for part, future in zip(parts, futures, strict=True):
            results[part] = future.result()
    return results


def _run(fits: Sequence[Callable[[int], Answer]], threads: int) -> list[Answer]:
    torch.set_num_threads(threads)
    return [fit(len(fits) - number) for number, fit in enumerate(fits, 1)]
