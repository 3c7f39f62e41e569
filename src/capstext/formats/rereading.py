"""Data that has to be read more than once."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from capstext.data.values import as_list
from capstext.paths import as_path


@contextmanager
def rereadable(data: object) -> Iterator[object]:
    """Keep an iterator's items in a list and a pipe's bytes in a file, as they come only once."""
    path = as_path(data) if isinstance(data, str | os.PathLike) else None
    if not (path and os.path.exists(path) and path.is_fifo()):  # noqa: PTH110
        yield as_list(data) if isinstance(data, Iterator) else data
        return
    with TemporaryDirectory() as folder:
        copy = Path(folder, path.name)
        with path.open("rb") as source, copy.open("wb") as target:
            shutil.copyfileobj(source, target)
        yield copy
