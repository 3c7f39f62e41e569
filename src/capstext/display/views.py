"""A view for each place in which notices and progress are shown."""

import math
import sys
import time
from typing import TYPE_CHECKING, Any

from capstext.display.stage import Stage
from capstext.display.stream import say
from capstext.text.html_tables import html_text

if TYPE_CHECKING:
    from rich.progress import Progress, TaskID

_SECONDS_TO_FIRST_LINE = 10.0
_SECONDS_BETWEEN_VERBOSE_LINES = 2
_SECONDS_BETWEEN_REDRAWS = 0.5


class View:
    """The quiet view, which shows only warnings."""

    def warn(self, message: str) -> None:
        say(f"Warning: {message}")

    def tell(self, message: str) -> None:
        """Show a notice."""

    def advance(self, stage: Stage) -> None:
        """Show how far a stage has come."""

    def forget(self, stage: Stage) -> None:
        """Take a stage's bar away, if it has one."""

    def close(self) -> None:
        """Leave the screen fit for whatever comes next."""


class VerboseLog(View):
    """Every notice, every epoch, and other progress every few seconds."""

    def __init__(self) -> None:
        self._due = 0.0

    def tell(self, message: str) -> None:
        say(message)

    def advance(self, stage: Stage) -> None:
        ends_an_epoch = stage.unit == "epoch" and stage.done % 1 == 0
        if stage.done and (ends_an_epoch or stage.is_finished or time.monotonic() > self._due):
            self._due = time.monotonic() + _SECONDS_BETWEEN_VERBOSE_LINES
            say(f"{stage.title}: {stage.status()}")


class Log(View):
    """Notices, and lines of progress at ever longer gaps, so that a day's work takes only 13."""

    def __init__(self, most_lines: float = math.inf, last_line: str = "") -> None:
        """Past `most_lines`, which then end in `last_line`, only warnings are written."""
        self._last_line = last_line
        self._lines_left = most_lines
        self._gap = _SECONDS_TO_FIRST_LINE
        self._due = time.monotonic() + self._gap

    def warn(self, message: str) -> None:
        self._lines_left -= 1
        super().warn(message)

    def tell(self, message: str) -> None:
        if self._lines_left > 0:
            self._lines_left -= 1
            say(message if self._lines_left else self._last_line)

    def advance(self, stage: Stage) -> None:
        # Lines are few, so one waits for the time left, if that can be known at all.
        is_telling = stage.seconds_left() is not None if stage.total else stage.done > 0
        if is_telling and time.monotonic() > self._due:
            self._gap *= 2
            self._due = time.monotonic() + self._gap
            self.tell(f"{stage.title}: {stage.status()}")


class Terminal(View):
    """Notices, and below them a bar for each stage."""

    def __init__(self) -> None:
        self._bars: Progress | None = None
        self._tasks: dict[str, TaskID] = {}

    def tell(self, message: str) -> None:
        say(message)

    def advance(self, stage: Stage) -> None:
        if stage.title not in self._tasks and stage.is_finished:
            return
        self._bars = bars = self._bars or _new_bars()
        if stage.title not in self._tasks:
            self._tasks[stage.title] = bars.add_task(stage.title, total=stage.total, status="")
        task = self._tasks[stage.title]
        bars.update(task, completed=stage.done, total=stage.total, status=stage.status())
        bars.start()
        if stage.is_finished:
            del self._tasks[stage.title]
        if not self._tasks:
            self.close()

    def forget(self, stage: Stage) -> None:
        if self._bars and stage.title in self._tasks:
            self._bars.remove_task(self._tasks.pop(stage.title))
            if not self._tasks:
                self._bars.live.transient = True  # or else an empty line would stay
                self.close()

    def close(self) -> None:
        if self._bars:
            self._bars.stop()
        self._bars = None
        self._tasks.clear()


def _new_bars() -> "Progress":
    from rich.console import Console
    from rich.progress import BarColumn, Progress, SpinnerColumn, TextColumn
    from rich.table import Column

    # On a narrow screen, it is the end of the status that is cut.
    status = TextColumn("{task.fields[status]}", table_column=Column(no_wrap=True, ratio=1))
    columns = SpinnerColumn(), "{task.description:25}", BarColumn(10), status
    # Standard output may be a file of predictions, which Rich would otherwise divert to the bars.
    diverts = sys.stdout.isatty()
    console = Console(stderr=True)
    return Progress(
        *columns, console=console, expand=True, refresh_per_second=4, redirect_stdout=diverts
    )


class Notebook(View):
    """Notices as a cell's text, and one display of the stages that are under way."""

    def __init__(self) -> None:
        self._stages: dict[str, Stage] = {}
        self._display: Any = None
        self._due = 0.0

    def tell(self, message: str) -> None:
        say(message, sys.stdout)  # a notebook shows standard error in red

    def advance(self, stage: Stage) -> None:
        if stage.is_finished:
            self.forget(stage)
        elif stage.title not in self._stages or time.monotonic() > self._due:
            self._stages[stage.title] = stage
            self._draw()

    def forget(self, stage: Stage) -> None:
        if self._stages.pop(stage.title, None):
            self._draw()

    def close(self) -> None:
        for stage in list(self._stages.values()):
            self.forget(stage)

    def _draw(self) -> None:
        stages = self._stages.values()
        content = {
            "text/plain": "\n".join(f"{stage.title}: {stage.status()}" for stage in stages),
            "text/html": "".join(map(_html_bar, stages)),
        }
        if self._display:
            self._display.update(content, raw=True)
        else:
            ipython = sys.modules["IPython"]
            self._display = ipython.display.display(content, raw=True, display_id=True)
        self._due = time.monotonic() + _SECONDS_BETWEEN_REDRAWS


def _html_bar(stage: Stage) -> str:
    share = f' value="{stage.done}" max="{stage.total}"' if stage.total else ""
    text = html_text(f"{stage.title}: {stage.status()}")
    return f"<div><progress{share}></progress> {text}</div>"


def interactive_view() -> View | None:
    """Return the view for a person who is watching, if there is one."""
    ipython = sys.modules.get("IPython")  # a notebook has imported it already
    if ipython and hasattr(ipython.get_ipython(), "kernel"):
        return Notebook()
    try:
        return Terminal() if sys.stderr.isatty() else None
    except (AttributeError, ValueError):  # a host may have replaced or closed the stream
        return None
