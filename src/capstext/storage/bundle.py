"""A whole model as plain data: its components, in the order in which they run."""

import zlib
from dataclasses import dataclass, field, replace
from typing import Self

from capstext.metrics import Evaluation
from capstext.runtime.lazy import lazy
from capstext.storage.component_files import ComponentFiles, SavedComponent
from capstext.storage.manifest import Manifest
from capstext.storage.network import SavedNetwork
from capstext.storage.upgrade import class_of_pickle, components_of_pickle

# Pickles of formats 1 and 2 look in this module for classes that it no longer defines.
__getattr__ = class_of_pickle


@dataclass(frozen=True)
class Bundle:
    components: tuple[SavedComponent, ...]  # of which exactly one is a network
    # All of a new model's held-out scores. Its folder keeps only the manifest's summary of them.
    evaluation: Evaluation | None = field(default=None, repr=False)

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
        return f"{zlib.crc32(content):08x}"

    def with_network(self, network: SavedNetwork) -> Self:
        components = (
            network if isinstance(component, SavedNetwork) else component
            for component in self.components
        )
        return replace(self, components=tuple(components))

    def with_manifest(self, manifest: Manifest) -> Self:
        return self.with_network(self.network.with_manifest(manifest))
