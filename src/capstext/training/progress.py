"""Report how far a fit has come."""

import logging
import time
from collections.abc import Sequence

from capstext.storage.manifest import Epoch

logger = logging.getLogger(__name__)
# Its records carry `progress`, the title with its finished and total rounds, for a progress bar.
progress_logger = logging.getLogger("capstext.progress")

_SECONDS_INSIDE_AN_EPOCH = 15


class Progress:
    def __init__(self, title: str, total: int, unit: str = "epoch") -> None:
        self._title = title
        self._total = total
        self._unit = unit
        self.report("", 0)

    def resumed(self, done: int) -> None:
        logger.info("%s goes on from its checkpoint, in epoch %d.", self._title, done + 1)

    def during(self, done: float) -> None:
        """Report a part of an epoch, if the last report is long ago."""
        if time.monotonic() > self._due and done % 1 > 0:
            self.report(self._note, done)

    def after(self, history: Sequence[Epoch]) -> None:
        note = f"loss {history[-1].loss:.3f}"
        accuracy = history[-1].dev_accuracy
        if accuracy is not None:
            note += f", dev accuracy {accuracy:.1%}"
        self.report(note, len(history))

    def finish(self, done: int, *, is_cut_short: bool) -> None:
        if done < self._total:
            self._total = done
            note = "out of time" if is_cut_short else "stopped early; the best epoch is kept"
            self.report(note, done)

    def report(self, note: str, done: float) -> None:
        self._note = note
        self._due = time.monotonic() + _SECONDS_INSIDE_AN_EPOCH
        progress_logger.debug(
            note, extra={"progress": (self._title, done, self._total, self._unit)}
        )
