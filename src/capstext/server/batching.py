"""Share the model among requests, so that none waits for a much larger one.

Requests of about one size share a lane, which is a queue and a thread. Its requests take turns.
In each turn the model gets a batch that lasts about a quarter of a second: several small requests
together, or a slice of a large one. A single text cannot be sliced without changing its answer, so
a very long one holds up its own lane. The other lanes run beside it.
"""

import asyncio
import math
import time
from bisect import bisect_left
from collections import deque
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from threading import Event
from typing import NamedTuple

from capstext.inference.pipeline import Pipeline
from capstext.outputs.output import Fields
from capstext.scoring.interruption import interruptible
from capstext.server.work import Text, Work

# The largest cost of a request in each lane, in words read. One more lane takes the rest.
_LANE_LIMITS = 250, 1000, 4000, 16_000, 64_000
_TURN_SECONDS = 0.25
_FIRST_BATCH_COST = 100  # until the model's speed is known
# After any number of easy texts, the next ones may all need the encoders.
_MAX_BALANCED_COST = 1000


class Batchers:
    """A batcher for each effort, whose speeds may differ a thousandfold.

    In one lane, a quick request would wait for a slow one, and would set the size of its slices.
    """

    def __init__(self) -> None:
        self._of_one_part = Batcher()
        self._by_effort = {
            "quick": Batcher(),
            "balanced": Batcher(_MAX_BALANCED_COST),
            "best": Batcher(),
        }

    def of(self, model: Pipeline) -> "Batcher":
        return self._by_effort[model.effort] if model.bundle.has_efforts else self._of_one_part


class Batcher:
    """Nothing waits for a batch to fill, so a lone request is answered at once."""

    def __init__(self, max_batch_cost: float = math.inf) -> None:
        """Take a `max_batch_cost` for a model whose speed on one batch says little of the next."""
        self._lanes = [_Lane(max_batch_cost) for _ in range(len(_LANE_LIMITS) + 1)]

    async def run(self, work: Work, texts: list[Text]) -> list[Fields]:
        """Queue a request, and await its results. Cancelling this call drops the request."""
        costs = [work.cost(text) for text in texts]
        lane = self._lanes[bisect_left(_LANE_LIMITS, sum(costs))]
        return await lane.run(work, texts, costs)


@dataclass(eq=False)
class _Job:
    """A request, with its results so far."""

    work: Work
    texts: list[Text]
    costs: list[int]
    outcome: asyncio.Future[list[Fields]]  # done once it is answered, refused or abandoned
    results: list[Fields] = field(default_factory=list)


class _Slice(NamedTuple):
    job: _Job
    texts: list[Text]
    cost: int


class _Lane:
    def __init__(self, max_batch_cost: float) -> None:
        self._max_batch_cost = max_batch_cost
        self._waiting: deque[_Job] = deque()
        self._thread = ThreadPoolExecutor(1)
        self._runner: asyncio.Task[None] | None = None
        self._batch_cost: float = _FIRST_BATCH_COST  # what the model gets through in one turn
        self._running: list[_Slice] = []
        self._stop_running = Event()

    async def run(self, work: Work, texts: list[Text], costs: list[int]) -> list[Fields]:
        job = _Job(work, texts, costs, asyncio.get_running_loop().create_future())
        self._waiting.append(job)
        if self._runner is None or self._runner.done():
            self._runner = asyncio.create_task(self._take_turns())
        try:
            return await job.outcome
        except asyncio.CancelledError:
            self._drop(job)
            raise

    def _drop(self, job: _Job) -> None:
        """Forget an abandoned request, and stop the running batch if nobody awaits any of it."""
        if job in self._waiting:
            self._waiting.remove(job)
        if all(part.job.outcome.done() for part in self._running):
            self._stop_running.set()

    async def _take_turns(self) -> None:
        while self._waiting:
            batch = self._next_batch()
            await self._run_batch(batch)
            self._waiting.extend(part.job for part in batch if not part.job.outcome.done())

    def _next_batch(self) -> list[_Slice]:
        """Take a slice of the first request, then any whole requests behind it that fit."""
        first = _next_slice(self._waiting.popleft(), self._batch_cost)
        batch = [first]
        room = self._batch_cost - first.cost
        while self._waiting and self._waiting[0].work == first.job.work:
            job = self._waiting[0]
            cost = sum(job.costs)
            if job.results or cost > room:
                break
            batch.append(_Slice(self._waiting.popleft(), job.texts, cost))
            room -= cost
        return batch

    async def _run_batch(self, batch: list[_Slice]) -> None:
        if all(part.job.outcome.done() for part in batch):
            return
        try:
            results = await self._ask_model(batch)
        except Exception as error:
            await self._find_fault(batch, error)
            return
        start = 0
        for job, texts, _ in batch:
            job.results += results[start : start + len(texts)]
            start += len(texts)
            if len(job.results) == len(job.texts) and not job.outcome.done():
                job.outcome.set_result(job.results)

    async def _ask_model(self, batch: list[_Slice]) -> list[Fields]:
        """Run a batch on the lane's thread, and size the next one by how long that took."""
        work = batch[0].job.work
        texts = [text for part in batch for text in part.texts]
        stop = Event()
        self._running, self._stop_running = batch, stop

        def answer() -> list[Fields]:
            with interruptible(stop):
                return work.answer(texts)

        started = time.perf_counter()
        try:
            results = await asyncio.wrap_future(self._thread.submit(answer))
        finally:
            self._running = []
        seconds = time.perf_counter() - started
        if texts:
            words_per_second = sum(part.cost for part in batch) / seconds
            # Growth is gradual, since one batch may have been unusually cheap for its size.
            self._batch_cost = min(
                words_per_second * _TURN_SECONDS, 4 * self._batch_cost, self._max_batch_cost
            )
        return results

    async def _find_fault(self, batch: list[_Slice], error: Exception) -> None:
        """Fail only the request at fault, with a message that counts texts as its sender does."""
        job = batch[0].job
        if len(batch) > 1:
            for part in batch:
                await self._run_batch([part])
        elif job.results:
            # Texts are checked before any is scored, so a bad one fails the whole request at once.
            job.results = []
            await self._run_batch([_Slice(job, job.texts, sum(job.costs))])
        elif not job.outcome.done():
            job.outcome.set_exception(error)


def _next_slice(job: _Job, max_cost: float) -> _Slice:
    """Take a request's next text, and as many more as `max_cost` allows."""
    start = end = len(job.results)
    cost = 0
    while end < len(job.texts) and (end == start or cost + job.costs[end] <= max_cost):
        cost += job.costs[end]
        end += 1
    return _Slice(job, job.texts[start:end], cost)
