"""Write a model to a folder, and read it back."""

import json
import os
import zlib
from collections.abc import Set
from pathlib import Path
from typing import Any

import safetensors.numpy
from pydantic import TypeAdapter
from safetensors import SafetensorError

from capstext.errors import CapstextError
from capstext.storage.bundle import FORMAT_VERSION, Bundle, Manifest
from capstext.storage.card import model_card
from capstext.storage.swap import replace_folder
from capstext.storage.upgrade import from_format_1

MANIFEST, _CARD = "model.json", "README.md"
_WEIGHTS, _VOCABULARY, _TOKENIZER = "weights.safetensors", "vocabulary.json", "tokenizer.json"
_GRAPHS = _WORD_GRAPH, _GRAPH, _TERMS_GRAPH = "words.onnx", "graph.onnx", "terms.onnx"
_ENCODER_FILES = _ENCODER_GRAPH, _ENCODER = "encoder.onnx", "encoder.json"
OWN_FILES = {MANIFEST, _CARD, _WEIGHTS, _VOCABULARY, _TOKENIZER, *_GRAPHS, *_ENCODER_FILES}
_NAMES = TypeAdapter(dict[str, list[str]])
_NAMED_TABLES = {
    "pretrained": "pretrained.table",
    "spellings": "embedder.spelling_table",
    "forms": "embedder.form_table",
    "ngrams": "votes.ngram_table",
}
_LITTER = {".DS_Store", "Thumbs.db", "desktop.ini", "__pycache__"}


def as_path(given: object) -> Path:
    if not isinstance(given, str | os.PathLike):
        raise CapstextError(f"Expected a path, not {given!r}.")
    return Path(given).expanduser()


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
    if target == Path.cwd() or target.is_mount():
        raise _unwritable(shown, "the current folder or a mount point cannot be replaced")
    entries = {path.name: path for path in target.iterdir()}
    names = set(entries) - _LITTER
    if others := {name for name in names if name not in replaceable or entries[name].is_dir()}:
        raise _unwritable(
            shown, f"it holds {min(others)!r}, which is not part of a capstext {kind}"
        )


def _unwritable(folder: Path, cause: str | None) -> CapstextError:
    return CapstextError(
        f"Cannot save the model to {folder}: {cause}. Nothing was changed. Choose another folder."
    )


def write_model(bundle: Bundle, folder: Path) -> None:
    check_target(folder)
    files = {
        _WEIGHTS: safetensors.numpy.save(bundle.arrays),
        _VOCABULARY: json.dumps(bundle.vocabulary, separators=(",", ":")).encode(),
        _WORD_GRAPH: bundle.word_graph,
        _GRAPH: bundle.graph,
    }
    if bundle.terms_graph is not None:
        files[_TERMS_GRAPH] = bundle.terms_graph
    if bundle.tokenizer_json is not None:
        files[_TOKENIZER] = bundle.tokenizer_json.encode()
    if bundle.encoder_graph is not None and bundle.encoder_json is not None:
        files |= {_ENCODER_GRAPH: bundle.encoder_graph, _ENCODER: bundle.encoder_json.encode()}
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
        files = {
            name: _read_checked(folder, name, checksums[name])
            for name in OWN_FILES & set(checksums)
        }
        is_old = header["format_version"] == 1
        manifest = Manifest.model_validate(from_format_1(header) if is_old else header)
        if header["signature"] != _signature(manifest):
            raise ValueError("the manifest does not describe these graphs")
        bundle = Bundle(
            manifest,
            arrays=safetensors.numpy.load(files[_WEIGHTS]),
            vocabulary=_NAMES.validate_python(json.loads(files[_VOCABULARY])),
            word_graph=files[_WORD_GRAPH],
            graph=files[_GRAPH],
            terms_graph=files.get(_TERMS_GRAPH),
            tokenizer_json=files[_TOKENIZER].decode() if _TOKENIZER in files else None,
            encoder_graph=files.get(_ENCODER_GRAPH),
            encoder_json=files[_ENCODER].decode() if _ENCODER in files else None,
        )
        for kind, table in _NAMED_TABLES.items():
            if kind in bundle.vocabulary and len(bundle.vocabulary[kind]) + 1 != len(
                bundle.arrays[table]
            ):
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
    if zlib.crc32(content) != checksum:
        raise damaged(folder, f"{name} is truncated or was changed")
    return content


def damaged(folder: object, cause: str) -> CapstextError:
    return CapstextError(f"The model in {folder} is damaged: {cause}. Copy or train it again.")
