"""Unfinished files and folders, which stand beside their targets until they are whole."""

import os
import shutil
import sys
import time
import uuid
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from glob import escape
from pathlib import Path

_SECONDS_TO_LOCK = 2


@contextmanager
def partial_beside(target: Path, create: Callable[[Path], object]) -> Iterator[Path]:
    """Provide a new file or folder that is removed at the end, and remove any of killed runs."""
    target.parent.mkdir(parents=True, exist_ok=True)
    stem = f".{target.name[:50]}."
    partial = target.with_name(f"{stem}{uuid.uuid4().hex[:8]}.partial")
    with ExitStack() as held:
        held.callback(_remove, partial)
        create(partial)
        held.enter_context(_locked(partial))
        for other in set(target.parent.glob(f"{escape(stem)}*.partial")) - {partial}:
            with suppress(OSError), _locked(other) as is_free:
                if is_free and not _is_just_made(other):
                    _remove(other)
        yield partial


@contextmanager
def _locked(path: Path) -> Iterator[bool]:
    """Say whether the lock was taken. The system drops it when a process dies."""
    with ExitStack() as opened:
        is_taken = False
        if sys.platform != "win32":
            import fcntl

            with suppress(OSError):  # it is held, or this file system has no locks
                descriptor = os.open(path, os.O_RDONLY | os.O_NONBLOCK)
                opened.callback(os.close, descriptor)
                fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
                is_taken = True
        yield is_taken


def _is_just_made(path: Path) -> bool:
    """Say whether its run may be about to lock it."""
    is_empty = not any(path.iterdir()) if path.is_dir() else not path.stat().st_size
    return is_empty and time.time() - path.stat().st_mtime < _SECONDS_TO_LOCK


def _remove(path: Path) -> None:
    shutil.rmtree(path, ignore_errors=True)
    with suppress(OSError):
        path.unlink()


def is_protected(path: Path) -> bool:
    """Say whether a file or folder is marked read-only, which a rename would not respect."""
    return not (os.access(path, os.W_OK) and path.stat().st_mode & 0o222)
