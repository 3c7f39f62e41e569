"""Share the cores among independent fits.

These networks are too small for one fit to gain much from a second core, and threads that wait
for each other at every operation crawl on a busy machine. A process per core has neither problem.
"""

from collections.abc import Callable, Sequence
from functools import partial

import torch

from capstext.runtime.parallel import Answer, Workers


def run_fits(
    fits: Sequence[Callable[[int], Answer]], max_processes: int, max_threads: int
) -> list[Answer]:
    """Run picklable fits, telling each how many wait behind it. The last runs in this process."""
    threads = torch.get_num_threads()
    processes = min(len(fits), threads, max_processes)
    threads_each = min(threads // processes, max_threads)
    # The fits are dealt out in turn. Each hand lists the numbers of one process's fits.
    hands = [range(first, len(fits), processes) for first in range(processes)]
    own_hand = hands.pop((len(fits) - 1) % processes)

    def call_for(hand: range) -> Callable[[], dict[int, Answer]]:
        return partial(_run_in_turn, {number: fits[number] for number in hand}, threads_each)

    with Workers(processes) as workers:
        futures = [workers.submit(call_for(hand)) for hand in hands]
        try:
            results = call_for(own_hand)()
        finally:
            torch.set_num_threads(threads)
        for future in futures:
            results |= future.result()
    return [results[number] for number in range(len(fits))]


def _run_in_turn(fits: dict[int, Callable[[int], Answer]], threads: int) -> dict[int, Answer]:
    torch.set_num_threads(threads)
    results = {}
    for started, (number, fit) in enumerate(fits.items(), 1):
        results[number] = fit(len(fits) - started)
    return results
