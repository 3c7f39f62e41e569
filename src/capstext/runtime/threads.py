"""Run calls on a few threads, and mend what threads leave behind in a forked process."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from itertools import chain, islice, starmap
from typing import Protocol, TypeVar
from weakref import WeakSet

Result = TypeVar("Result")


class _ForkWatcher(Protocol):
    def after_fork(self) -> None:
        """Let go of whatever other threads held, since they do not exist in the child."""


# In a forked child, each of these gets a call of its `after_fork`.
fork_watchers: WeakSet[_ForkWatcher] = WeakSet()


def _after_fork() -> None:
    for watcher in list(fork_watchers):
        watcher.after_fork()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_after_fork)


def in_order(
    call: Callable[..., Result], arguments: Iterable[tuple[object, ...]], threads: int
) -> Iterator[Result]:
    """Do as `starmap`. Arguments are taken on the caller's thread, only a few ahead of need."""
    failures: list[Exception] = []
    rest = _until_failure(arguments, failures)
    # Threads are worth starting only for two calls or more.
    first = list(islice(rest, 2)) if threads > 1 else []
    if len(first) < 2:
        yield from starmap(call, chain(first, rest))
    else:
        yield from _on_threads(call, chain(first, rest), threads)
    if failures:
        raise failures.pop()


def _until_failure(items: Iterable[Result], failures: list[Exception]) -> Iterator[Result]:
    """Hold back an error, so that the results before it come out on any number of threads."""
    try:
        yield from items
    except Exception as error:
        failures.append(error)


def _on_threads(
    call: Callable[..., Result], arguments: Iterable[tuple[object, ...]], threads: int
) -> Iterator[Result]:
    from concurrent.futures import Future, ThreadPoolExecutor

    waiting: deque[Future[Result]] = deque()
    with ThreadPoolExecutor(threads) as pool:
        for each in arguments:
            waiting.append(pool.submit(call, *each))
            if len(waiting) > 2 * threads:
                yield waiting.popleft().result()
        while waiting:
            yield waiting.popleft().result()
