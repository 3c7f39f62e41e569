"""Let the models of one run share their frozen encoders, and so the states of their texts."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Protocol


class Releasable(Protocol):
    def release(self) -> None: ...


# By their names. It is set only while models share them.
shared_encoders: ContextVar[dict[str, Releasable] | None] = ContextVar("encoders", default=None)


@contextmanager
def sharing_encoders() -> Iterator[None]:
    encoders: dict[str, Releasable] = {}
    token = shared_encoders.set(encoders)
    try:
        yield
    finally:
        shared_encoders.reset(token)
        for encoder in encoders.values():
            encoder.release()
