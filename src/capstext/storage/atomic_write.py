"""Write a file so that the one it replaces stays whole until the new one is."""

import os
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from capstext.errors import CapstextError
from capstext.storage.partials import is_protected, partial_beside


def check_writable(out: Path, sources: Iterable[Path]) -> None:
    """Refuse, before any long work, a place that holds the input or cannot be written to."""
    try:
        target = out.resolve()
        for source in sources:
            is_same = out.is_file() and source.exists() and out.samefile(source)
            # A path may lead into an archive, or name a folder whose files are all read.
            places = source.resolve(), *source.resolve().parents
            if is_same or (target in places and out.is_file()) or places[0] in target.parents:
                raise CapstextError(f"{out} is, or is in, the input. Give --out another name.")
        existing = next(path for path in (target, *target.parents) if path.exists())
    except OSError as error:
        raise CapstextError(f"Cannot write {out}: {error.strerror}.") from None
    if existing.is_dir() == (existing == target) or not os.access(existing, os.W_OK):
        raise CapstextError(f"Cannot write {out}. Name a file in a folder that you can write to.")
    _check_unprotected(out, target)


def _check_unprotected(out: Path, target: Path) -> None:
    if target.is_file() and is_protected(target):
        raise CapstextError(f"Cannot write {out}: it is write-protected. Choose another name.")


@contextmanager
def atomic_write(out: Path, source: Path | None) -> Iterator[BinaryIO]:
    """Replace `out` only if the block succeeds. It may not be its own `source`."""
    try:
        if out.exists() and not out.is_file():
            # A pipe or a device cannot be replaced. For a folder, opening reports the mistake.
            with out.open("wb") as file:
                yield file
            return
        if source and source.exists() and out.exists() and out.samefile(source):
            raise CapstextError(f"{out} is the input file. Give --out another name.")
        _check_unprotected(out, target := out.resolve())
        with partial_beside(target, Path.touch) as partial:
            with partial.open("wb") as file:
                if target.exists():
                    shutil.copymode(target, partial)
                yield file
            partial.replace(target)
    except BrokenPipeError:
        raise
    except OSError as error:
        raise CapstextError(
            f"Cannot write {out}: {error.strerror or error}. "
            "Check the path, its permissions and the free space."
        ) from None
