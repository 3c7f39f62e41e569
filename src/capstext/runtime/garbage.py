"""Spare a command the garbage collector's searches. A library call leaves the collector alone."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager

_OBJECTS_PER_COLLECTION = 200_000


@contextmanager
def seldom_collecting() -> Iterator[None]:
    """Keep Python from searching for cycles so often, among records and newly imported modules."""
    usual = gc.get_threshold()
    gc.set_threshold(_OBJECTS_PER_COLLECTION)
    try:
        yield
    finally:
        gc.set_threshold(*usual)
