"""Pack mended files as their originals were packed."""

import bz2
import gzip
import io
import lzma
import struct
import tarfile
import zipfile
import zlib
from collections.abc import Mapping
from copy import copy

COMPRESSIONS = {".gz": "gzip", ".gzip": "gzip", ".bz2": "bz2", ".xz": "lzma", ".zst": "zstd"}


def compressed(data: bytes, compression: str | None) -> bytes:
    if compression == "gzip":
        return gzip.compress(data, mtime=0)
    if compression == "bz2":
        return bz2.compress(data)
    if compression == "lzma":
        return lzma.compress(data)
    if compression == "zstd":
        import pyarrow

        return bytes(pyarrow.compress(data, "zstd", asbytes=True))
    return data


def zip_with(archive: bytes, changed: Mapping[str, bytes]) -> bytes:
    """Copy a zip file, with new contents for some of its entries."""
    packed = io.BytesIO()
    with zipfile.ZipFile(io.BytesIO(archive)) as old, zipfile.ZipFile(packed, "w") as new:
        new.comment = old.comment
        for entry in old.infolist():
            data = changed[entry.filename] if entry.filename in changed else old.read(entry)
            new.writestr(copy(entry), data)
    return packed.getvalue()


def archive_with(archive: bytes, changed: Mapping[str, bytes]) -> bytes:
    """Copy a zip or tar file. The paths of `changed` may lack the folders that hold everything."""
    if zipfile.is_zipfile(io.BytesIO(archive)):
        names = zipfile.ZipFile(io.BytesIO(archive)).namelist()
        return zip_with(archive, _by_entry(changed, names))
    packed = io.BytesIO()
    with tarfile.open(fileobj=io.BytesIO(archive)) as old:
        changed = _by_entry(changed, old.getnames())
        with tarfile.open(fileobj=packed, mode="w") as new:
            for entry in old:
                stream = old.extractfile(entry) if entry.isfile() else None
                if entry.name in changed:
                    entry = copy(entry)
                    entry.size, stream = len(changed[entry.name]), io.BytesIO(changed[entry.name])
                new.addfile(entry, stream)
    return packed.getvalue()


def _by_entry(changed: Mapping[str, bytes], names: list[str]) -> dict[str, bytes]:
    def entry(path: str) -> str:
        return min((x for x in names if f"/{x}".replace("\\", "/").endswith(f"/{path}")), key=len)

    return {entry(path): data for path, data in changed.items()}


def hadoop_checksums(old: bytes, data: bytes) -> bytes:
    """Renew the .crc file beside a part. Spark refuses to read a part that disagrees with it."""
    header = old[:8]  # A mark, and how many bytes each checksum covers.
    (size,) = struct.unpack(">I", header[4:])
    blocks = (data[start : start + size] for start in range(0, len(data), size))
    return header + b"".join(struct.pack(">I", zlib.crc32(block)) for block in blocks)
