"""A model as the entries of model.json and the files that they list, and back."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from capstext.storage.arrays import Arrays
from capstext.storage.bundle import Bundle, SavedTarget
from capstext.storage.component_files import ComponentFiles, SavedComponent
from capstext.storage.manifest import Manifest
from capstext.storage.network import TRANSFORMER_PREFIX, SavedNetwork
from capstext.storage.targets import Target
from capstext.storage.upgrade import Entries

MANIFEST = "model.json"

# No name that a model lists can lead out of its folder.
_FILE_NAME = re.compile(r"[a-z][a-z0-9_]*\.(json|onnx|safetensors)")
_PRETRAINED = TRANSFORMER_PREFIX, "pretrained."  # weights that several targets may have in common

FileReader = Callable[[str], bytes]
PartsReader = Callable[[], Sequence[Bundle]]
# Runs the reader of a model's later parts, at once or when they are first needed.
Scheduler = Callable[[PartsReader], Sequence[Bundle]]


def is_model_file(name: object) -> bool:
    """Say whether a model may have a file of this name."""
    return isinstance(name, str) and _FILE_NAME.fullmatch(name) is not None


def entries_of(bundle: Bundle, files: dict[str, bytes]) -> Entries:
    """Describe the model, and add its files. Of several targets, the first with a network leads."""
    entries = _model_entries(bundle, "", files, [])
    earlier: list[Bundle] = []
    for number, (rule, model) in enumerate(bundle.targets, 1):
        own: Entries = {"rule": rule.model_dump()}
        if rule.link:
            own["manifest"] = model.manifest.model_dump()
        else:
            if earlier:
                own["model"] = _model_entries(model, _prefix_of_target(number), files, earlier)
            earlier.append(model)
        entries.setdefault("targets", []).append(own)
    return entries


def bundle_of(header: Entries, read: FileReader, schedule: Scheduler) -> Bundle:
    """Undo `entries_of`. A wrong entry raises a `LookupError`, `TypeError` or `ValueError`."""
    leader = _model_of(header, "", read, schedule, [])
    listed = [(Target.model_validate(own["rule"]), own) for own in header.get("targets", ())]
    models: dict[str, Bundle] = {}
    for number, (rule, own) in enumerate(listed, 1):
        if rule.link:
            continue
        prefix, earlier = _prefix_of_target(number), list(models.values())
        models[rule.name] = (
            _model_of(own["model"], prefix, read, schedule, earlier) if earlier else leader
        )
    for rule, own in listed:
        if rule.link:
            manifest = Manifest.model_validate(own["manifest"])
            models[rule.name] = models[rule.link.source].with_manifest(manifest)
    return replace(
        leader, targets=tuple(SavedTarget(rule, models[rule.name]) for rule, _ in listed)
    )


def signature_of(manifest: Manifest) -> str:
    """Sum up what the graphs need. Labels may be renamed by hand, but not added or removed."""
    return f"{manifest.task}/{len(manifest.labels)}"


def _prefix_of_target(number: int) -> str:
    return f"target{number}_"


def _model_entries(
    model: Bundle, prefix: str, files: dict[str, bytes], earlier: Sequence[Bundle]
) -> Entries:
    # A quick part borrows from quick parts alone, so that it can be read without the others.
    firsts = {(place, 0): each.network for place, each in enumerate(earlier)}
    laters = {
        (place, number): part.network
        for place, each in enumerate(earlier)
        for number, part in enumerate(each.later_parts, 1)
    }
    entries = _part_entries(model, prefix, files, firsts)
    if model.later_parts:
        entries["later_parts"] = [
            _part_entries(part, f"{prefix}part{number}_", files, laters)
            for number, part in enumerate(model.parts[1:], 2)
        ]
    return entries


def _part_entries(
    part: Bundle,
    prefix: str,
    files: dict[str, bytes],
    lenders: Mapping[tuple[int, int], SavedNetwork],
) -> Entries:
    """Describe one part of a model, and add its files, whose names start with `prefix`."""
    network, entries = part.network, {}
    shared = {place: _shared_arrays(network, lender) for place, lender in lenders.items()}
    if any(shared.values()):
        place = max(shared, key=lambda place: sum(network.arrays[n].size for n in shared[place]))
        entries["borrowed"] = {"target": place[0], "part": place[1], "arrays": shared[place]}
        own = {name: array for name, array in network.arrays.items() if name not in shared[place]}
        part = part.with_network(replace(network, arrays=own))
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
    return {
        "components": components,
        **entries,
        **manifest.model_dump(),
        "signature": signature_of(manifest),
    }


def _shared_arrays(network: SavedNetwork, lender: SavedNetwork) -> list[str]:
    return [
        name
        for name, array in network.arrays.items()
        if name.startswith(_PRETRAINED)
        and name in lender.arrays
        and (array is lender.arrays[name] or np.array_equal(array, lender.arrays[name]))
    ]


def _model_of(
    entries: Entries, prefix: str, read: FileReader, schedule: Scheduler, earlier: Sequence[Bundle]
) -> Bundle:
    model = _part_of(entries, prefix, read, earlier)
    blend = model.manifest.blend
    if not blend:
        return model
    if len(blend.stages) != 1 + len(entries["later_parts"]) or len(blend.stages) < 2:
        raise ValueError("there must be a stage for each part")
    return replace(
        model, later_parts=schedule(partial(_later_parts_of, entries, prefix, read, earlier))
    )


def _later_parts_of(
    entries: Entries, prefix: str, read: FileReader, earlier: Sequence[Bundle]
) -> tuple[Bundle, ...]:
    return tuple(
        _part_of(own | {"signature": entries["signature"]}, f"{prefix}part{number}_", read, earlier)
        for number, own in enumerate(entries["later_parts"], 2)
    )


def _part_of(entries: Entries, prefix: str, read: FileReader, earlier: Sequence[Bundle]) -> Bundle:
    borrowed: Arrays = {}
    if loan := entries.get("borrowed"):
        model = earlier[loan["target"]]
        lender = model.later_parts[loan["part"] - 1] if loan["part"] else model
        borrowed = {name: lender.network.arrays[name] for name in loan["arrays"]}
    components: list[SavedComponent] = []
    for entry in entries["components"]:
        contents = {name: read(prefix + name) for name in entry["files"]}
        if entry["name"] == SavedNetwork.name:
            manifest = Manifest.model_validate(entries)
            components.append(SavedNetwork.from_files(manifest, contents, borrowed))
        else:
            components.append(ComponentFiles(str(entry["name"]), contents))
    return checked(Bundle(tuple(components)), entries)


def checked(part: Bundle, entries: Entries) -> Bundle:
    if entries["signature"] != signature_of(part.manifest):
        raise ValueError("the manifest does not describe these graphs")
    return part
