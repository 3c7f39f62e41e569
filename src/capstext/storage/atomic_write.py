"""Write a file so that the one it replaces stays whole until the new one is."""

import os
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from capstext.errors import CapstextError
from capstext.storage.partials import is_protected, partial_beside
from capstext.storage.permissions import keep_private


def check_writable(out: Path, sources: Iterable[Path]) -> None:
    """Refuse, before any long work, a place that holds the input or cannot be written to."""
    try:
        target = out.resolve()
        if any(_overlaps(target, source.resolve()) for source in sources):
            raise CapstextError(f"{out} is, or is in, the input. Give --out another name.")
        nearest = next(path for path in (target, *target.parents) if path.exists())
    except OSError as error:
        raise CapstextError(f"Cannot write {out}: {error.strerror}.") from None
    # The target itself must be no folder, and what is to hold a new one must be one.
    is_of_right_kind = not nearest.is_dir() if nearest == target else nearest.is_dir()
    if not is_of_right_kind or not os.access(nearest, os.W_OK):
        raise CapstextError(f"Cannot write {out}. Name a file in a folder that you can write to.")
    _check_unprotected(out, target)


def _overlaps(target: Path, source: Path) -> bool:
    if source in target.parents:  # a folder, whose files are all read
        return True
    if not target.is_file():
        return False
    is_archive_of_source = target in source.parents
    return is_archive_of_source or (source.exists() and target.samefile(source))


def _check_unprotected(out: Path, target: Path) -> None:
    if target.is_file() and is_protected(target):
        raise CapstextError(f"Cannot write {out}: it is write-protected. Choose another name.")


@contextmanager
def atomic_write(
    out: Path, source: Path | None, *, as_private_as: Iterable[Path] = ()
) -> Iterator[BinaryIO]:
    """Replace `out` only if the block succeeds. It may not be its own `source`."""
    try:
        if out.exists() and not out.is_file():
            # A pipe or a device cannot be replaced. For a folder, opening reports the mistake.
            with out.open("wb") as file:
                yield file
            return
        if source and source.exists() and out.exists() and out.samefile(source):
            raise CapstextError(f"{out} is the input file. Give --out another name.")
        target = out.resolve()
        _check_unprotected(out, target)
        with partial_beside(target, Path.touch) as partial:
            with partial.open("wb") as file:
                if target.exists():
                    shutil.copymode(target, partial)
                keep_private(partial, as_private_as)
                yield file
            partial.replace(target)
    except BrokenPipeError:
        raise
    except OSError as error:
        raise CapstextError(
            f"Cannot write {out}: {error.strerror or error}. "
            "Check the path, its permissions and the free space."
        ) from None
