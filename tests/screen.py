"""A real terminal for standard error, within this process."""

import os
import sys
import threading
from contextlib import contextmanager

import pytest


@contextmanager
def terminal():
    """Make standard error a terminal. The list then gets all that was written to it."""
    screen, end = os.openpty()
    pieces = []

    def read():
        while b"THE END" not in b"".join(pieces[-2:]):
            pieces.append(os.read(screen, 65536))

    reader = threading.Thread(target=read, daemon=True)
    reader.start()
    shown = []
    with open(end, "w", encoding="utf-8") as stream, pytest.MonkeyPatch.context() as patch:  # noqa: PTH123
        patch.setattr(sys, "stderr", stream)
        patch.setenv("TERM", "xterm")
        yield shown
        print("THE END", file=stream, flush=True)
        reader.join(30)
    os.close(screen)
    shown.append(b"".join(pieces).decode().partition("THE END")[0])


needs_a_terminal = pytest.mark.skipif(sys.platform == "win32", reason="needs a pty")
