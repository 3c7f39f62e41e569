"""A sequence whose items are read on first use."""

from collections.abc import Callable, Sequence
from typing import TypeVar, overload

from capstext.runtime.lazy import lazy

_Item = TypeVar("_Item")


class Deferred(Sequence[_Item]):
    """It is pickled as a tuple, since another process may not reach what it reads."""

    def __init__(self, read: Callable[[], tuple[_Item, ...]]) -> None:
        self._read = read

    @lazy
    def _items(self) -> tuple[_Item, ...]:
        return self._read()

    def __len__(self) -> int:
        return len(self._items)

    @overload
    def __getitem__(self, place: int) -> _Item: ...
    @overload
    def __getitem__(self, place: slice) -> Sequence[_Item]: ...
    def __getitem__(self, place: int | slice) -> _Item | Sequence[_Item]:
        return self._items[place]

    def __reduce__(self) -> tuple[object, ...]:
        return tuple, (self._items,)
