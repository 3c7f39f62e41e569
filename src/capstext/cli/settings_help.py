"""The settings and their defaults, in words for `--help`."""

from capstext.config import Config
from capstext.families.defaults import DataDefault, Default, LateDefault


def described(name: str) -> str:
    """Describe a setting, with its default if it has one."""
    field = Config.model_fields[name]
    if field.default is None:
        return f"{field.description}"
    return f"{field.description} ({shown_default(field.default)})"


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
