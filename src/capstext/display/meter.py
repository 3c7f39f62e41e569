"""Show how far a long prediction has come. A short one shows nothing, and costs nothing."""

import logging
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar
from typing import Self, TypeVar

from capstext.display.notices import shown_if_watched

logger = logging.getLogger("capstext.progress")

_Item = TypeVar("_Item")
_Result = TypeVar("_Result")

SILENT_SECONDS = 2.0
# In characters. An encoder reads the first in a second or two, and a larger part more efficiently.
_FIRST_PART = 8_000
_LARGEST_PART = 128_000

_meter_of_passes: ContextVar["Meter | None"] = ContextVar("meter_of_passes", default=None)


class Meter:
    """A stage that appears once it has taken a while, and is gone at the end of `with`."""

    def __init__(self, title: str, unit: str) -> None:
        self._title = title
        self._unit = unit
        self._started = time.monotonic()
        self._showing: ExitStack | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.hide()
        if self._showing:
            self._showing.close()

    def advance(self, done: int, total: int | None) -> None:
        if not self._showing:
            if done == total or time.monotonic() - self._started < SILENT_SECONDS:
                return
            self._showing = ExitStack()
            self._showing.enter_context(shown_if_watched())
        if done != total:
            self._log(done, total, started=self._started)

    def start_again(self) -> None:
        """Count from nothing again, as for another pass over the same input."""
        if self._showing:
            self._started = time.monotonic()

    def hide(self) -> None:
        """Clear the bar until the next advance, so that the screen can be written to."""
        if self._showing:
            self._log(0, None, is_hidden=True)

    def _log(self, done: int, total: int | None, **more: object) -> None:
        logger.debug("", extra={"progress": (self._title, done, total, self._unit), **more})


def growing_parts(items: Iterable[_Item], length: Callable[[_Item], int]) -> Iterator[list[_Item]]:
    """Group a slow model's inputs: a few first, for an early estimate, and then ever more.

    The parts follow the text and not the clock, so that no answer depends on the machine's speed.
    """
    part: list[_Item] = []
    size, wanted = 0, _FIRST_PART
    for item in items:
        part.append(item)
        size += length(item) + 1  # so that empty texts fill a part too
        if size >= wanted:
            yield part
            part, size, wanted = [], 0, min(2 * wanted, _LARGEST_PART)
    if part:
        yield part


def metered(
    work: Callable[[slice], _Result], sizes: list[int], title: str, unit: str
) -> list[_Result]:
    """Do work on consecutive slices of these sizes."""
    results = []
    done, total = 0, sum(sizes)
    with Meter(title, unit) as meter:
        for size in sizes:
            results.append(work(slice(done, done + size)))
            done += size
            meter.advance(done, total)
    return results


@contextmanager
def metering_passes(title: str) -> Iterator[None]:
    """Follow the work on a single input, which cannot be sliced, by each pass of a network."""
    with Meter(title, "window") as meter:
        token = _meter_of_passes.set(meter)
        try:
            yield
        finally:
            _meter_of_passes.reset(token)


def report_pass(done: int, total: int) -> None:
    """Say how many of its windows a network has read, in case that is being followed."""
    if meter := _meter_of_passes.get():
        if done:
            meter.advance(done, total)
        else:
            meter.start_again()
