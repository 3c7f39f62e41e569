"""Notices and progress on standard error."""

import logging
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from capstext.text.printable import printable

if TYPE_CHECKING:
    from rich.progress import Progress

_SECONDS_BETWEEN_LINES = 2


def say(message: str) -> None:
    print(printable(message), file=sys.stderr)


class _Handler(logging.Handler):
    """A bar on a terminal; in a log file, a line every few seconds."""

    def __init__(self) -> None:
        super().__init__()
        self._bar: Progress | None = None
        self._last_line = 0.0

    def emit(self, record: logging.LogRecord) -> None:
        if progress := getattr(record, "progress", None):
            self._show_progress(record.getMessage(), *progress)
        elif record.levelno >= logging.INFO:
            say(("Warning: " if record.levelno >= logging.WARNING else "") + record.getMessage())

    def _show_progress(self, note: str, stage: str, done: int, total: int) -> None:
        if sys.stderr.isatty():
            bar = self._bar = self._bar or _start_bar(stage, total)
            bar.update(bar.task_ids[0], completed=done, note=note)
            if done == total:
                self.stop_bar()
        elif done == total or (
            done and time.monotonic() - self._last_line > _SECONDS_BETWEEN_LINES
        ):
            self._last_line = time.monotonic()
            say(f"{stage}: epoch {done}/{total}, {note}")

    def stop_bar(self) -> None:
        if self._bar:
            self._bar.stop()
            self._bar = None


def _start_bar(stage: str, total: int) -> "Progress":
    from rich.console import Console
    from rich.progress import BarColumn, MofNCompleteColumn, Progress, TimeElapsedColumn

    columns = BarColumn(24), MofNCompleteColumn(), TimeElapsedColumn(), "{task.fields[note]}"
    bar = Progress(
        "{task.description:12}", *columns, console=Console(stderr=True), refresh_per_second=2
    )
    bar.add_task(stage, total=total, note="")
    bar.start()
    return bar


@contextmanager
def notices() -> Iterator[None]:
    logger, handler = logging.getLogger("capstext"), _Handler()
    level = logger.level
    logger.addHandler(handler)
    logger.setLevel(logging.DEBUG)
    try:
        yield
    finally:
        handler.stop_bar()
        logger.removeHandler(handler)
        logger.setLevel(level)
