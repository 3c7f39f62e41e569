"""The settings and their defaults, in words for `--help`."""

from capstext.config import Config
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


def settings_help() -> str:
    paragraphs = ["Keys for --set, with defaults that a preset may change:"]
    for name in Config.model_fields:
        # Rich would take a bracket for the start of its markup.
        paragraphs.append(f"{name}: {described(name)}".replace("[", r"\["))
    return "\n\n".join(paragraphs)


def shown_default(default: Default) -> str:
    if default is None:
        return ""
    if isinstance(default, DataDefault | LateDefault):
        return default.description
    if isinstance(default, tuple):
        return ",".join(map(str, default)) or "none"
    return str(default).lower()
