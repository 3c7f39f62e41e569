"""Run trials in processes on this machine."""

import multiprocessing
import os
import signal
import threading
from collections.abc import Generator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, ProcessPoolExecutor, wait
from concurrent.futures.process import BrokenProcessPool

from capstext.study.records import TrialRecord
from capstext.study.trial import Job, run_trial


def run_locally(jobs: Sequence[Job], processes: int) -> Generator[TrialRecord, None, None]:
    """Records, as trials end. Each process has a pool to itself, since a crash breaks a pool."""
    waiting = list(reversed(jobs))
    idle: list[ProcessPoolExecutor] = []
    running: dict[Future[TrialRecord], tuple[Job, ProcessPoolExecutor]] = {}
    try:
        while waiting or running:
            while waiting and len(running) < processes:
                job, pool = waiting.pop(), idle.pop() if idle else _new_pool()
                running[pool.submit(run_trial, job.trial, job.parts, job.sources)] = job, pool
            for future in wait(running, return_when=FIRST_COMPLETED).done:
                job, pool = running.pop(future)
                if isinstance(future.exception(), BrokenProcessPool):
                    yield job.trial.request.failed("Its process died, perhaps for lack of memory.")
                else:
                    idle.append(pool)
                    yield future.result()
    finally:
        for process in multiprocessing.active_children():
            process.kill()
        for pool in (*idle, *(pool for _, pool in running.values())):
            pool.shutdown()


def _new_pool() -> ProcessPoolExecutor:
    return ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), _follow_parent)


def _follow_parent() -> None:
    """Leave Ctrl-C to the parent, and end when it does, even if it is killed."""

    def end_with_it() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
            os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=end_with_it, daemon=True).start()
