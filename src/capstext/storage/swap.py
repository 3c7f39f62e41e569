"""Replace a folder so that a crash at any moment leaves the old or the new one whole."""

import ctypes
import os
import shutil
import sys
from collections.abc import Mapping
from pathlib import Path

from capstext.storage.partials import partial_beside
from capstext.storage.permissions import keep_private

_CURRENT_FOLDER = -100  # AT_FDCWD
_EXCHANGE = 2  # RENAME_EXCHANGE on Linux, RENAME_SWAP on macOS


def replace_folder(target: Path, files: Mapping[str, bytes]) -> None:
    """Write the files into a folder beside `target`, and then put that folder in its place."""
    with partial_beside(target, Path.mkdir) as staging:
        earlier = {path.name: path for path in target.glob("*") if path.is_file()}
        keep_private(staging, filter(Path.exists, [target]))
        for name, content in files.items():
            replaced = [earlier[name]] if name in earlier else earlier.values()
            with (staging / name).open("wb") as file:
                keep_private(staging / name, replaced)
                file.write(content)
                file.flush()
                os.fsync(file.fileno())
        if not target.exists():
            staging.rename(target)
            return
        shutil.copymode(target, staging)
        if not _exchange(staging, target):
            _exchange_in_steps(staging, target)


def _exchange(first: Path, second: Path) -> bool:
    """Swap two folders in one step, if the system and the file system can."""
    if sys.platform == "win32":
        return False
    library = ctypes.CDLL(None)
    swap = getattr(library, "renameat2", None) or getattr(library, "renameatx_np", None)
    arguments = _CURRENT_FOLDER, bytes(first), _CURRENT_FOLDER, bytes(second), _EXCHANGE
    return swap is not None and swap(*arguments) == 0


def _exchange_in_steps(staging: Path, target: Path) -> None:
    """Swap by renames. A kill after the first leaves the old folder under a `.previous` name."""
    previous = target.rename(staging.with_suffix(".previous"))
    try:
        staging.rename(target)
    except BaseException:
        previous.rename(target)
        raise
    previous.rename(staging)
