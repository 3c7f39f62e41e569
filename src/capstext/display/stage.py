"""A stage of long work, and how long the rest of it will take."""

import time
from dataclasses import dataclass


@dataclass
class Stage:
    title: str
    unit: str  # what is counted, such as "epoch"
    done: float = 0
    total: int | None = None  # if it is known
    note: str = ""
    started: float | None = None  # when it began, if it has had a steady pace ever since
    # When the first work was done, and how much. It may include imports and compiling, which can
    # take longer than all the rest, or a checkpoint's epochs.
    _first: tuple[float, float] | None = None

    def update(self, done: float, total: int | None, note: str) -> None:
        self.done, self.total, self.note = done, total, note
        if done and not self._first:
            self._first = time.monotonic(), done

    @property
    def is_finished(self) -> bool:
        return self.total is not None and self.done >= self.total

    def seconds_left(self) -> float | None:
        if not (self.total and self._first) or self.is_finished:
            return None
        since, done_before = self._first
        if self.done <= done_before:
            if self.started is None:
                return None  # the next report will show the pace
            since, done_before = self.started, 0
        return (time.monotonic() - since) * (self.total - self.done) / (self.done - done_before)

    def status(self) -> str:
        """Say how far the stage has come, such as "epoch 3/20, 40 s left, loss 0.512"."""
        count = f"{self.unit} {round(self.done, 2):,.10g}"
        if self.total is not None:
            count += f"/{self.total:,}"
        seconds = self.seconds_left()
        left = "" if seconds is None else f"{_duration(seconds)} left"
        return ", ".join(filter(None, [count, left, self.note]))


def _duration(seconds: float) -> str:
    if seconds < 100:
        return f"{max(seconds, 1):.0f} s"
    if seconds < 6000:
        return f"{seconds / 60:.0f} min"
    return f"{seconds / 3600:.1f} h"
