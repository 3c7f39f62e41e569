"""The model that a process serves, which a reload replaces between two requests."""

import asyncio
import logging
import sys
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Self

from capstext.config.effort import Effort
from capstext.errors import CapstextError
from capstext.inference.pipeline import Pipeline

# The terminal shows an ordinary notice only once, but an event each time that it happens.
logger = logging.LoggerAdapter(logging.getLogger(__name__), {"is_event": True})

_WORK_SECONDS, _REST_SECONDS = 0.005, 0.05


@dataclass
class Served:
    model: Pipeline  # at the effort of requests that name none
    folder: Path = Path()
    _reloading: threading.Lock = field(default_factory=threading.Lock)

    @classmethod
    def open(cls, folder: Path, threads: int, effort: Effort) -> Self:
        return cls(Pipeline.open(folder, threads, effort), folder)

    async def at(self, effort: Effort | None) -> Pipeline:
        """Return the model at a request's effort."""
        model = self.model
        if effort in (None, model.effort) or not model.bundle.has_efforts:
            return model
        # The first such request may have the encoders read from disk, which must hold up no other.
        return await asyncio.to_thread(model.at, effort)

    def reload(self) -> None:
        """Open the folder again in another thread. Until that is done, the old model answers."""
        threading.Thread(target=self._replace, daemon=True).start()

    def _replace(self) -> None:
        sys.setprofile(_resting_hook())  # for this thread alone
        with self._reloading:
            try:
                self.model = Pipeline.open(self.folder, self.model.threads, self.model.effort)
            except CapstextError as error:
                logger.warning("%s The model that was loaded before goes on serving.", error)
            else:
                logger.info("Reloaded %s.", self.folder)


def _resting_hook() -> Callable[..., None]:
    """Make a profiling hook, which puts its thread to sleep after each few milliseconds of work.

    The event loop releases the GIL at every read and write. A loading thread that never slept
    would take it each time, and so delay every answer until the load is over.
    """
    last_rest = time.thread_time()

    def rest(*_: object) -> None:
        nonlocal last_rest
        if time.thread_time() - last_rest > _WORK_SECONDS:
            time.sleep(_REST_SECONDS)
            last_rest = time.thread_time()

    return rest
