"""The one rule for a path that a user gives, in every command and call."""

import os
from contextlib import suppress
from itertools import chain, count
from pathlib import Path

from capstext.errors import CapstextError


def as_path(given: object) -> Path:
    """Expand a leading `~` or `~user`, as a shell does. Any other name with a tilde is a name."""
    if not isinstance(given, str | os.PathLike):
        raise CapstextError(f"Expected a path, not {given!r}.")
    # Unlike pathlib's, this function leaves alone what names no user.
    expanded = os.path.expanduser(os.fsdecode(given))  # noqa: PTH111
    path = Path(expanded)
    try:
        with suppress(OSError):
            path.resolve()
    except (RuntimeError, ValueError) as error:  # a loop of links, or a null character
        raise CapstextError(f"{expanded!r} cannot be a path: {error}.") from None
    # pathlib drops the dot of `./~` and `./hf:x`, which would then be the home folder and the Hub.
    looks_like_home = os.path.expanduser(path) != str(path)  # noqa: PTH111
    looks_like_hub = expanded.startswith(".") and ":" in expanded
    return path.absolute() if looks_like_home or looks_like_hub else path


def unused_name(path: Path) -> Path:
    """Return the path if nothing is there, or else the first free one of name-2, name-3 ..."""
    numbered = (path.with_stem(f"{path.stem}-{number}") for number in count(2))
    return next(each for each in chain([path], numbered) if not os.path.lexists(each))
