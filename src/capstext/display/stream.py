"""Lines for people, on standard error."""

import os
import sys
from contextlib import suppress
from pathlib import Path
from typing import TextIO

from capstext.text.printable import printable


def say(message: str, stream: TextIO | None = None) -> None:
    stream = stream or sys.stderr
    try:
        print(printable(message), file=stream, flush=True)
    except OSError:  # no one is reading, which is no reason to lose the work
        give_up_on(stream)


def give_up_on(stream: TextIO) -> None:
    """Discard what a failed stream still holds, and all that is written to it later."""
    with suppress(OSError), Path(os.devnull).open("wb") as nowhere:
        os.dup2(nowhere.fileno(), stream.fileno())
