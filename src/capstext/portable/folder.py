"""Write the exported folder."""

import json
from importlib.resources import files
from pathlib import Path

from capstext.components.loading import kit_parts
from capstext.config.effort import DEFAULT_EFFORT, Effort
from capstext.errors import CapstextError
from capstext.outputs import output_of
from capstext.portable.graph import encoder_graph, portable_graph
from capstext.portable.rows import (
    record_settings,
    row_files,
    row_modules,
    row_settings,
    target_settings,
)
from capstext.portable.settings import network_settings, vocabulary_of
from capstext.portable.stages import prefixes_of, stage_settings
from capstext.storage.bundle import Bundle
from capstext.storage.folder import check_target
from capstext.storage.network import SavedNetwork
from capstext.storage.swap import replace_folder

_FORMAT = "capstext export"
_SETTINGS = "preprocessing.json"
# The modules of capstext.text that the kit calls, with those that they import.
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
_LINKS_MODULE = "links"
# An export of release 0.2 does not list its files, which are among these.
_FILES_OF_0_2 = (
    _SETTINGS,
    "README.md",
    "predict.py",
    "model.onnx",
    "labels.json",
    "vocabulary.json",
    "tokenizer.json",
    "lemmas.json",
    "lemmas.py",
)


def export(bundle: Bundle, out: Path, effort: Effort = DEFAULT_EFFORT) -> None:
    """Write the folder, which may take the place of an earlier export but of nothing else."""
    check_target(out, _files_of_export_in(out), "export")
    contents = _contents(bundle, effort)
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
        return set(settings.get("files", _FILES_OF_0_2))
    except (OSError, ValueError, LookupError, TypeError, RecursionError):
        return set()


def _contents(bundle: Bundle, effort: Effort) -> dict[str, bytes]:
    """Return the folder's files by name."""
    folder = _Folder(effort, shares_encoders=bool(bundle.targets))
    if bundle.targets:
        folder.add_targets(bundle)
    else:
        folder.add_model(bundle, "")
    contents, settings = folder.contents, folder.settings
    settings[_SETTINGS] |= {
        "format": _FORMAT,
        "format_version": 1,
        "files": sorted([*contents, *settings]),
    }
    return contents | {name: _as_json(entries) for name, entries in settings.items()}


class _Folder:
    """The files of an export, while they are gathered."""

    def __init__(self, effort: Effort, *, shares_encoders: bool) -> None:
        self._effort = effort
        self._shares_encoders = shares_encoders
        self.contents = _kit_files()
        self.settings: dict[str, dict[str, object]] = {}  # of each part, by the name of their file
        self._encoders: dict[tuple[bytes, str], str] = {}  # prefixes, by graph and tokeniser

    def add_targets(self, bundle: Bundle) -> None:
        described = []
        for number, target in enumerate(bundle.targets, 1):
            prefix = f"target{number}_"
            described.append(target_settings(target, prefix, self._effort))
            if not target.rule.link:
                self.add_model(target.model, prefix)
        modules = [*_modules_of(bundle.network), _LINKS_MODULE]
        self._add_modules(modules)
        self.settings[_SETTINGS] = {
            "task": bundle.manifest.task,
            "modules": modules,
            "targets": described,
            **record_settings(bundle.manifest),
            **row_settings(bundle.manifest),
        }

    def add_model(self, bundle: Bundle, prefix: str) -> None:
        """Add a model of one target, whose own files' names start with `prefix`."""
        bundle = bundle.quick_part if self._effort == "quick" else bundle
        self.contents[f"{prefix}labels.json"] = _as_json(bundle.manifest.labels)
        tables, column_modules, further_files = _component_files(bundle)
        self.contents |= further_files
        if bundle.manifest.blend:
            tables[_STAGES_MODULE] = _as_json(stage_settings(bundle, self._effort))
        self.contents |= {f"{prefix}{name}.json": content for name, content in tables.items()}
        for part_prefix, part in zip(prefixes_of(bundle), bundle.parts, strict=True):
            self._add_network(part.network, prefix + part_prefix, list(tables))
        own = self.settings[prefix + _SETTINGS]
        own["column_modules"] = column_modules
        if bundle.manifest.task == "classify":
            own |= record_settings(bundle.manifest)

    def _add_network(self, network: SavedNetwork, prefix: str, more_modules: list[str]) -> None:
        encoder = self._shared_encoder(network)
        own = {
            "model.onnx": portable_graph(network, takes_states=encoder is not None),
            "vocabulary.json": _as_json(vocabulary_of(network)),
            **row_files(network),
        }
        if network.tokenizer_json and not encoder:
            own["tokenizer.json"] = network.tokenizer_json.encode()
        self.contents |= {prefix + name: content for name, content in own.items()}
        modules = [*_modules_of(network), *more_modules]
        self._add_modules(modules)
        self.settings[prefix + _SETTINGS] = {
            "modules": modules,
            "encoder": encoder,
            **network_settings(network),
            **row_settings(network.manifest),
        }

    def _shared_encoder(self, network: SavedNetwork) -> str | None:
        """Return what starts the names of the transformer's files, if those stand apart."""
        if not (self._shares_encoders and network.encoder_graph and network.tokenizer_json):
            return None
        graph, tokenizer = key = encoder_graph(network), network.tokenizer_json
        if key not in self._encoders:
            prefix = self._encoders[key] = f"encoder{len(self._encoders) + 1}_"
            self.contents[f"{prefix}model.onnx"] = graph
            self.contents[f"{prefix}tokenizer.json"] = tokenizer.encode()
        return self._encoders[key]

    def _add_modules(self, names: list[str]) -> None:
        self.contents |= {f"{name}.py": _source_of(name) for name in names}


def _modules_of(network: SavedNetwork) -> list[str]:
    modules = list(_COMMON_MODULES)
    if network.manifest.config.mask_identifiers and not network.encoder_graph:
        modules.append(_MASKING_MODULE)
    return [*modules, *row_modules(network.manifest), *output_of(network.manifest).kit_modules]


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


def _kit_files() -> dict[str, bytes]:
    """Return the script, its modules and its README, which every export has."""
    kit = files(__package__).joinpath("kit").iterdir()
    return {file.name: file.read_bytes() for file in kit if file.name.endswith((".py", ".md"))}


def _source_of(module: str) -> bytes:
    return files("capstext.text").joinpath(f"{module}.py").read_bytes()


def _as_json(value: object) -> bytes:
    return json.dumps(value).encode()
