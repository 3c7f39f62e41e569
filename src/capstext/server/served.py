"""The model that a process serves, which a reload replaces between two requests."""

import logging
import threading
from dataclasses import dataclass, field
from pathlib import Path

from capstext.errors import CapstextError
from capstext.inference.pipeline import Pipeline

logger = logging.LoggerAdapter(logging.getLogger(__name__), {"is_event": True})  # so it may repeat


@dataclass
class Served:
    model: Pipeline
    place: Path = Path()
    _reloading: threading.Lock = field(default_factory=threading.Lock)

    def reload(self) -> None:
        """Open the place again in another thread. Until that is done, the old model answers."""
        threading.Thread(target=self._replace, daemon=True).start()

    def _replace(self) -> None:
        with self._reloading:
            try:
                self.model = Pipeline.open(self.place, self.model.threads)
            except CapstextError as error:
                logger.warning("%s The model that was loaded before goes on serving.", error)
            else:
                logger.info("Reloaded %s.", self.place)
