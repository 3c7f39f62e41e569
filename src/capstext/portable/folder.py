"""Write the exported folder."""

import json
from importlib.resources import files
from pathlib import Path

from capstext.components.loading import kit_parts
from capstext.errors import CapstextError
from capstext.outputs import OUTPUTS, output_of
from capstext.portable.graph import portable_graph
from capstext.storage.bundle import Bundle
from capstext.storage.folder import check_target
from capstext.storage.swap import replace_folder
from capstext.text import words
from capstext.text.windows import WINDOW_WORDS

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
_DATA_FILES = (_SETTINGS, "model.onnx", "labels.json", "vocabulary.json", "tokenizer.json")


def export(bundle: Bundle, out: Path) -> None:
    """Write the folder, which may take the place of an earlier export but of nothing else."""
    check_target(out, _possible_files() if _is_export(out) else set(), "export")
    contents = _contents(bundle)
    try:
        replace_folder(out.resolve(), contents)
    except OSError as error:
        raise CapstextError(
            f"Cannot write {out}: {error.strerror}. Nothing was changed."
        ) from error


def _possible_files() -> set[str]:
    """Name every file that an export of any model may hold."""
    of_components = [part.module for part in kit_parts().values()]
    of_outputs = [module for kind in OUTPUTS for module in kind.kit_modules]
    modules = [*_COMMON_MODULES, _MASKING_MODULE, *of_outputs, *of_components]
    return {
        *_DATA_FILES,
        *_KIT_FILES,
        *(f"{name}.py" for name in modules),
        *(f"{name}.json" for name in of_components),
    }


def _contents(bundle: Bundle) -> dict[str, bytes]:
    """Return the folder's files by name."""
    contents = {
        "model.onnx": portable_graph(bundle.network),
        "labels.json": _as_json(bundle.manifest.labels),
        "vocabulary.json": _as_json(_vocabulary(bundle)),
    }
    if bundle.network.tokenizer_json:
        contents["tokenizer.json"] = bundle.network.tokenizer_json.encode()

    modules = list(_COMMON_MODULES)
    if bundle.manifest.config.mask_identifiers and not bundle.network.encoder_graph:
        modules.append(_MASKING_MODULE)
    modules += output_of(bundle.manifest).kit_modules
    column_modules: dict[str, str] = {}
    for name, part in kit_parts().items():
        saved = bundle.component(name)
        tables = part.tables(saved) if saved else None
        if tables is None:
            continue
        modules.append(part.module)
        contents[f"{part.module}.json"] = tables
        if part.fills_open_column:
            (column,) = bundle.manifest.open_columns
            column_modules[column] = part.module

    contents[_SETTINGS] = _as_json(_settings(bundle, modules, column_modules))
    for name in modules:
        contents[f"{name}.py"] = files("capstext.text").joinpath(f"{name}.py").read_bytes()
    for name in _KIT_FILES:
        contents[name] = files(__package__).joinpath("kit", name).read_bytes()
    return contents


def _as_json(value: object) -> bytes:
    return json.dumps(value).encode()


def _is_export(folder: Path) -> bool:
    try:
        return bool(json.loads((folder / _SETTINGS).read_bytes())["format"] == _FORMAT)
    except (OSError, ValueError, LookupError, TypeError):
        return False


def _settings(
    bundle: Bundle, modules: list[str], column_modules: dict[str, str]
) -> dict[str, object]:
    """Return the settings that the kit's README names."""
    manifest = bundle.manifest
    output = output_of(manifest)
    window_pieces = bundle.network.arrays.get("pretrained.longest")
    return {
        "format": _FORMAT,
        "format_version": 1,
        "modules": modules,
        "task": manifest.task,
        "preset": manifest.config.preset,
        "word_style": manifest.runtime.word_style,
        "invisible_pattern": words.INVISIBLE.pattern,
        "replaced_characters": {chr(old): chr(new) for old, new in words.PLAIN_SIGNS.items()},
        "word_pattern": words.WORD.pattern,
        "unspaced_pattern": words.UNSPACED,
        "longest_word": words.LONGEST_WORD,
        "max_length": manifest.config.max_length,
        "window_words": WINDOW_WORDS,
        "window_pieces": None if window_pieces is None else window_pieces.item(),
        "tokenises_whole_text": manifest.runtime.tokenises_whole_text,
        "frequencies": output.frequencies().tolist(),
        **output.kit_settings(),
        "column_modules": column_modules,
    }


def _vocabulary(bundle: Bundle) -> dict[str, object]:
    """Name the rows of each table. A tagger's list of its training words is not one."""
    vocabulary: dict[str, object] = {
        table: names for table, names in bundle.network.vocabulary.items() if table != "words"
    }
    if "votes.pairs" in bundle.network.arrays:
        # Two numbers, since one key would pass the integers that JavaScript holds exactly.
        keys = bundle.network.arrays["votes.pairs"][1:].tolist()
        vocabulary["pairs"] = [divmod(key, 2**32) for key in keys]
    if bundle.network.tokenizer_json:
        vocabulary["piece_rows"] = bundle.network.arrays["pretrained.piece_rows"].tolist()
    return vocabulary
