"""The settings and their defaults, in words for the help and the manual."""

import sys
from typing import Any

from capstext.config import Config
from capstext.config.group import names_in
from capstext.families import AUTO
from capstext.families.defaults import DataDefault, Default, LateDefault


def described(name: str) -> str:
    """Describe a setting, with its default if it has one."""
    description, default = Config.model_fields[name].description, default_of(name)
    if default is None:
        return f"{description}"
    return f"{description} ({shown_default(default)})"


def default_of(name: str) -> Default:
    """Return what a setting is if neither the user nor the preset sets it."""
    # A Config always names one family, which training chooses if the user does not.
    default: Default = AUTO if name == "preset" else Config.model_fields[name].default
    return default


def setting_sections() -> dict[str, list[str]]:
    """List the settings under headings, which are the docstrings of their groups' modules."""
    sections: dict[str, list[str]] = {}
    groups: tuple[type[Any], ...] = Config.__bases__
    for name in Config.model_fields:
        group = next(group for group in groups if name in names_in(group))
        heading = str(sys.modules[group.__module__].__doc__).removesuffix(".")
        sections.setdefault(heading, []).append(name)
    return sections


def shown_default(default: Default) -> str:
    if default is None:
        return ""
    if isinstance(default, DataDefault | LateDefault):
        return default.description
    if isinstance(default, tuple):
        return ",".join(map(str, default)) or "none"
    return str(default).lower()
