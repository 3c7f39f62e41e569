"""Keep a copy, or a file that replaces another, as private as its original."""

import stat
from collections.abc import Iterable
from pathlib import Path


def keep_private(copy: Path, originals: Iterable[Path]) -> None:
    """Take away each permission of other users that one of the originals denies them.

    The owner's stay, so that the copy of a read-only file can be edited.
    """
    mode = allowed = stat.S_IMODE(copy.stat().st_mode)
    for original in originals:
        allowed &= original.stat().st_mode | ~(stat.S_IRWXG | stat.S_IRWXO)
    if allowed != mode:
        copy.chmod(allowed)
