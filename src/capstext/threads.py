"""Run calls on a few threads, and give their results in order."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from itertools import chain, islice, starmap
from typing import Any, TypeVar

Result = TypeVar("Result")


def in_order(
    call: Callable[..., Result], arguments: Iterable[tuple[Any, ...]], threads: int
) -> Iterator[Result]:
    """Do as `starmap`. Arguments are taken on the caller's thread, only a few ahead of need."""
    rest = iter(arguments)
    first = list(islice(rest, 2 * (threads > 1)))
    if len(first) < 2:
        yield from starmap(call, chain(first, rest))
        return
    from concurrent.futures import Future, ThreadPoolExecutor

    waiting: deque[Future[Result]] = deque()
    with ThreadPoolExecutor(threads) as pool:
        for each in chain(first, rest):
            waiting.append(pool.submit(call, *each))
            if len(waiting) > 2 * threads:
                yield waiting.popleft().result()
        while waiting:
            yield waiting.popleft().result()
