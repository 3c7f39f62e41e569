"""Unfinished files and folders, which stand beside their targets until they are whole."""

import os
import shutil
import sys
import uuid
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from glob import escape
from pathlib import Path


@contextmanager
def partial_beside(target: Path, create: Callable[[Path], object]) -> Iterator[Path]:
    """Provide a new file or folder that is removed at the end, and remove any of killed runs."""
    target.parent.mkdir(parents=True, exist_ok=True)
    stem = f".{target.name[:50]}."
    with ExitStack() as held:
        while True:
            partial = target.with_name(f"{stem}{uuid.uuid4().hex[:8]}.partial")
            held.callback(_remove, partial)
            create(partial)
            held.enter_context(_locked(partial, wait=True))
            if partial.exists():  # until it was locked, another run could take it for a leftover
                break
        for other in set(target.parent.glob(f"{escape(stem)}*.partial")) - {partial}:
            with suppress(OSError), _locked(other, wait=False) as is_free:
                if is_free:
                    _remove(other)
        yield partial


@contextmanager
def _locked(path: Path, *, wait: bool) -> Iterator[bool]:
    """Say whether the lock was taken. The system drops it when a process dies."""
    with ExitStack() as opened:
        is_taken = False
        if sys.platform != "win32":
            import fcntl

            with suppress(OSError):  # it is held, or this file system has no locks
                descriptor = os.open(path, os.O_RDONLY | os.O_NONBLOCK)
                opened.callback(os.close, descriptor)
                fcntl.flock(descriptor, fcntl.LOCK_EX | (0 if wait else fcntl.LOCK_NB))
                is_taken = True
        yield is_taken


def _remove(path: Path) -> None:
    shutil.rmtree(path, ignore_errors=True)
    with suppress(OSError):
        path.unlink()


def is_protected(path: Path) -> bool:
    """Say whether a file or folder is marked read-only, which a rename would not respect."""
    return not (os.access(path, os.W_OK) and path.stat().st_mode & 0o222)
