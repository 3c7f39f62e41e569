"""Copy a few files out of a zip archive or a conda package."""

import shutil
import tarfile
import zipfile
from collections.abc import Generator, Sequence
from contextlib import closing
from pathlib import Path
from typing import IO

from capstext.errors import CapstextError

_Members = Generator[tuple[str, IO[bytes]], None, None]  # each file's path inside, and its content


def unpack(archive: Path, inner_folder: str, names: Sequence[str], target: Path) -> None:
    """Write `target/NAME` from the member whose path ends in `inner_folder/NAME`."""
    wanted = {f"{inner_folder}/{name}": target / name for name in names}
    with closing(_MEMBERS_BY_SUFFIX[archive.suffix](archive)) as members:
        for path, content in members:
            if ending := next(filter(path.endswith, wanted), None):
                copy = wanted.pop(ending)
                copy.parent.mkdir(parents=True, exist_ok=True)
                with copy.open("wb") as file:
                    shutil.copyfileobj(content, file)
            if not wanted:  # the rest may take minutes to decompress
                return
    raise CapstextError(f"{archive.name} does not hold {', '.join(wanted)}.")


def _zip_members(archive: Path) -> _Members:
    with zipfile.ZipFile(archive) as members:
        for name in members.namelist():
            with members.open(name) as content:
                yield name, content


def _tar_members(stream: IO[bytes]) -> _Members:
    with tarfile.open(fileobj=stream, mode="r|") as members:
        for member in members:
            if member.isfile() and (content := members.extractfile(member)):
                yield member.name, content


def _bzip2_members(archive: Path) -> _Members:
    import bz2

    with bz2.open(archive) as stream:
        yield from _tar_members(stream)


def _conda_members(archive: Path) -> _Members:
    """A .conda file is a zip archive, whose `pkg-*.tar.zst` holds the package's files."""
    import pyarrow

    for name, content in _zip_members(archive):
        if name.startswith("pkg-"):
            yield from _tar_members(pyarrow.CompressedInputStream(content, "zstd"))


_MEMBERS_BY_SUFFIX = {".zip": _zip_members, ".bz2": _bzip2_members, ".conda": _conda_members}
