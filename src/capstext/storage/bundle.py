"""A whole model as plain data: its components, in the order in which they run."""

import zlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple, Self

from capstext.config.effort import Effort
from capstext.data.descriptions import LabelShare
from capstext.metrics import Evaluation
from capstext.runtime.lazy import lazy
from capstext.storage.component_files import ComponentFiles, SavedComponent
from capstext.storage.manifest import Manifest
from capstext.storage.network import SavedNetwork
from capstext.storage.targets import Target
from capstext.storage.upgrade import class_of_pickle, components_of_pickle

# Pickles of formats 1 and 2 look in this module for classes that it no longer defines.
__getattr__ = class_of_pickle


class SavedTarget(NamedTuple):
    rule: Target
    model: "Bundle"  # of a linked target, its source's, with a manifest of its own


@dataclass(frozen=True)
class Bundle:
    components: tuple[SavedComponent, ...]  # of which exactly one is a network
    # All of a new model's held-out scores. Its folder keeps only the manifest's summary of them.
    evaluation: Evaluation | None = field(default=None, repr=False)
    # The models that read after this one's own network, as the manifest's `blend` says.
    later_parts: Sequence["Bundle"] = field(default=(), repr=False)
    # How many texts a second one core labelled in training. A folder does not keep these either.
    rates: Mapping[Effort, float] | None = field(default=None, repr=False)
    # For a teacher that is never saved, the same model as each earlier fit left it. Those fits held
    # rows out, on which a student of theirs can be scored.
    fold_models: Sequence["Bundle"] = field(default=(), repr=False)
    # How a new model from descriptions shares its pile out, if it has too little to be scored on.
    shares: Sequence[LabelShare] = field(default=(), repr=False)
    # The scores behind `evaluation`, at each effort. Only the run that trains it has them.
    held_outs: Mapping[Effort, Any] | None = field(default=None, repr=False)
    # If it has several, all of them. The entries above are then those of the first with a network.
    targets: Sequence[SavedTarget] = field(default=(), repr=False)
    # Of the whole folder that it was read from, if any. That covers the parts not yet read.
    folder_checksum: str = field(default="", repr=False, compare=False)

    def __setstate__(self, state: dict[str, object]) -> None:
        if "components" not in state:
            state = {"components": components_of_pickle(state)}
        vars(self).update(state)

    @property
    def network(self) -> SavedNetwork:
        (network,) = (
            component for component in self.components if isinstance(component, SavedNetwork)
        )
        return network

    @property
    def manifest(self) -> Manifest:
        return self.network.manifest

    @property
    def has_efforts(self) -> bool:
        """Say whether it, or any of its targets, has several parts."""
        return bool(self.manifest.blend) or any(model.has_efforts for _, model in self.targets)

    @property
    def quick_part(self) -> "Bundle":
        """Return the model that answers at the effort "quick", without the other parts."""
        if not self.has_efforts:
            return self
        targets = tuple(SavedTarget(rule, model.quick_part) for rule, model in self.targets)
        manifest = self.manifest.at("quick").changed(blend=None)
        return Bundle(self.components, targets=targets).with_manifest(manifest)

    @property
    def parts(self) -> list["Bundle"]:
        """List each part as a model of its own, the cheapest first."""
        labels = self.manifest.labels  # they may have been renamed
        later = (
            each.with_manifest(each.manifest.changed(labels=labels)) for each in self.later_parts
        )
        return [self.quick_part, *later]

    def component(self, name: str) -> ComponentFiles | None:
        """Find one of the components beside the network."""
        for component in self.components:
            if isinstance(component, ComponentFiles) and component.name == name:
                return component
        return None

    @lazy
    def fingerprint(self) -> str:
        """Tell this model from one with other settings, labels or learned weights."""
        content = self.network.graph + self.manifest.model_dump_json().encode()
        for rule, model in self.targets:
            content += (rule.model_dump_json() + model.fingerprint).encode()
        return f"{zlib.crc32(content):08x}"

    def without_held_outs(self) -> Self:
        targets = (SavedTarget(rule, model.without_held_outs()) for rule, model in self.targets)
        return replace(self, held_outs=None, targets=tuple(targets))

    def with_network(self, network: SavedNetwork) -> Self:
        components = (
            network if isinstance(component, SavedNetwork) else component
            for component in self.components
        )
        return replace(self, components=tuple(components))

    def with_manifest(self, manifest: Manifest) -> Self:
        return self.with_network(self.network.with_manifest(manifest))
