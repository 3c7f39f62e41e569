"""The model that a process serves, which a reload replaces between two requests."""

import logging
import sys
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

from capstext.errors import CapstextError
from capstext.inference.pipeline import Pipeline

logger = logging.LoggerAdapter(logging.getLogger(__name__), {"is_event": True})  # so it may repeat

_WORK_SECONDS, _REST_SECONDS = 0.005, 0.05


@dataclass
class Served:
    model: Pipeline
    place: Path = Path()
    _reloading: threading.Lock = field(default_factory=threading.Lock)

    def reload(self) -> None:
        """Open the place again in another thread. Until that is done, the old model answers."""
        threading.Thread(target=self._replace, daemon=True).start()

    def _replace(self) -> None:
        sys.setprofile(_giving_way())  # for this thread alone
        with self._reloading:
            try:
                self.model = Pipeline.open(self.place, self.model.threads)
            except CapstextError as error:
                logger.warning("%s The model that was loaded before goes on serving.", error)
            else:
                logger.info("Reloaded %s.", self.place)


def _giving_way() -> Callable[..., None]:
    """Make a hook that rests a thread between its calls.

    The event loop lets go of Python's lock at every read and write. A loading thread would take it
    each time, so that one turn of the loop would wait for the whole load.
    """
    rested = time.thread_time()

    def rest(*_: object) -> None:
        nonlocal rested
        if time.thread_time() - rested > _WORK_SECONDS:
            time.sleep(_REST_SECONDS)
            rested = time.thread_time()

    return rest
