"""Let one thread stop a prediction that another is making.

Python cannot kill a thread, so the predicting thread checks before each run of a graph.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from threading import Event

_stop: ContextVar[Event | None] = ContextVar("stop", default=None)


class Interrupted(Exception):
    """Nobody wants the result any more."""


@contextmanager
def interruptible(stop: Event) -> Iterator[None]:
    """Within this block, this thread's predictions raise `Interrupted` soon after `stop` is set."""
    token = _stop.set(stop)
    try:
        yield
    finally:
        _stop.reset(token)


def check_for_interruption() -> None:
    stop = _stop.get()
    if stop is not None and stop.is_set():
        raise Interrupted
