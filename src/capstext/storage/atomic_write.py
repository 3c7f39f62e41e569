"""Write a file so that the one it replaces stays whole until the new one is."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from capstext.errors import CapstextError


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
        target = out.resolve()
        target.parent.mkdir(parents=True, exist_ok=True)
        partial = target.with_name(f".{target.name[:50]}.{os.getpid()}.partial")
        try:
            with partial.open("wb") as file:
                if target.exists():
                    shutil.copymode(target, partial)
                yield file
            partial.replace(target)
        finally:
            partial.unlink(missing_ok=True)
    except BrokenPipeError:
        raise
    except OSError as error:
        raise CapstextError(
            f"Cannot write {out}: {error.strerror or error}. "
            "Check the path, its permissions and the free space."
        ) from None
