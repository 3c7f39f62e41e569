"""Take what capstext logs to a view.

A record of progress carries `progress`: the stage's title, how much is done, the total, and the
unit. Its message is a note on the stage.
"""

import logging
import threading
from collections.abc import Iterator
from contextlib import contextmanager

from capstext.display.stage import Stage
from capstext.display.views import View, interactive_view

_logger = logging.getLogger("capstext")


class Notices(logging.Handler):
    def __init__(self, view: View) -> None:
        super().__init__()
        self.view = view
        self._stages: dict[str, Stage] = {}
        self._said: set[str] = set()

    def emit(self, record: logging.LogRecord) -> None:
        if hasattr(record, "progress"):
            self._advance(record, *record.progress)
        elif record.levelno >= logging.INFO:
            message = record.getMessage()
            # Several models may have the same to say of one file.
            if message not in self._said or getattr(record, "is_event", False):
                self._said.add(message)
                show = self.view.warn if record.levelno >= logging.WARNING else self.view.tell
                show(message)

    def _advance(
        self, record: logging.LogRecord, title: str, done: float, total: int | None, unit: str
    ) -> None:
        if not done or title not in self._stages:
            self._stages[title] = Stage(title, unit)
        stage = self._stages[title]
        stage.started = getattr(record, "started", stage.started)
        if getattr(record, "is_hidden", False):
            self.view.forget(stage)
        else:
            stage.update(done, total, record.getMessage())
            self.view.advance(stage)


class _BesideTheProgramsLog(Notices):
    """Passes on what the program's own handlers would have had, and shows only the rest."""

    def __init__(self, view: View, usual_level: int) -> None:
        super().__init__(view)
        self._usual_level = usual_level

    def emit(self, record: logging.LogRecord) -> None:
        root = logging.getLogger()
        if root.handlers and record.levelno >= self._usual_level:
            root.handle(record)
        else:
            super().emit(record)


def start_showing(notices: Notices) -> None:
    _logger.addHandler(notices)
    _logger.setLevel(logging.DEBUG)


@contextmanager
def showing(notices: Notices) -> Iterator[None]:
    """Give the handler all that capstext logs meanwhile."""
    level = _logger.level
    start_showing(notices)
    try:
        yield
    finally:
        notices.view.close()
        _logger.removeHandler(notices)
        _logger.setLevel(level)


@contextmanager
def shown_if_watched(*, quiet: bool = False) -> Iterator[View]:
    """Show a Python call's notices and progress, if it runs in a notebook or on a terminal.

    A command, or a program that has set up the `capstext` logger, keeps its own arrangement.
    """
    usual_level = _logger.getEffectiveLevel()
    # The first handler is that of `runtime/keywords.py`.
    is_arranged = _logger.level or len(_logger.handlers) > 1 or not _logger.propagate
    # The logger is shared, so only one thread may borrow it.
    may_borrow = not is_arranged and threading.current_thread() is threading.main_thread()
    is_wanted = not quiet and usual_level <= logging.WARNING
    view = interactive_view() if may_borrow and is_wanted else None
    if view is None:
        yield View()
        return
    _logger.propagate = False  # or the program's handlers would get every epoch
    try:
        with showing(_BesideTheProgramsLog(view, usual_level)):
            yield view
    finally:
        _logger.propagate = True
