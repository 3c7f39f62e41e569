"""Write a model to a folder, and read it back."""

import json
import os
import zlib
from collections.abc import Set
from contextlib import suppress
from pathlib import Path
from typing import Any

import safetensors.numpy
from pydantic import TypeAdapter
from safetensors import SafetensorError

from capstext.errors import CapstextError
from capstext.storage.bundle import FORMAT_VERSION, Bundle
from capstext.storage.card import model_card
from capstext.storage.manifest import Manifest
from capstext.storage.partials import is_protected
from capstext.storage.swap import replace_folder
from capstext.storage.upgrade import from_format_1

MANIFEST, _CARD = "model.json", "README.md"
_WEIGHTS, _VOCABULARY = "weights.safetensors", "vocabulary.json"
_FIELDS = {  # of a bundle, by the file that holds each
    "words.onnx": "word_graph",
    "graph.onnx": "graph",
    "terms.onnx": "terms_graph",
    "tokenizer.json": "tokenizer_json",
    "encoder.onnx": "encoder_graph",
    "encoder.json": "encoder_json",
    "segmenter.json": "segmenter_json",
    "lemmas.json": "lemmas_json",
}
OWN_FILES = {MANIFEST, _CARD, _WEIGHTS, _VOCABULARY, *_FIELDS}
_NAMES = TypeAdapter(dict[str, list[str]])
_NAMED_TABLES = {
    "pretrained": "pretrained.table",
    "spellings": "embedder.spelling_table",
    "forms": "embedder.form_table",
    "ngrams": "votes.ngram_table",
}
_LITTER = {".DS_Store", "Thumbs.db", "desktop.ini", "__pycache__"}


def check_target(folder: Path, replaceable: Set[str] | None = None, kind: str = "model") -> None:
    """Refuse a place where saving would fail, or would destroy anything but an older model.

    For another `kind` of folder, `replaceable` names the files that may be there.
    """
    try:
        target = folder.resolve()
        if target.exists():
            if replaceable is None:
                replaceable = set() if _read_header(target) is None else OWN_FILES
            _check_replaceable(target, folder, replaceable, kind)
        parent = next(path for path in target.parents if path.exists())
    except OSError as error:
        raise _unwritable(folder, error.strerror) from error
    if not parent.is_dir() or not os.access(parent, os.W_OK):
        raise _unwritable(folder, f"{parent} is not a folder that you can write to")


def _check_replaceable(target: Path, shown: Path, replaceable: Set[str], kind: str) -> None:
    if not target.is_dir():
        raise _unwritable(shown, "it is a file, and a model is a folder")
    if target == Path.cwd() or os.path.ismount(target):
        raise _unwritable(shown, "the current folder or a mount point cannot be replaced")
    entries = {path.name: path for path in target.iterdir()}
    names = set(entries) - _LITTER
    if others := {name for name in names if name not in replaceable or entries[name].is_dir()}:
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
    parts = {
        _WEIGHTS: safetensors.numpy.save(bundle.arrays),
        _VOCABULARY: json.dumps(bundle.vocabulary, separators=(",", ":")),
        **{name: getattr(bundle, field) for name, field in _FIELDS.items()},
    }
    files = {k: v.encode() if isinstance(v, str) else v for k, v in parts.items() if v is not None}
    header = {
        "format": "capstext",
        "format_version": FORMAT_VERSION,
        **bundle.manifest.model_dump(),
        "signature": _signature(bundle.manifest),
        "crc32": {name: zlib.crc32(content) for name, content in files.items()},
    }
    files[_CARD] = model_card(bundle.manifest).encode()
    files[MANIFEST] = json.dumps(header, indent=1).encode()
    try:
        replace_folder(folder.resolve(), files)
    except OSError as error:
        raise _unwritable(folder, error.strerror) from error


def read_model(folder: Path) -> Bundle:
    """Read the model whole. If it is replaced meanwhile, read the new one."""
    while True:
        before = _identity(folder)
        try:
            return _read_model(folder)
        except CapstextError:
            if _identity(folder) == before:
                raise


def _identity(folder: Path) -> tuple[int, int] | None:
    with suppress(OSError, ValueError):
        status = folder.stat()
        return status.st_ino, status.st_mtime_ns
    return None


def _read_model(folder: Path) -> Bundle:
    header = _read_header(folder)
    if header is None:
        raise CapstextError(
            f"{folder} is not a capstext model: {folder / MANIFEST} is missing or damaged. "
            "Name the folder that `train --out` wrote."
        )
    try:
        if header["format_version"] > FORMAT_VERSION:
            raise CapstextError(
                f"{folder} has model format {header['format_version']}, and this capstext reads "
                f"up to {FORMAT_VERSION}. Upgrade capstext to load this newer model."
            )
        checksums = dict(header["crc32"])
        files = {n: _read_checked(folder, n, crc) for n, crc in checksums.items() if n in OWN_FILES}
        if header["format_version"] not in range(1, FORMAT_VERSION + 1):
            raise ValueError("there is no such format")
        is_old = header["format_version"] == 1
        manifest = Manifest.model_validate(from_format_1(header) if is_old else header)
        if header["signature"] != _signature(manifest):
            raise ValueError("the manifest does not describe these graphs")
        vocabulary = _NAMES.validate_python(json.loads(files[_VOCABULARY]))
        fields: dict[str, Any] = {
            _FIELDS[name]: files[name].decode() if name.endswith(".json") else files[name]
            for name in _FIELDS.keys() & files
        }
        bundle = Bundle(manifest, safetensors.numpy.load(files[_WEIGHTS]), vocabulary, **fields)
        for kind, table in _NAMED_TABLES.items():
            if kind in vocabulary and len(vocabulary[kind]) + 1 != len(bundle.arrays[table]):
                raise ValueError("there must be a row for each name")
    except (KeyError, TypeError, ValueError, RecursionError, SafetensorError) as error:
        raise damaged(folder, f"{MANIFEST} or a file it lists has a wrong entry") from error
    return bundle


def data_files(folder: Path) -> list[str]:
    """Name the files that the folder's manifest lists, which may not be there yet."""
    listed = (_read_header(folder) or {}).get("crc32")
    return sorted(OWN_FILES & listed.keys()) if isinstance(listed, dict) else []


def _signature(manifest: Manifest) -> str:
    """Hash what the graphs rely on. Labels may be renamed by hand, but not added or removed."""
    return f"{manifest.task}/{len(manifest.labels)}"


def _read_header(folder: Path) -> dict[str, Any] | None:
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
    if zlib.crc32(content := content.replace(b"\r\n", b"\n")) == checksum:  # Git's autocrlf
        return content
    raise damaged(folder, f"{name} is truncated or was changed")


def damaged(folder: object, cause: str) -> CapstextError:
    return CapstextError(f"The model in {folder} is damaged: {cause}. Copy or train it again.")
