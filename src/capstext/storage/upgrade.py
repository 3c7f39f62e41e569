"""Turn the models of formats 1 and 2, from a folder or from a pickle, into those of today.

Both held one network, with any other component's data among its own.
"""

from collections.abc import Mapping
from dataclasses import fields, replace
from typing import Any

from capstext.storage.arrays import Arrays, packed
from capstext.storage.columns import Columns
from capstext.storage.component_files import ComponentFiles, SavedComponent
from capstext.storage.manifest import Calibration, Epoch, Manifest, MultiLabel, Runtime, Validation
from capstext.storage.network import SavedNetwork

Entries = dict[str, Any]  # of a manifest or a pickle, before they are checked

_NATIVE_PANEL = 16
_PICKLED_CLASSES = Calibration, Columns, Epoch, MultiLabel, Runtime, Validation


def class_of_pickle(name: str) -> type:
    """Find a class that a pickle takes to be in `storage.bundle`."""
    for known in _PICKLED_CLASSES:
        if known.__name__ == name:
            return known
    raise AttributeError(f"module 'capstext.storage.bundle' has no attribute {name!r}")


def components_of_folder(header: Entries, files: Mapping[str, bytes]) -> tuple[SavedComponent, ...]:
    network = SavedNetwork.from_files(_manifest(header), files)
    return _components(network, files.get("segmenter.json"), files.get("lemmas.json"))


def components_of_pickle(state: Entries) -> tuple[SavedComponent, ...]:
    """Take the attributes of a pickled bundle, whose manifest holds the fields of its day."""
    pickled: Manifest = state["manifest"]
    entries = dict(vars(pickled))
    if "output" not in pickled.model_fields_set:  # unpickling gave it a default
        del entries["output"]
    attributes: Entries = {field.name: state.get(field.name) for field in fields(SavedNetwork)}
    attributes["manifest"] = _manifest(entries)
    segmenter_json = (state.get("segmenter_json") or "").encode()
    lemmas_json = (state.get("lemmas_json") or "").encode()
    return _components(SavedNetwork(**attributes), segmenter_json, lemmas_json)


def _components(
    network: SavedNetwork, segmenter_json: bytes | None, lemmas_json: bytes | None
) -> tuple[SavedComponent, ...]:
    arrays = dict(network.arrays)
    of_segmenter = _take(arrays, "segmenter.")
    of_novelty = _take(arrays, "novelty.")
    components: list[SavedComponent] = []
    if segmenter_json:
        files = {"segmenter.json": segmenter_json, "segmenter.safetensors": packed(of_segmenter)}
        components.append(ComponentFiles("segmenter", files))
    components.append(replace(network, arrays=arrays))
    if lemmas_json:
        components.append(ComponentFiles("lemmas", {"lemmas.json": lemmas_json}))
    if of_novelty:
        components.append(ComponentFiles("novelty", {"novelty.safetensors": packed(of_novelty)}))
    return tuple(components)


def _take(arrays: Arrays, prefix: str) -> Arrays:
    """Remove the arrays whose names start so, and return them without that start."""
    names = [name for name in arrays if name.startswith(prefix)]
    return {name.removeprefix(prefix): arrays.pop(name) for name in names}


def _manifest(entries: Entries) -> Manifest:
    if "output" not in entries:
        entries = _from_format_1(entries)
    return Manifest.model_validate(_from_format_2(entries))


def _from_format_1(entries: Entries) -> Entries:
    """Add the facts that format 1 left to be worked out from the task and the preset."""
    config = dict(entries["config"])
    is_tagger = entries["task"] == "tag"
    is_paper = config["preset"] == "paper"
    runtime: dict[str, object] = {"averages_pieces": is_paper}
    if config["arch"] != "lstm" and config["preset"] != "accurate":
        runtime["reach"] = config["window"] // 2 if is_paper else sum(config["dilations"])
    if is_tagger:
        runtime["word_style"] = "simplified tokens" if is_paper else "tokens"
    if is_tagger and is_paper and config["arch"] == "capsule":
        runtime |= {"batch_words": 32, "window_words": 256}
    return entries | {"output": _output_of_format_1(entries), "runtime": runtime}


def _output_of_format_1(entries: Entries) -> str:
    if entries["scheme"]:
        return "spans"
    if dict(entries["columns"])["more_tag_columns"]:
        return "joint tags"
    if entries["task"] == "tag":
        return "tags"
    return "label set" if entries["multi_label"] else "label"


def _from_format_2(entries: Entries) -> Entries:
    """Say whether the network runs natively, and that the lemmas come from a component."""
    config = dict(entries["config"])
    columns = dict(entries["columns"])
    runs_natively = (
        (config["preset"], config["arch"]) == ("fast", "capsule")
        and len(config["dilations"]) > 0
        and config["width"] % _NATIVE_PANEL == 0
        and config["primary_capsules"] <= _NATIVE_PANEL
    )
    changes: Entries = {"runtime": dict(entries["runtime"]) | {"runs_natively": runs_natively}}
    if entries["output"] == "lemmas":
        names = columns["tag_column"], *columns["more_tag_columns"]
        changes["open_columns"] = [name for name in names if str(name).casefold() == "lemma"]
        changes["output"] = "joint tags"
    return entries | changes
