"""Find a saved component's code by its name, so that a model imports only what it uses."""

import pkgutil
import re
from importlib import import_module
from importlib.util import find_spec

from capstext import components
from capstext.components.component import Component
from capstext.components.kit import KitPart
from capstext.components.labeller import Labeller
from capstext.errors import CapstextError
from capstext.storage.component_files import ComponentFiles

_NAME = re.compile("[a-z][a-z_]*")  # so a model can name nothing outside this package


def load_component(saved: ComponentFiles, labeller: Labeller) -> Component:
    module = f"{__package__}.{saved.name}"
    if not _NAME.fullmatch(saved.name):
        raise ValueError(f"no component can be named {saved.name!r}")
    if not find_spec(module):
        raise CapstextError(
            f"The model has a component, {saved.name!r}, that this capstext lacks. "
            "Upgrade capstext to load this newer model."
        )
    component: Component = import_module(module).load(saved, labeller)
    return component


def kit_parts() -> dict[str, KitPart]:
    """Find every component that takes part in an export, by its name."""
    parts = {}
    for found in pkgutil.iter_modules(components.__path__):
        module = import_module(f"{__package__}.{found.name}")
        if hasattr(module, "KIT_PART"):
            parts[found.name] = module.KIT_PART
    return parts
