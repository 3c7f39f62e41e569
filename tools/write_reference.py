"""Write the manual's pages of commands and of settings from the source. `make docs` runs this."""

import inspect
from pathlib import Path
from typing import Literal, get_args, get_origin

import typer
from typer.core import TyperCommand, TyperOption

from capstext.cli.app import app
from capstext.cli.settings_help import default_of, setting_sections, shown_default
from capstext.config import Config
from capstext.families import FAMILIES, PRESETS
from capstext.families.defaults import Defaults
from capstext.families.family import Family

REFERENCE = Path(__file__).parents[1] / "docs" / "reference"

_COMMANDS_TOP = """# Commands

<!-- `make docs` writes this page from the commands' help. -->

`capstext COMMAND --help` prints the same, and `capstext --version` the release. A mistake in data
or options gives a message and exit status 1 or 2. [Data formats](data.md) describes the inputs,
[Models and training](models.md) what `train` does, and [Predictions and scores](results.md) and
[Mending labels](mending.md) the outputs."""

_READING_TOP = """## Reading options

capstext finds each of these by itself unless it is given. [Columns](data.md#columns) has the
rules."""

_SETTINGS_TOP = """# Settings

<!-- `make docs` writes this page from `Config` and the presets' defaults. -->

`--set KEY=VALUE`, `--config FILE.toml` and `set=` in Python take these keys, which
`capstext settings` lists too. `--set` overrides the file, and an option such as `--seed` overrides
both. A key of another [preset](models.md) or task is
refused, and any other that the model never reads gets a warning. A saved model's `model.json` lists
the values used. The settings are listed by the part that they shape, and the last four tables give
each preset's own defaults, which override those of the first tables."""


def pages() -> dict[Path, str]:
    return {REFERENCE / "commands.md": commands_page(), REFERENCE / "settings.md": settings_page()}


def commands_page() -> str:
    commands = typer.main.get_command(app).commands
    overview = [[f"[`{name}`](#{name})", command.help] for name, command in commands.items()]
    blocks = [_COMMANDS_TOP, _table(["Command", "What it does"], overview)]

    reading_rows = {}
    for registered in app.registered_commands:
        name = registered.callback.__name__
        signature = inspect.signature(registered.callback).parameters
        command = commands[name]
        own_rows = []
        reads_data = False
        for parameter in command.params:
            row = _parameter_row(parameter, signature[parameter.name])
            if (parameter.rich_help_panel or "").startswith("Reading"):
                reading_rows[parameter.name] = row
                reads_data = True
            else:
                own_rows.append(row)
        blocks += [f"## `{name}`", command.help, f"```\n{_usage(name, command)}\n```"]
        if own_rows:
            blocks.append(_table(["Argument or option", "Meaning"], own_rows))
        if reads_data:
            blocks.append("It also takes the [reading options](#reading-options).")

    blocks += [_READING_TOP, _table(["Option", "Meaning"], list(reading_rows.values()))]
    return "\n\n".join(blocks) + "\n"


def _usage(name: str, command: TyperCommand) -> str:
    words = ["capstext", name]
    for parameter in command.params:
        if parameter.param_type_name == "argument":
            words.append(parameter.metavar)
        elif parameter.required:
            words += [parameter.opts[0], parameter.metavar or parameter.name.upper()]
    return " ".join(words)


def _parameter_row(parameter: TyperOption, declared: inspect.Parameter) -> list[str]:
    if parameter.param_type_name == "argument":
        return [f"`{parameter.metavar}`", _as_text(parameter.help)]
    if parameter.is_flag:
        names = *parameter.opts, *parameter.secondary_opts  # a flag may have an opposite
        return [", ".join(f"`{name}`" for name in names), _as_text(parameter.help)]
    value = parameter.metavar or "|".join(_choices(declared.annotation)) or parameter.name.upper()
    meaning = _as_text(parameter.help)
    if parameter.default is not None and not parameter.required:
        meaning += f" The default is {parameter.default}."
    return [f"`{parameter.opts[0]} {value}`", meaning]


def _choices(annotation: object) -> list[str]:
    """List the values of any `Literal` inside the annotation."""
    if get_origin(annotation) is Literal:
        return list(get_args(annotation))
    return [choice for inner in get_args(annotation) for choice in _choices(inner)]


def _as_text(help_text: str) -> str:
    """Keep a name such as <Choices> from being taken for HTML."""
    return help_text.replace("<", "&lt;")


def settings_page() -> str:
    blocks = [_SETTINGS_TOP]
    for heading, names in setting_sections().items():
        rows = []
        for name in names:
            description = Config.model_fields[name].description
            rows.append([f"`{name}`", shown_default(default_of(name)), description])
        blocks += [f"## {heading}", _table(["Key", "Default", "Meaning"], rows)]
    for preset in PRESETS:
        blocks += [f"## Where `{preset}` differs", _preset_table(preset)]
    return "\n\n".join(blocks) + "\n"


def _preset_table(preset: str) -> str:
    families = [family for family in FAMILIES if family.preset == preset]
    rows = []
    for name in Config.model_fields:
        cells = [_own_default(family, name) for family in families]
        if any(cells):
            rows.append([f"`{name}`", *cells])
    return _table(["Key", "Classifier", "Tagger"], rows)


def _own_default(family: Family, name: str) -> str:
    # `defaults_for` adds those that all families share, but also the usual architecture's.
    usual = Config()
    of_architecture = family.architectures[usual.arch].defaults
    shared = {k: v for k, v in family.defaults_for(usual).items() if k not in of_architecture}
    cases: dict[str, Defaults] = {
        "": {**shared, **family.defaults},
        "With a teacher: ": family.student_defaults or {},
    }
    for arch, architecture in family.architectures.items():
        cases[f"{arch}: "] = architecture.defaults
    return ". ".join(
        case + shown_default(defaults[name]) for case, defaults in cases.items() if name in defaults
    )


def _table(header: list[str], rows: list[list[str]]) -> str:
    def line(cells: list[str]) -> str:
        return "| " + " | ".join(cell.replace("|", r"\|") for cell in cells) + " |"

    return "\n".join([line(header), "|---" * len(header) + "|", *map(line, rows)])


if __name__ == "__main__":
    for path, text in pages().items():
        path.write_text(text, "utf-8")
