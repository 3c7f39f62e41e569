"""Write the exported folder."""

import json
from importlib.resources import files
from pathlib import Path

from capstext.components.loading import kit_parts
from capstext.config.effort import DEFAULT_EFFORT, Effort
from capstext.errors import CapstextError
from capstext.outputs import output_of
from capstext.portable.graph import portable_graph
from capstext.portable.settings import network_settings, vocabulary_of
from capstext.portable.stages import prefixes_of, stage_settings
from capstext.storage.bundle import Bundle
from capstext.storage.folder import check_target
from capstext.storage.network import SavedNetwork
from capstext.storage.swap import replace_folder

_FORMAT = "capstext export"
_SETTINGS = "preprocessing.json"
_KIT_FILES = ("README.md", "predict.py")
# The modules of capstext.text that predict.py calls, with those that they import.
_COMMON_MODULES = (
    "bags",
    "chunk_pieces",
    "feature_names",
    "piece_windows",
    "splitting",
    "windows",
    "word_lookup",
    "words",
)
_MASKING_MODULE = "identifiers"
_STAGES_MODULE = "stages"
# What an export may hold, beside its `modules`, if it is from before exports listed their files.
_UNLISTED_FILES = (
    *(_SETTINGS, *_KIT_FILES, "model.onnx", "labels.json", "vocabulary.json", "tokenizer.json"),
    *("lemmas.json", "lemmas.py", "divisions.json"),
)


def export(bundle: Bundle, out: Path, effort: Effort = DEFAULT_EFFORT) -> None:
    """Write the folder, which may take the place of an earlier export but of nothing else."""
    check_target(out, _files_of_export_in(out), "export")
    contents = _contents(bundle.quick_part if effort == "quick" else bundle, effort)
    try:
        replace_folder(out.resolve(), contents)
    except OSError as error:
        raise CapstextError(
            f"Cannot write {out}: {error.strerror}. Nothing was changed."
        ) from error


def _files_of_export_in(folder: Path) -> set[str]:
    try:
        settings = json.loads((folder / _SETTINGS).read_bytes())
        if settings["format"] != _FORMAT:
            return set()
        if "files" in settings:
            return set(settings["files"])
        return {*_UNLISTED_FILES, *(f"{name}.py" for name in settings.get("modules", ()))}
    except (OSError, ValueError, LookupError, TypeError, RecursionError):
        return set()


def _contents(bundle: Bundle, effort: Effort) -> dict[str, bytes]:
    """Return the folder's files by name."""
    contents = {name: files(__package__).joinpath("kit", name).read_bytes() for name in _KIT_FILES}
    contents["labels.json"] = _as_json(bundle.manifest.labels)

    tables, column_modules, further_files = _component_files(bundle)
    contents |= further_files
    if bundle.manifest.blend:
        tables[_STAGES_MODULE] = _as_json(stage_settings(bundle, effort))
    contents |= {f"{module}.json": content for module, content in tables.items()}

    settings: dict[str, dict[str, object]] = {}  # of each part, by the name of their file
    for prefix, part in zip(prefixes_of(bundle), bundle.parts, strict=True):
        network = part.network
        contents |= {prefix + name: content for name, content in _graph_files(network).items()}
        modules = [*_modules_of(network), *tables]
        for name in modules:
            contents[f"{name}.py"] = _source_of(name)
        settings[prefix + _SETTINGS] = {"modules": modules, **network_settings(network)}

    settings[_SETTINGS] |= {
        "format": _FORMAT,
        "format_version": 1,
        "files": sorted([*contents, *settings]),
        "column_modules": column_modules,
    }
    return contents | {name: _as_json(entries) for name, entries in settings.items()}


def _graph_files(network: SavedNetwork) -> dict[str, bytes]:
    contents = {
        "model.onnx": portable_graph(network),
        "vocabulary.json": _as_json(vocabulary_of(network)),
    }
    if network.tokenizer_json:
        contents["tokenizer.json"] = network.tokenizer_json.encode()
    return contents


def _modules_of(network: SavedNetwork) -> list[str]:
    modules = list(_COMMON_MODULES)
    if network.manifest.config.mask_identifiers and not network.encoder_graph:
        modules.append(_MASKING_MODULE)
    return [*modules, *output_of(network.manifest).kit_modules]


def _component_files(bundle: Bundle) -> tuple[dict[str, bytes], dict[str, str], dict[str, bytes]]:
    """Return the components' tables by module, each open column's module, and their other files."""
    further_files: dict[str, bytes] = {}
    tables: dict[str, bytes] = {}
    column_modules: dict[str, str] = {}
    for name, kit_part in kit_parts().items():
        # As in prediction, the last part's own component replaces the quick part's.
        saved = bundle.parts[-1].component(name) or bundle.component(name)
        content = kit_part.tables(saved) if saved else None
        if saved is None or content is None:
            continue
        tables[kit_part.module] = content
        further_files |= {f"{module}.py": _source_of(module) for module in kit_part.imports}
        if kit_part.files:
            further_files |= kit_part.files(saved)
        if kit_part.fills_open_column:
            (column,) = bundle.manifest.open_columns
            column_modules[column] = kit_part.module
    return tables, column_modules, further_files


def _source_of(module: str) -> bytes:
    return files("capstext.text").joinpath(f"{module}.py").read_bytes()


def _as_json(value: object) -> bytes:
    return json.dumps(value).encode()
