"""Notices and progress on standard error."""

import logging
import os
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, TextIO

from capstext.text.printable import printable

if TYPE_CHECKING:
    from rich.progress import Progress

_SECONDS_BETWEEN_LINES = 2


def say(message: str) -> None:
    try:
        print(printable(message), file=sys.stderr)
    except OSError:  # no one is reading, which is no reason to lose the work
        give_up_on(sys.stderr)


def replace_closed_streams() -> None:
    """Stand in for the streams that the caller closed, as `2>&-` does, which Python leaves None."""
    for name, mode in ("stdin", "r"), ("stdout", "w"), ("stderr", "w"):
        if getattr(sys, name) is None:
            setattr(sys, name, Path(os.devnull).open(mode, encoding="utf-8"))  # noqa: SIM115


def give_up_on(stream: TextIO) -> None:
    """Discard what a failed stream still holds, and all that is written to it later."""
    with suppress(OSError), Path(os.devnull).open("wb") as nowhere:
        os.dup2(nowhere.fileno(), stream.fileno())


class _Handler(logging.Handler):
    """A bar per stage on a terminal; in a log file, a line every few seconds."""

    def __init__(self) -> None:
        super().__init__()
        self._bars: Progress | None = None
        self._time_of_last_line = 0.0
        self._said: set[str] = set()

    def emit(self, record: logging.LogRecord) -> None:
        if progress := getattr(record, "progress", None):
            show = self._update_bar if sys.stderr.isatty() else self._write_line
            show(record.getMessage(), *progress)
        elif record.levelno >= logging.INFO:
            line = record.getMessage()
            if record.levelno >= logging.WARNING:
                line = f"Warning: {line}"
            # Several models may have the same to say of one file.
            if line not in self._said or getattr(record, "is_event", False):
                self._said.add(line)
                say(line)

    def _write_line(self, note: str, stage: str, done: float, total: int, unit: str) -> None:
        is_due = time.monotonic() - self._time_of_last_line > _SECONDS_BETWEEN_LINES
        if done == total or (done and is_due):
            self._time_of_last_line = time.monotonic()
            say(f"{stage}: {unit} {round(done, 2):g}/{total}, {note}".removesuffix(", "))

    def _update_bar(self, note: str, stage: str, done: float, total: int, unit: str) -> None:
        if self._bars is None:
            self._bars = _start_bars()
        bars = self._bars
        if done == 0:
            bars.add_task(stage, total=total, note=note)
        (task,) = (task.id for task in bars.tasks if task.description == stage)
        bars.update(task, completed=done, total=total, note=note)
        if bars.finished:
            self.stop_bars()

    def stop_bars(self) -> None:
        if self._bars:
            self._bars.stop()
            self._bars = None


def _start_bars() -> "Progress":
    from rich.console import Console
    from rich.progress import BarColumn, MofNCompleteColumn, Progress, TimeElapsedColumn

    columns = BarColumn(20), MofNCompleteColumn(), TimeElapsedColumn(), "{task.fields[note]}"
    bars = Progress(
        "{task.description:20}", *columns, console=Console(stderr=True), refresh_per_second=2
    )
    bars.start()
    return bars


def start_notices() -> _Handler:
    """Show all that capstext logs, from now on."""
    logger = logging.getLogger("capstext")
    handler = _Handler()
    logger.addHandler(handler)
    logger.setLevel(logging.DEBUG)
    return handler


@contextmanager
def notices() -> Iterator[None]:
    """Show all that capstext logs meanwhile."""
    logger = logging.getLogger("capstext")
    level = logger.level
    handler = start_notices()
    try:
        yield
    finally:
        handler.stop_bars()
        logger.removeHandler(handler)
        logger.setLevel(level)
