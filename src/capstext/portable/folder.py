"""Write the exported folder."""

import json
from importlib.resources import files
from pathlib import Path
from typing import Any

from capstext.errors import CapstextError
from capstext.inference.segmenters import segmenter_of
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
_COPIED = ("README.md", "predict.py")
_OWN_FILES = {_SETTINGS, *_COPIED, "model.onnx", "labels.json", "vocabulary.json", "tokenizer.json"}
_OWN_FILES |= {"lemmas.json", "lemmas.py", "identifiers.py", "chunk_pieces.py"}
_OWN_FILES |= {"divisions.json", "divisions.py"}


def export(bundle: Bundle, out: Path) -> None:
    check_target(out, _OWN_FILES if _is_export(out) else set(), "export")
    parts = {
        _SETTINGS: _settings(bundle),
        "labels.json": bundle.manifest.labels,
        "vocabulary.json": _vocabulary(bundle),
    }
    contents = {name: json.dumps(part).encode() for name, part in parts.items()}
    contents |= {name: files(__package__).joinpath("kit", name).read_bytes() for name in _COPIED}
    contents["model.onnx"] = portable_graph(bundle)
    if bundle.lemmas_json:
        contents["lemmas.json"] = bundle.lemmas_json.encode()
        contents["lemmas.py"] = files("capstext.text").joinpath("lemmas.py").read_bytes()
    if bundle.manifest.config.mask_identifiers and not bundle.encoder_graph:
        contents["identifiers.py"] = files("capstext.text").joinpath("identifiers.py").read_bytes()
    if bundle.manifest.runtime.tokenises_whole_text:
        source = files("capstext.text").joinpath("chunk_pieces.py")
        contents["chunk_pieces.py"] = source.read_bytes()
    if divider := segmenter_of(bundle, ()).divider:
        divisions = {"contexts": sorted(divider.contexts), "whole": sorted(divider.whole)}
        contents["divisions.json"] = json.dumps(divisions).encode()
        contents["divisions.py"] = files("capstext.text").joinpath("divisions.py").read_bytes()
    if bundle.tokenizer_json:
        contents["tokenizer.json"] = bundle.tokenizer_json.encode()
    try:
        replace_folder(out.resolve(), contents)
    except OSError as error:
        raise CapstextError(
            f"Cannot write {out}: {error.strerror}. Nothing was changed."
        ) from error


def _is_export(folder: Path) -> bool:
    try:
        return bool(json.loads((folder / _SETTINGS).read_bytes())["format"] == _FORMAT)
    except (OSError, ValueError, LookupError, TypeError):
        return False


def _settings(bundle: Bundle) -> dict[str, Any]:
    manifest, longest = bundle.manifest, bundle.arrays.get("pretrained.longest")
    rule, output = manifest.multi_label, output_of(manifest)
    return {
        "format": _FORMAT,
        "format_version": 1,
        "task": manifest.task,
        "preset": manifest.config.preset,
        "word_style": manifest.runtime.word_style,
        "invisible_pattern": words.INVISIBLE.pattern,
        "replaced_characters": {chr(a): chr(b) for a, b in words.PLAIN_SIGNS.items()},
        "word_pattern": words.WORD.pattern,
        "unspaced_pattern": words.UNSPACED,
        "longest_word": words.LONGEST_WORD,
        "max_length": manifest.config.max_length,
        "window_words": WINDOW_WORDS,
        "window_pieces": None if longest is None else longest.item(),
        "frequencies": output.frequencies().tolist(),
        "thresholds": rule and rule.thresholds,
        "may_be_empty": rule and rule.may_be_empty,
        "columns": output.names if isinstance(output, JointTags) else None,
        "allowed": output.transitions.allowed.tolist() if isinstance(output, Spans) else None,
    }


def _vocabulary(bundle: Bundle) -> dict[str, Any]:
    vocabulary: dict[str, Any] = {k: v for k, v in bundle.vocabulary.items() if k != "words"}
    if "votes.pairs" in bundle.arrays:
        # Two numbers, since one key would pass the integers that JavaScript holds exactly.
        keys = bundle.arrays["votes.pairs"][1:].tolist()
        vocabulary["pairs"] = [divmod(key, 2**32) for key in keys]
    if bundle.tokenizer_json:
        vocabulary["piece_rows"] = bundle.arrays["pretrained.piece_rows"].tolist()
    return vocabulary
