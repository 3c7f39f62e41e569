"""Write a model to a folder, and read it back."""

import json
import logging
import os
import zlib
from collections.abc import Callable, Iterator, Sequence, Set
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import partial
from operator import call
from pathlib import Path

from safetensors import SafetensorError

from capstext.errors import CapstextError
from capstext.paths import unused_name
from capstext.storage.atomic_write import atomic_write
from capstext.storage.bundle import Bundle
from capstext.storage.card import model_card
from capstext.storage.deferred import Deferred
from capstext.storage.entries import (
    MANIFEST,
    PartsReader,
    bundle_of,
    checked,
    entries_of,
    is_model_file,
)
from capstext.storage.partials import is_protected
from capstext.storage.swap import replace_folder
from capstext.storage.upgrade import Entries, components_of_folder

logger = logging.getLogger(__name__)

FORMAT_VERSION = 3
_CARD = "README.md"
_LITTER = {".DS_Store", "Thumbs.db", "desktop.ini", "__pycache__"}

Fetcher = Callable[[str], object]


def check_target(folder: Path, replaceable: Set[str] | None = None, kind: str = "model") -> None:
    """Refuse a place where saving would fail, or would destroy anything but an older model.

    For another `kind` of folder, `replaceable` names the files that may be there.
    """
    try:
        target = folder.resolve()
        if target.exists():
            if replaceable is None:
                replaceable = _files_of_model_in(target)
            _check_replaceable(target, folder, replaceable, kind)
        parent = next(path for path in target.parents if path.exists())
    except OSError as error:
        raise _unwritable(folder, error.strerror) from error
    if not parent.is_dir() or not os.access(parent, os.W_OK):
        raise _unwritable(folder, f"{parent} is not a folder that you can write to")


def _files_of_model_in(folder: Path) -> set[str]:
    if _read_header(folder) is None:
        return set()
    return {MANIFEST, _CARD, *data_files(folder)}


def _check_replaceable(target: Path, shown: Path, replaceable: Set[str], kind: str) -> None:
    if not target.is_dir():
        raise _unwritable(shown, "it is a file, and a model is a folder")
    if target == Path.cwd() or os.path.ismount(target):
        raise _unwritable(shown, "the current folder or a mount point cannot be replaced")
    entries = {path.name: path for path in target.iterdir()}
    names = set(entries) - _LITTER
    others = {name for name in names if name not in replaceable or entries[name].is_dir()}
    if others:
        cause = f"it holds {min(others)!r}, which is not part of a capstext {kind}"
        raise _unwritable(shown, cause)
    if any(map(is_protected, (target, *(entries[name] for name in names)))):
        raise _unwritable(shown, "it is write-protected")


def _unwritable(folder: Path, cause: str | None) -> CapstextError:
    return CapstextError(
        f"Cannot save the model to {folder}: {cause}. Nothing was changed. Choose another folder."
    )


def write_model(bundle: Bundle, folder: Path) -> None:
    check_target(folder)
    files: dict[str, bytes] = {}
    header = {"format": "capstext", "format_version": FORMAT_VERSION, **entries_of(bundle, files)}
    header["crc32"] = {name: zlib.crc32(content) for name, content in files.items()}
    files[_CARD] = model_card(bundle).encode()
    header["card_crc32"] = zlib.crc32(files[_CARD])
    files[MANIFEST] = json.dumps(header, indent=1).encode()
    try:
        _keep_edited_card(folder.resolve())
        replace_folder(folder.resolve(), files)
    except OSError as error:
        raise _unwritable(folder, error.strerror) from error


def _keep_edited_card(folder: Path) -> None:
    """Copy a card that someone has written in, as for the Hub, before its folder is replaced."""
    as_saved = (_read_header(folder) or {}).get("card_crc32")
    if as_saved is None or not (folder / _CARD).is_file():
        return
    card = (folder / _CARD).read_bytes()
    if zlib.crc32(card.replace(b"\r\n", b"\n")) != as_saved:
        copy = unused_name(folder.with_name(f"{folder.name}-{_CARD}"))
        with atomic_write(copy, None, as_private_as=[folder, folder / _CARD]) as file:
            file.write(card)
        logger.warning("The earlier model's %s was edited, so it is kept as %s.", _CARD, copy)


def read_model(folder: Path, *, defers_parts: bool = False, fetch: Fetcher | None = None) -> Bundle:
    """Read the model whole. If it is replaced meanwhile, read the new one.

    With `defers_parts`, the files of all but the quick part are read only when they are needed.
    `fetch` brings a file into the folder, just before it is read.
    """
    while True:
        before = _identity(folder)
        try:
            return _read_model(folder, defers_parts, fetch)
        except CapstextError:
            if _identity(folder) == before:
                raise


def _identity(folder: Path) -> tuple[int, int] | None:
    """Return something that changes when the folder is replaced."""
    with suppress(OSError, ValueError):
        status = folder.stat()
        return status.st_ino, status.st_mtime_ns
    return None


def _read_model(folder: Path, defers_parts: bool, fetch: Fetcher | None) -> Bundle:
    header = _read_header(folder)
    if header is None:
        raise CapstextError(
            f"{folder} is not a capstext model: {folder / MANIFEST} is missing or damaged. "
            "Name the folder in which a model was saved."
        )
    with _reporting_damage(folder):
        if header["format_version"] > FORMAT_VERSION:
            raise CapstextError(
                f"{folder} has model format {header['format_version']}, and this capstext reads "
                f"up to {FORMAT_VERSION}. Upgrade capstext to load this newer model."
            )
        checksums = {
            name: crc for name, crc in dict(header["crc32"]).items() if is_model_file(name)
        }
        place = folder.absolute() if defers_parts else folder

        def read(name: str) -> bytes:
            if fetch:
                fetch(name)
            return _read_checked(place, name, checksums[name])

        def deferred(read_parts: PartsReader) -> Sequence[Bundle]:
            return Deferred(partial(_read_deferred_parts, place, header, read_parts))

        if header["format_version"] in range(1, FORMAT_VERSION):
            files = {name: read(name) for name in checksums}
            bundle = checked(Bundle(components_of_folder(header, files)), header)
        elif header["format_version"] == FORMAT_VERSION:
            bundle = bundle_of(header, read, deferred if defers_parts else call)
        else:
            raise ValueError("there is no such format")
        # The header holds every part's manifest, and every file's own checksum.
        return replace(bundle, folder_checksum=f"{zlib.crc32(json.dumps(header).encode()):08x}")


def _read_deferred_parts(folder: Path, header: Entries, read: PartsReader) -> tuple[Bundle, ...]:
    if (_read_header(folder) or {}).get("crc32") != header["crc32"]:
        raise CapstextError(
            f"Only the quick part of the model in {folder} was loaded, and the folder has been "
            "changed or removed since. Load the model again."
        )
    with _reporting_damage(folder):
        return tuple(read())


@contextmanager
def _reporting_damage(folder: Path) -> Iterator[None]:
    try:
        yield
    except (LookupError, TypeError, ValueError, RecursionError, SafetensorError) as error:
        raise damaged(folder, f"{MANIFEST} or a file it lists has a wrong entry") from error


def data_files(folder: Path) -> list[str]:
    """Name the files that the folder's manifest lists, which may not be there yet."""
    header = _read_header(folder) or {}
    listed = header.get("crc32")
    return sorted(filter(is_model_file, listed)) if isinstance(listed, dict) else []


def _read_header(folder: Path) -> Entries | None:
    try:
        header = json.loads((folder / MANIFEST).read_bytes())
    except (OSError, ValueError, RecursionError):
        return None
    return header if isinstance(header, dict) and header.get("format") == "capstext" else None


def _read_checked(folder: Path, name: str, checksum: int) -> bytes:
    try:
        content = (folder / name).read_bytes()
    except OSError as error:
        raise damaged(folder, f"{name} cannot be read ({error.strerror})") from error
    if zlib.crc32(content) == checksum:
        return content
    content = content.replace(b"\r\n", b"\n")  # Git's autocrlf may have changed its line ends
    if zlib.crc32(content) == checksum:
        return content
    raise damaged(folder, f"{name} is truncated or was changed")


def damaged(folder: object, cause: str) -> CapstextError:
    return CapstextError(f"The model in {folder} is damaged: {cause}. Copy or train it again.")
