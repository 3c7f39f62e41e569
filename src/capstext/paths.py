"""The one rule for a path that a user gives, in every command and call."""

import os
from pathlib import Path

from capstext.errors import CapstextError


def as_path(given: object) -> Path:
    """Expand a leading `~` or `~user`, as a shell does. Any other name with a tilde is a name."""
    if not isinstance(given, str | os.PathLike):
        raise CapstextError(f"Expected a path, not {given!r}.")
    # Unlike pathlib's, this function leaves alone what names no user.
    path = Path(os.path.expanduser(os.fsdecode(given)))  # noqa: PTH111
    # pathlib drops the dot of `./~`, which a second look would then take for the home folder.
    return path.absolute() if os.path.expanduser(path) != str(path) else path  # noqa: PTH111
