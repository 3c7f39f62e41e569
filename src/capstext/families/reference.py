"""The settings for people to read, in `--help` and in the docs."""

from capstext.config import Config
from capstext.families import FAMILIES, PRESETS
from capstext.families.family import Defaults, Family, Rule

_TOP = """# Settings

`--set KEY=VALUE`, `--config FILE.toml` and `set=` in Python take these keys. A key of another
preset or task is refused, and any other that the model never reads gets a warning. A saved model's
`model.json` lists the values used. `make docs` writes this page from the source.

| Key | Default | Meaning |
|---|---|---|"""


def described(name: str) -> str:
    field = Config.model_fields[name]
    return f"{field.description} " + (
        f"({_shown(field.default)})" if field.default is not None else ""
    )


def settings_help() -> str:
    lines = (f"{name}: {described(name)}".replace("[", r"\[") for name in Config.model_fields)
    return "\n\n".join(["Keys for --set, with defaults that a preset may change:", *lines])


def settings_page() -> str:
    lines = [_TOP]
    lines += (
        f"| `{k}` | {_shown(f.default)} | {f.description} |" for k, f in Config.model_fields.items()
    )
    for preset in PRESETS:
        tables = [_defaults(family) for family in FAMILIES if family.preset == preset]
        lines.append(
            f"\n## Where `{preset}` differs\n\n| Key | Classifier | Tagger |\n|---|---|---|"
        )
        rows = (
            [f"`{name}`", *(table.get(name, "") for table in tables)]
            for name in Config.model_fields
        )
        lines += (f"| {' | '.join(row)} |" for row in rows if any(row[1:]))
    return "\n".join(lines) + "\n"


def _defaults(family: Family) -> dict[str, str]:
    tables: dict[str, Defaults] = {
        "": family.defaults,
        "With a teacher: ": family.student_defaults or {},
    }
    tables |= {f"{name}: ": each.defaults for name, each in family.architectures.items()}
    return {
        name: ". ".join(
            case + _shown(table[name]) for case, table in tables.items() if name in table
        )
        for name in Config.model_fields
    }


def _shown(value: object) -> str:
    if isinstance(value, tuple):
        return value.text if isinstance(value, Rule) else ",".join(map(str, value)) or "none"
    return "" if value is None else str(value).lower()


if __name__ == "__main__":
    print(settings_page(), end="")
