"""When a fit stops: once its dev scores stop rising, or at a time limit."""

import math
import time
from collections.abc import Sequence

from capstext.storage.manifest import Epoch

_WIND_DOWN_SHARE = 0.25


def judge_last_epoch(phase: Sequence[Epoch], *, grace: int, by_loss: bool) -> tuple[bool, int]:
    """Say whether the last epoch is the best, and for how many epochs there has been no gain.

    The best has the lowest dev loss, or the highest dev accuracy. Either way a lower loss counts
    as a gain, since accuracy can stand still for a long time at the start. The first `grace`
    epochs use up no patience.
    """
    best_merit = -math.inf, -math.inf
    lowest_loss = math.inf
    is_best = False
    epochs_without_gain = 0
    for number, epoch in enumerate(phase, 1):
        assert epoch.dev_loss is not None and epoch.dev_accuracy is not None
        accuracy = 0.0 if by_loss else epoch.dev_accuracy
        merit = accuracy, -epoch.dev_loss
        is_best = merit > best_merit
        if is_best or epoch.dev_loss < lowest_loss or number <= grace:
            epochs_without_gain = 0
        else:
            epochs_without_gain += 1
        best_merit = max(best_merit, merit)
        lowest_loss = min(lowest_loss, epoch.dev_loss)
    return is_best, epochs_without_gain


def kept_lengths(history: Sequence[Epoch]) -> list[int]:
    """Return the epoch of each phase whose weights early stopping kept."""
    lengths = []
    for phase in range(1, history[-1].phase + 1):
        epochs = [epoch for epoch in history if epoch.phase == phase]
        lengths.append(max(number for number, epoch in enumerate(epochs, 1) if epoch.best))
    return lengths


def end_of_first_part(deadline: float | None, parts: int) -> float | None:
    """Return when the first of equal parts of the time that is left will be over."""
    if deadline is None:
        return None
    now = time.time()
    return now + (deadline - now) / parts


class Deadline:
    """A fit that would overrun lets its learning rate fall to zero over its last quarter.

    That gives a better model than stopping dead, and up to then it is the unlimited run.
    """

    def __init__(self, deadline: float) -> None:
        """Start the clock. `deadline` is a `time.time()`, which other processes share."""
        self._started = time.time()
        self._deadline = deadline
        self._last_quarter = deadline - _WIND_DOWN_SHARE * (deadline - self._started)

    def has_passed(self) -> bool:
        return time.time() >= self._deadline

    def is_too_near(self, done: float, left: float) -> bool:
        """Say whether to wind down, given the epochs done so far and those still planned."""
        now = time.time()
        would_overrun = (now - self._started) * left > (self._deadline - now) * done
        return now >= self._last_quarter and would_overrun

    def lr_factor(self) -> float:
        """Scale the learning rate from 1 at the start of the last quarter to 0 at its end."""
        seconds_left = self._deadline - time.time()
        if seconds_left <= 0:
            return 0
        return min(seconds_left / (self._deadline - self._last_quarter), 1)
