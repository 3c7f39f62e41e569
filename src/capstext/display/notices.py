"""Take what capstext logs to a view.

A record of progress carries `progress`: the stage's title, how much is done, the total, and the
unit. Its message is a note on the stage. A stage that is reported late says when it `started`, and
a record that `is_hidden` takes its bar away.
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
        stage = self._stages.get(title)
        if getattr(record, "is_hidden", False):
            if stage:
                self.view.forget(stage)
            return
        started = getattr(record, "started", None)
        if not stage or not done or done < stage.done or started not in (None, stage.started):
            stage = self._stages[title] = Stage(title, unit, started=started)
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


def _view_for_python() -> View | None:
    """A command, or a program that has set up the `capstext` logger, keeps its own arrangement."""
    # The first handler is that of `runtime/keywords.py`.
    if _logger.level or len(_logger.handlers) > 1 or not _logger.propagate:
        return None
    # The logger is shared, so only one thread may borrow it.
    if threading.current_thread() is not threading.main_thread():
        return None
    return interactive_view() if _logger.isEnabledFor(logging.WARNING) else None


def is_watched() -> bool:
    """Tell whether progress would be seen by anyone."""
    views = [handler.view for handler in _logger.handlers if isinstance(handler, Notices)]
    return any(type(view) is not View for view in views) or _view_for_python() is not None


@contextmanager
def shown_if_watched(*, quiet: bool = False) -> Iterator[View]:
    """Show a Python call's notices and progress, if it runs in a notebook or on a terminal."""
    view = None if quiet else _view_for_python()
    if view is None:
        yield View()
        return
    notices = _BesideTheProgramsLog(view, _logger.getEffectiveLevel())
    _logger.propagate = False  # or the program's handlers would get every epoch
    try:
        with showing(notices):
            yield view
    finally:
        _logger.propagate = True
