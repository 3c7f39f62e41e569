"""Parts of a model that are made on first use, in a way that is safe across a fork."""

import os
from functools import cached_property
from threading import RLock
from typing import Self, TypeVar, overload

_T = TypeVar("_T")

_making = RLock()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(
        before=_making.acquire, after_in_parent=_making.release, after_in_child=_making.release
    )


class lazy(cached_property[_T]):
    """A `cached_property` that holds back any fork while its value is being made.

    A child forked in the midst of that would wait for locks that no one releases.
    """

    @overload
    def __get__(self, instance: None, owner: type | None = None) -> Self: ...
    @overload
    def __get__(self, instance: object, owner: type | None = None) -> _T: ...
    def __get__(self, instance: object, owner: type | None = None) -> _T | Self:
        with _making:
            return super().__get__(instance, owner)
