"""Run independent fits at the same time, in this process and in workers.

These networks are too small for one fit to gain much from a second core, and threads that wait
for each other at every operation crawl on a busy machine. A process per core has neither problem.
Workers are plain subprocesses because `multiprocessing` would run the user's script again.
"""

import logging
import os
import pickle
import subprocess
import sys
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from logging.handlers import QueueHandler
from typing import Any, BinaryIO, TypeVar

import torch

from capstext.errors import CapstextError

Result = TypeVar("Result")

# Each process takes about 700 MB, and more threads would only wait for each other.
_MAX_PROCESSES, _MAX_THREADS_PER_FIT = 2, 4
_WORKER = f"import sys; sys.path[:] = sys.argv[1:]; from {__name__} import work; work()"


def run_fits(
    fits: Sequence[Callable[[int], Result]], *, together: bool, is_small: bool = True
) -> list[Result]:
    """Share torch's threads among picklable fits. The last one always runs in this process.

    Each is told how many more wait behind it in its process.
    """
    threads = torch.get_num_threads()
    processes = min(len(fits), threads, _MAX_PROCESSES) if together else 1
    each = min(threads // processes, _MAX_THREADS_PER_FIT if is_small else threads)
    others = [slice(first, None, processes) for first in range(processes)]
    own = others.pop((len(fits) - 1) % processes)
    results: list[Any] = [None] * len(fits)
    with ThreadPoolExecutor(processes) as listeners, ExitStack() as cleanup:
        futures = []
        for share in others:
            command = [sys.executable, "-P", "-c", _WORKER, *sys.path]
            # In its own session it misses Ctrl-C, which this process passes on as a kill.
            worker = subprocess.Popen(
                command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, start_new_session=True
            )
            cleanup.callback(worker.kill)
            futures.append(listeners.submit(_converse, worker, (fits[share], each)))
        cleanup.callback(torch.set_num_threads, threads)
        results[own] = _run(fits[own], each)
        for share, future in zip(others, futures, strict=True):
            results[share] = future.result()
    return results


def _run(fits: Sequence[Callable[[int], Result]], threads: int) -> list[Result]:
    torch.set_num_threads(threads)
    return [fit(len(fits) - number) for number, fit in enumerate(fits, 1)]


def _converse(worker: "subprocess.Popen[bytes]", work: object) -> Any:
    """Send the work, and pass on the worker's log records until its answer comes."""
    assert worker.stdin and worker.stdout
    try:
        with worker:
            pickle.dump(work, worker.stdin)
            worker.stdin.close()
            while isinstance(message := pickle.load(worker.stdout), logging.LogRecord):
                if (logger := logging.getLogger(message.name)).isEnabledFor(message.levelno):
                    logger.handle(message)
            worker.kill()  # torch takes a second to exit by itself
    except (EOFError, OSError, pickle.UnpicklingError) as error:
        raise CapstextError(
            "A training process ended early, perhaps for lack of memory. "
            "With OMP_NUM_THREADS=1 set, training uses only one process."
        ) from error
    if isinstance(message, CapstextError):
        raise message
    return message


class _Channel:
    def __init__(self, stream: BinaryIO) -> None:
        self._stream = stream

    def put_nowait(self, message: object) -> None:
        try:
            pickle.dump(message, self._stream)
            self._stream.flush()
        except BrokenPipeError:
            os._exit(1)  # the parent was killed


def work() -> None:
    """A worker's whole life."""
    channel = _Channel(os.fdopen(os.dup(1), "wb"))
    os.dup2(2, 1)  # a library's stray print must not reach the channel
    logger = logging.getLogger("capstext")
    logger.setLevel(logging.DEBUG)
    logger.addHandler(QueueHandler(channel))  # type: ignore[arg-type]
    try:
        channel.put_nowait(_run(*pickle.load(sys.stdin.buffer)))
    except CapstextError as error:
        channel.put_nowait(error)
    except (EOFError, pickle.UnpicklingError):
        sys.exit(1)  # the parent was killed before it had sent the work
