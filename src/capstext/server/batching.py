"""Requests that arrive while the model is busy go through it together."""

import asyncio
from collections import deque
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any, NamedTuple

Work = Callable[[list[Any]], list[Any]]  # one result for each input

_MAX_JOINED = 256  # inputs; a larger batch is no faster, and its first request waits longer


class _Job(NamedTuple):
    work: Work
    inputs: list[Any]
    result: "asyncio.Future[list[Any]]"


class Batcher:
    """Nothing waits for a batch to fill, so a lone request is answered at once."""

    def __init__(self) -> None:
        self._waiting: deque[_Job] = deque()
        self._thread = ThreadPoolExecutor(1)
        self._runner: asyncio.Task[None] | None = None

    async def run(self, work: Work, inputs: list[Any]) -> list[Any]:
        """Queue a request, and await its results. Requests are joined if their `work` is equal."""
        job = _Job(work, inputs, asyncio.get_running_loop().create_future())
        self._waiting.append(job)
        if self._runner is None or self._runner.done():
            self._runner = asyncio.create_task(self._run_all())
        return await job.result

    async def _run_all(self) -> None:
        while self._waiting:
            await self._run_together(self._next_batch())

    def _next_batch(self) -> list[_Job]:
        jobs = [self._waiting.popleft()]
        count = len(jobs[0].inputs)
        while self._waiting and self._waiting[0].work == jobs[0].work:
            if (count := count + len(self._waiting[0].inputs)) > _MAX_JOINED:
                break
            jobs.append(self._waiting.popleft())
        return jobs

    async def _run_together(self, jobs: list[_Job]) -> None:
        inputs = [each for job in jobs for each in job.inputs]
        try:
            results = await asyncio.wrap_future(self._thread.submit(jobs[0].work, inputs))
        except Exception as error:
            if len(jobs) > 1:  # so that only the request at fault fails
                for job in jobs:
                    await self._run_together([job])
            elif not jobs[0].result.done():
                jobs[0].result.set_exception(error)
            return
        first = 0
        for job in jobs:
            if not job.result.done():  # it may have been cancelled
                job.result.set_result(results[first : first + len(job.inputs)])
            first += len(job.inputs)
