"""The settings and their defaults, in words for `--help`."""

from capstext.config import Config
from capstext.families.family import Rule


def described(name: str) -> str:
    field = Config.model_fields[name]
    return f"{field.description} " + (
        f"({shown_default(field.default)})" if field.default is not None else ""
    )


def settings_help() -> str:
    lines = (f"{name}: {described(name)}".replace("[", r"\[") for name in Config.model_fields)
    return "\n\n".join(["Keys for --set, with defaults that a preset may change:", *lines])


def shown_default(value: object) -> str:
    if isinstance(value, Rule):
        return value.text
    if isinstance(value, tuple):
        return ",".join(map(str, value)) or "none"
    return "" if value is None else str(value).lower()
