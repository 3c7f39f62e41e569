"""Write the exported folder."""

import json
from importlib.resources import files
from pathlib import Path

from capstext.components.segmenter import files as segmenter_files
from capstext.errors import CapstextError
from capstext.outputs import output_of
from capstext.outputs.joint_tags import JointTags
from capstext.outputs.spans import Spans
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
_OPTIONAL_MODULES = ("divisions", "identifiers", "lemmas", "sequences", "spans")
_OWN_FILES = {
    _SETTINGS,
    "model.onnx",
    "labels.json",
    "vocabulary.json",
    "tokenizer.json",
    "divisions.json",
    "lemmas.json",
    *_KIT_FILES,
    *(f"{name}.py" for name in _COMMON_MODULES + _OPTIONAL_MODULES),
}


def export(bundle: Bundle, out: Path) -> None:
    """Write the folder, which may take the place of an earlier export but of nothing else."""
    check_target(out, _OWN_FILES if _is_export(out) else set(), "export")
    contents = _contents(bundle)
    try:
        replace_folder(out.resolve(), contents)
    except OSError as error:
        raise CapstextError(
            f"Cannot write {out}: {error.strerror}. Nothing was changed."
        ) from error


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
        modules.append("identifiers")
    if bundle.manifest.scheme:
        modules += ["sequences", "spans"]
    if lemmas := bundle.component("lemmas"):
        modules.append("lemmas")
        contents |= lemmas.files
    segmenter = bundle.component(segmenter_files.NAME)
    divider = segmenter_files.read(segmenter, known=()).divider if segmenter else None
    if divider:
        modules.append("divisions")
        divisions = {"contexts": sorted(divider.contexts), "whole": sorted(divider.whole)}
        contents["divisions.json"] = _as_json(divisions)

    contents[_SETTINGS] = _as_json(_settings(bundle, modules))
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


def _settings(bundle: Bundle, modules: list[str]) -> dict[str, object]:
    """Return the settings that the kit's README names."""
    manifest = bundle.manifest
    output = output_of(manifest)
    label_rule = manifest.multi_label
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
        "thresholds": label_rule.thresholds if label_rule else None,
        "may_be_empty": label_rule.may_be_empty if label_rule else None,
        "columns": output.names if isinstance(output, JointTags) else None,
        "scheme": manifest.scheme,
        "allowed": output.transitions.allowed.tolist() if isinstance(output, Spans) else None,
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
