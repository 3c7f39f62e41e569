"""Parts of a model that are made on first use, in a way that is safe across a fork."""

import os
from functools import cached_property
from threading import RLock
from typing import Any, Self, TypeVar, overload

_T = TypeVar("_T")

_making = RLock()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(
        before=_making.acquire, after_in_parent=_making.release, after_in_child=_making.release
    )


class lazy(cached_property[_T]):
    """A fork waits until it is made, or the child would wait for locks that no one releases."""

    @overload
    def __get__(self, instance: None, owner: type[Any] | None = None) -> Self: ...
    @overload
    def __get__(self, instance: object, owner: type[Any] | None = None) -> _T: ...
    def __get__(self, instance: object, owner: type[Any] | None = None) -> Any:
        with _making:
            return super().__get__(instance, owner)
