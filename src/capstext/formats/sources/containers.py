"""Open compressed files, archives and folders. It unpacks nothing to disk."""

import importlib
import io
import lzma
import os
import re
import tarfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path, PurePosixPath
from typing import IO

from capstext.errors import CapstextError, first_line

# Each file of a folder or an archive, in name order, with a function that opens it.
Tree = dict[PurePosixPath, Callable[[], IO[bytes]]]

COMPRESSED_SUFFIXES = (".gz", ".gzip", ".bz2", ".xz", ".zst")
WORKBOOK_SUFFIXES = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
ALWAYS_ALLOWED = 250_000_000  # A packed file may unpack to this many bytes,
MAX_RATIO = 100  # or to this many times its own size.
MAX_LAYERS = 4
UNPACKING_FAULTS = (
    *(zipfile.BadZipFile, tarfile.TarError, zlib.error, lzma.LZMAError),
    *(OSError, EOFError, ValueError, RuntimeError),  # the last for a password or a strange method
)
_COMPRESSIONS = {
    rb"\x1f\x8b": "gzip",
    rb"BZh[1-9]1AY&SY": "bz2",
    rb"\xfd7zXZ\x00": "lzma",
    rb"\x28\xb5\x2f\xfd": "zstd",
}
_ZIP_MARKS = b"PK\x03\x04", b"PK\x05\x06"
_WORKBOOK_PARTS = {"[Content_Types].xml", "mimetype", "xl/workbook.xml"}
_JUNK = ("thumbs.db", "desktop.ini")
_BLOCK_BYTES = 1 << 20


@dataclass
class Allowance:
    """An allowance counts what a packed file unpacks to, with whatever is packed inside it."""

    name: str
    limit: int
    used: int = 0

    @classmethod
    def of(cls, name: str, packed: io.BufferedIOBase) -> "Allowance":
        size = packed.seek(0, os.SEEK_END)
        packed.seek(0)
        return cls(name, max(MAX_RATIO * size, ALWAYS_ALLOWED))

    def spend(self, size: int) -> None:
        self.used += size
        if self.used > self.limit:
            raise CapstextError(
                f"{self.name} unpacks past the limit, which is {ALWAYS_ALLOWED // 10**6} MB or "
                f"{MAX_RATIO} times its own size. If you trust it, unpack it yourself."
            )


def compression_of(signature: bytes) -> str | None:
    return next((name for mark, name in _COMPRESSIONS.items() if re.match(mark, signature)), None)


def decompressed(packed: io.BufferedIOBase, compression: str, allowance: Allowance) -> IO[bytes]:
    """Return the stream of a compressed file, once a pass has shown it to be whole and in size."""

    def opened() -> IO[bytes]:
        packed.seek(0)
        stream: IO[bytes]
        if compression == "zstd":
            import pyarrow

            stream = pyarrow.CompressedInputStream(pyarrow.BufferReader(packed.read()), compression)
        else:
            stream = importlib.import_module(compression).open(packed)
        return stream

    with _unpacking(allowance.name), opened() as stream:
        while block := stream.read(_BLOCK_BYTES):
            allowance.spend(len(block))
    return opened()


def is_archive(signature: bytes) -> bool:
    return signature.startswith(_ZIP_MARKS) or signature[257:263] in (
        b"ustar\0",
        b"ustar ",
    )


def archive_tree(
    packed: io.BufferedIOBase, allowance: Allowance, *, is_workbook: bool
) -> Tree | None:
    """List the files of a zip or tar archive, or return None for a workbook, which is a zip."""
    if is_workbook and not zipfile.is_zipfile(packed):
        return None  # Its own reader says what is wrong with it.
    packed.seek(0)
    is_zip = packed.read(4) in _ZIP_MARKS
    packed.seek(0)
    with _unpacking(allowance.name):
        files = _zip_files(packed, allowance) if is_zip else _tar_files(packed, allowance)
    if files is None:
        return None
    tree = {path: files[path] for path in sorted(files) if not _is_hidden(path)}
    # An archive of a folder has that folder at its top.
    while True:
        tops = {path.parts[0] for path in tree}
        top = min(tops, default="")
        if len(tops) != 1 or "=" in top or PurePosixPath(top) in tree:
            return tree
        tree = {path.relative_to(top): opener for path, opener in tree.items()}


def _zip_files(packed: io.BufferedIOBase, allowance: Allowance) -> Tree | None:
    archive = zipfile.ZipFile(packed)
    size = packed.seek(0, os.SEEK_END)
    # The library would seek there, and set aside as much memory as an entry claims.
    if any(not 0 <= x.header_offset <= size - x.compress_size for x in archive.infolist()):
        raise zipfile.BadZipFile("an entry lies outside the file")
    if "" in archive.namelist():
        raise zipfile.BadZipFile("an entry has no name")
    # The library gives no more bytes than an entry declares.
    allowance.spend(sum(entry.file_size for entry in archive.infolist()))
    if _WORKBOOK_PARTS.intersection(archive.namelist()):
        return None
    entries = {_inside(allowance.name, entry.filename): entry for entry in archive.infolist()}
    if any(entry.flag_bits & 1 for entry in entries.values()):
        raise CapstextError(f"{allowance.name} has a password. Unpack it yourself.")
    if damaged := archive.testzip():
        raise zipfile.BadZipFile(f"{damaged} is damaged")
    files = {path: entry for path, entry in entries.items() if not entry.is_dir()}
    return {path: partial(archive.open, entry) for path, entry in files.items()}


def _tar_files(packed: io.BufferedIOBase, allowance: Allowance) -> Tree:
    files: Tree = {}
    # They are kept in memory, since a compressed archive can only be read in its own order.
    with tarfile.open(fileobj=packed, mode="r:") as archive:
        for entry in archive:
            path = _inside(allowance.name, entry.name)
            if entry.issym() or entry.islnk():
                raise CapstextError(
                    f"{allowance.name} holds the link {entry.name!r}, which may lead out of it. "
                    "Pack the files themselves."
                )
            stream = archive.extractfile(entry) if entry.isfile() else None
            if stream:
                allowance.spend(entry.size if entry.issparse() else 0)
                files[path] = partial(io.BytesIO, stream.read())
    return files


def _inside(archive: str, name: str) -> PurePosixPath:
    path = PurePosixPath(name.replace("\\", "/"))
    if path.is_absolute() or ".." in path.parts or re.match("[A-Za-z]:/", str(path)):
        raise CapstextError(
            f"{archive} holds the path {name[:100]!r}, which leaves the archive. "
            "Pack the files again under plain names."
        )
    return path


@contextmanager
def _unpacking(name: str) -> Iterator[None]:
    try:
        yield
    except UNPACKING_FAULTS as error:
        raise CapstextError(
            f"Cannot unpack {name} ({first_line(error)}). Export or download it again."
        ) from None


def folder_tree(folder: Path) -> Tree:
    """List the files under a folder, following links but for those that lead back up."""

    def walk(path: Path, above: frozenset[Path]) -> Iterator[Path]:
        for child in sorted(path.iterdir()):
            if _is_hidden(PurePosixPath(child.name)):
                continue
            if child.is_file():
                yield child
            elif child.is_dir() and child.resolve() not in above:
                yield from walk(child, above | {child.resolve()})

    root = folder.resolve()
    files = walk(folder, frozenset({root, *root.parents}))
    return {PurePosixPath(*f.relative_to(folder).parts): opener_of(f) for f in files}


def opener_of(path: Path) -> Callable[[], IO[bytes]]:
    return lambda: path.open("rb")


def _is_hidden(path: PurePosixPath) -> bool:
    is_junk = not path.name or path.name.casefold() in _JUNK
    return is_junk or any(part.startswith((".", "__MACOSX", "~$")) for part in path.parts)
