"""When a fit stops."""

import math
import time
from collections.abc import Sequence

from capstext.storage.manifest import Epoch

_WIND_DOWN = 0.25


def judge(phase: Sequence[Epoch], grace: int, *, by_loss: bool) -> tuple[bool, int]:
    """Say whether the last epoch is the best, and for how many epochs there has been no gain.

    The best has the lowest dev loss, or the highest dev accuracy. Either way a lower loss counts
    as a gain, since accuracy can stand still for a long time at the start. The first `grace`
    epochs use up no patience.
    """
    best, lowest, waited, is_best = (-math.inf, -math.inf), math.inf, 0, False
    for number, epoch in enumerate(phase, 1):
        assert epoch.dev_loss is not None and epoch.dev_accuracy is not None
        merit = (0 if by_loss else epoch.dev_accuracy), -epoch.dev_loss
        is_best = merit > best
        waited = 0 if is_best or epoch.dev_loss < lowest or number <= grace else waited + 1
        best, lowest = max(best, merit), min(lowest, epoch.dev_loss)
    return is_best, waited


def kept_lengths(history: Sequence[Epoch]) -> list[int]:
    """Return the epoch of each phase whose weights early stopping kept."""
    phases = [[e for e in history if e.phase == p] for p in range(1, history[-1].phase + 1)]
    return [max(n for n, epoch in enumerate(phase, 1) if epoch.best) for phase in phases]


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
        self._started, self._deadline = time.time(), deadline
        self._turn = deadline - _WIND_DOWN * (deadline - self._started)

    def is_too_near(self, done: float, left: float) -> bool:
        """Say whether to wind down, given the epochs done so far and those still planned."""
        now = time.time()
        return now >= self._turn and (now - self._started) * left > (self._deadline - now) * done

    def lr_factor(self) -> float:
        """Scale the learning rate from 1 at the turn to 0 at the deadline."""
        left = self._deadline - time.time()
        return min(left / (self._deadline - self._turn), 1) if left > 0 else 0
