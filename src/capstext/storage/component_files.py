"""The saved form of any component but the network."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from capstext.storage.network import SavedNetwork


@dataclass(frozen=True)
class ComponentFiles:
    """Only the component itself knows what its files mean."""

    name: str  # of its module in `capstext.components`
    files: Mapping[str, bytes] = field(repr=False)  # by their names in the model's folder

    @property
    def size(self) -> int:
        return sum(map(len, self.files.values()))


SavedComponent = SavedNetwork | ComponentFiles
