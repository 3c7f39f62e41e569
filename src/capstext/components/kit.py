"""What `export` asks of a component that takes part in an exported model."""

from collections.abc import Callable
from dataclasses import dataclass

from capstext.storage.component_files import ComponentFiles


@dataclass(frozen=True, kw_only=True)
class KitPart:
    """An export gets a copy of `text/MODULE.py`, and the component's tables as MODULE.json."""

    module: str
    tables: Callable[[ComponentFiles], bytes | None]  # None if this model has nothing to export
    fills_open_column: bool = False  # if so, the kit's script calls the module's `column_filler`
    imports: tuple[str, ...] = ()  # what the module needs of `text/`, beyond what every export has
    files: Callable[[ComponentFiles], dict[str, bytes]] | None = None  # any more, by their names
