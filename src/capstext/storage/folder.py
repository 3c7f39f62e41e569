"""Write a model to a folder, and read it back."""

import json
import os
import re
import zlib
from collections.abc import Iterator, Mapping, Set
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path

from safetensors import SafetensorError

from capstext.errors import CapstextError
from capstext.storage.bundle import Bundle
from capstext.storage.card import model_card
from capstext.storage.component_files import ComponentFiles, SavedComponent
from capstext.storage.deferred import Deferred
from capstext.storage.manifest import Manifest
from capstext.storage.network import SavedNetwork
from capstext.storage.partials import is_protected
from capstext.storage.swap import replace_folder
from capstext.storage.upgrade import Entries, components_of_folder

FORMAT_VERSION = 3
MANIFEST = "model.json"
_CARD = "README.md"

# No name that a model lists can lead out of its folder.
_FILE_NAME = re.compile(r"[a-z][a-z0-9_]*\.(json|onnx|safetensors)")
_LATER_PART = "part"
_LATER_PARTS_FILE = re.compile(rf"{_LATER_PART}\d+_")
_LITTER = {".DS_Store", "Thumbs.db", "desktop.ini", "__pycache__"}


def is_model_file(name: object) -> bool:
    """Say whether a model may have a file of this name."""
    return isinstance(name, str) and _FILE_NAME.fullmatch(name) is not None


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
    header = {"format": "capstext", "format_version": FORMAT_VERSION, **_entries(bundle, "", files)}
    if bundle.later_parts:
        header["later_parts"] = [
            _entries(part, _prefix_of(number), files)
            for number, part in enumerate(bundle.parts[1:])
        ]
    header["crc32"] = {name: zlib.crc32(content) for name, content in files.items()}
    files[_CARD] = model_card(bundle).encode()
    files[MANIFEST] = json.dumps(header, indent=1).encode()
    try:
        replace_folder(folder.resolve(), files)
    except OSError as error:
        raise _unwritable(folder, error.strerror) from error


def _entries(part: Bundle, prefix: str, files: dict[str, bytes]) -> Entries:
    """Describe one part of a model, and add its files, whose names start with `prefix`."""
    components = []  # in the order in which they run
    for component in part.components:
        contents = component.files
        for name, content in contents.items():
            # Such a model would be saved without a word, and could never be loaded.
            if not is_model_file(name) or name == MANIFEST or prefix + name in files:
                raise ValueError(f"the component {component.name} cannot have a file {name!r}")
            files[prefix + name] = content
        components.append({"name": component.name, "files": list(contents)})
    manifest = part.manifest
    return {"components": components, **manifest.model_dump(), "signature": _signature(manifest)}


def _prefix_of(later_part: int) -> str:
    return f"{_LATER_PART}{later_part + 2}_"  # the quick part is the first


def read_model(folder: Path, *, defers_parts: bool = False) -> Bundle:
    """Read the model whole. If it is replaced meanwhile, read the new one.

    With `defers_parts`, the files of all but the quick part are read only when they are needed.
    """
    while True:
        before = _identity(folder)
        try:
            return _read_model(folder, defers_parts)
        except CapstextError:
            if _identity(folder) == before:
                raise


def _identity(folder: Path) -> tuple[int, int] | None:
    """Return something that changes when the folder is replaced."""
    with suppress(OSError, ValueError):
        status = folder.stat()
        return status.st_ino, status.st_mtime_ns
    return None


def _read_model(folder: Path, defers_parts: bool) -> Bundle:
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
        files = {
            name: _read_checked(folder, name, checksum)
            for name, checksum in dict(header["crc32"]).items()
            if is_model_file(name) and not _LATER_PARTS_FILE.match(name)
        }
        bundle = _checked(Bundle(_components(header, files)), header)
        blend = bundle.manifest.blend
        if not blend:
            return bundle
        if len(blend.stages) != 1 + len(header["later_parts"]) or len(blend.stages) < 2:
            raise ValueError("there must be a stage for each part")
    if defers_parts:
        read = partial(_read_deferred_parts, folder.absolute(), header)
        return Bundle(bundle.components, later_parts=Deferred(read))
    return Bundle(bundle.components, later_parts=_read_later_parts(folder, header))


def _read_later_parts(folder: Path, header: Entries) -> tuple[Bundle, ...]:
    parts = []
    with _reporting_damage(folder):
        for number, entries in enumerate(header["later_parts"]):
            prefix = _prefix_of(number)
            files = {
                name.removeprefix(prefix): _read_checked(folder, name, checksum)
                for name, checksum in dict(header["crc32"]).items()
                if is_model_file(name) and name.startswith(prefix)
            }
            components = _components(entries | {"format_version": FORMAT_VERSION}, files)
            parts.append(_checked(Bundle(components), header))
    return tuple(parts)


def _read_deferred_parts(folder: Path, header: Entries) -> tuple[Bundle, ...]:
    if (_read_header(folder) or {}).get("crc32") != header["crc32"]:
        raise CapstextError(
            f"Only the quick part of the model in {folder} was loaded, and the folder has been "
            "changed or removed since. Load the model again."
        )
    return _read_later_parts(folder, header)


def _checked(part: Bundle, header: Entries) -> Bundle:
    if header["signature"] != _signature(part.manifest):
        raise ValueError("the manifest does not describe these graphs")
    return part


@contextmanager
def _reporting_damage(folder: Path) -> Iterator[None]:
    try:
        yield
    except (KeyError, TypeError, ValueError, RecursionError, SafetensorError) as error:
        raise damaged(folder, f"{MANIFEST} or a file it lists has a wrong entry") from error


def _components(header: Entries, files: Mapping[str, bytes]) -> tuple[SavedComponent, ...]:
    if header["format_version"] in range(1, FORMAT_VERSION):
        return components_of_folder(header, files)
    if header["format_version"] != FORMAT_VERSION:
        raise ValueError("there is no such format")
    components: list[SavedComponent] = []
    for entry in header["components"]:
        contents = {name: files[name] for name in entry["files"]}
        if entry["name"] == SavedNetwork.name:
            components.append(SavedNetwork.from_files(Manifest.model_validate(header), contents))
        else:
            components.append(ComponentFiles(str(entry["name"]), contents))
    return tuple(components)


def data_files(folder: Path) -> list[str]:
    """Name the files that the folder's manifest lists, which may not be there yet."""
    header = _read_header(folder) or {}
    listed = header.get("crc32")
    return sorted(filter(is_model_file, listed)) if isinstance(listed, dict) else []


def _signature(manifest: Manifest) -> str:
    """Sum up what the graphs need. Labels may be renamed by hand, but not added or removed."""
    return f"{manifest.task}/{len(manifest.labels)}"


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
