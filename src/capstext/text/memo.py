"""Remember a method's results without keeping its object alive."""

import weakref
from collections.abc import Callable
from functools import lru_cache, partial
from types import MethodType
from typing import ParamSpec, TypeVar, cast

_P = ParamSpec("_P")
_T = TypeVar("_T")


def memoised(method: Callable[_P, _T], size: int) -> Callable[_P, _T]:
    """Return a cache that the method's own object can hold, and still be freed at once."""
    assert isinstance(method, MethodType)
    weak = partial(method.__func__, weakref.proxy(method.__self__))
    return cast(Callable[_P, _T], lru_cache(size)(weak))
