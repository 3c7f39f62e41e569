"""Write the manual's page of commands and settings from the source. `make docs` runs this."""

import inspect
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Literal, NamedTuple, get_args, get_origin

import typer
from typer.core import TyperCommand, TyperOption

from capstext.cli.app import app
from capstext.cli.settings_help import default_of, setting_sections, shown_default
from capstext.config import Config
from capstext.families import FAMILIES, PRESETS
from capstext.families.defaults import Defaults
from capstext.families.family import Family

PAGE = Path(__file__).parents[1] / "docs" / "reference" / "commands.md"

Row = tuple[str, str]  # how an argument or option is typed, and what it means

_TOP = """# Commands and settings

<!-- `make docs` writes this page from the commands' help, `Config` and the presets' defaults. -->

`capstext COMMAND --help` prints the same, and `capstext --version` the release. A mistake in data
or options gives a message and exit status 1 or 2. [Data formats](data.md) describes the inputs,
[Models and training](models.md) what `train` does, and [Results](results.md) the outputs."""

_SHARED_TOP = """## Shared arguments and options

Each command below says which of these it takes."""

_READING_TOP = """## Reading options

These override what capstext [finds by itself](data.md#columns). Columns and sheets are given by
name, or by number from 1. In Python the options are keywords, such as `text_column`."""

_SETTINGS_TOP = """Give a setting as `--set epochs=5`, in the TOML file of `--config`, or in Python
as `set={"epochs": 5}`. `--set` overrides the file, and an option such as `--seed` overrides both.
A key of another [preset](models.md) or task is refused, and any other that the model never reads
gets a warning. A saved model's `model.json` lists the values used.

The last four tables give each preset's own defaults, which override those before them. Many follow
the data: "16; 32 from 1,000 texts" means 16, but 32 with that many training texts or more. Each
part of an `auto` model has the defaults of its preset, `fast` or `few-shot`."""


class _Command(NamedTuple):
    command: TyperCommand
    rows: list[Row]  # of its arguments and options, but for the reading options
    reading_rows: list[Row]


def page() -> str:
    commands = _commands()
    uses = Counter(row for each in commands.values() for row in each.rows)
    shared = sorted((row for row, count in uses.items() if count > 1), key=_arguments_first)
    overview = [[f"[`{name}`](#{name})", each.command.help] for name, each in commands.items()]

    blocks = [_TOP, _table(["Command", "What it does"], overview)]
    blocks += [_SHARED_TOP, _table(["Name", "Meaning"], shared)]
    blocks += [_READING_TOP, _table(["Option", "Meaning"], commands["train"].reading_rows)]
    for name, each in commands.items():
        blocks += _command_section(name, each, shared)
        if name == "settings":
            blocks += _settings_sections()
    return "\n\n".join(blocks) + "\n"


def _is_option(row: Row) -> bool:
    return row[0].startswith("`-")


def _arguments_first(row: Row) -> tuple[bool, str]:
    return _is_option(row), row[0]


def _commands() -> dict[str, _Command]:
    by_name = typer.main.get_command(app).commands
    commands = {}
    for registered in app.registered_commands:
        name = registered.callback.__name__
        signature = inspect.signature(registered.callback).parameters
        rows, reading_rows = [], []
        for parameter in by_name[name].params:
            is_reading = (parameter.rich_help_panel or "").startswith("Reading")
            row = _parameter_row(parameter, signature[parameter.name])
            (reading_rows if is_reading else rows).append(row)
        commands[name] = _Command(by_name[name], rows, reading_rows)
    return commands


def _command_section(name: str, described: _Command, shared: list[Row]) -> list[str]:
    command, rows, reading_rows = described
    blocks = [f"## `{name}`", f"```\n{_usage(name, command)}\n```"]
    if own := [row for row in rows if row not in shared]:
        blocks.append(_table(["Name", "Meaning"], own))

    shared_options = [row for row in rows if row in shared and _is_option(row)]
    others = [f"`{row[0].split()[0].strip('`,')}`" for row in shared_options]
    if reading_rows:
        others.append("the [reading options](#reading-options)")
    if others:
        blocks.append(f"Also: {', '.join(others)}.")
    return blocks


def _usage(name: str, command: TyperCommand) -> str:
    words = ["capstext", name]
    for parameter in command.params:
        if parameter.param_type_name == "argument":
            words.append(parameter.metavar)
        elif parameter.required:
            words += [parameter.opts[0], parameter.metavar or parameter.name.upper()]
    return " ".join(words)


def _parameter_row(parameter: TyperOption, declared: inspect.Parameter) -> Row:
    if parameter.param_type_name == "argument":
        return f"`{parameter.metavar}`", _as_text(parameter.help)
    if parameter.is_flag:
        names = *parameter.opts, *parameter.secondary_opts  # a flag may have an opposite
        return ", ".join(f"`{name}`" for name in names), _as_text(parameter.help)
    value = parameter.metavar or "|".join(_choices(declared.annotation)) or parameter.name.upper()
    meaning = _as_text(parameter.help)
    if parameter.default is not None and not parameter.required:
        meaning += f" The default is {parameter.default}."
    return f"`{parameter.opts[0]} {value}`", meaning


def _choices(annotation: object) -> list[str]:
    """List the values of any `Literal` inside the annotation."""
    if get_origin(annotation) is Literal:
        return list(get_args(annotation))
    return [choice for inner in get_args(annotation) for choice in _choices(inner)]


def _as_text(help_text: str) -> str:
    """Keep a name such as <Choices> from being taken for HTML."""
    return help_text.replace("<", "&lt;")


def _settings_sections() -> list[str]:
    blocks = [_SETTINGS_TOP]
    for heading, names in setting_sections().items():
        rows = []
        for name in names:
            description = Config.model_fields[name].description
            rows.append([f"`{name}`", shown_default(default_of(name)), description])
        blocks += [f"### {heading}", _table(["Key", "Default", "Meaning"], rows)]
    for preset in PRESETS:
        blocks += [f"### Where `{preset}` differs", _preset_table(preset)]
    return blocks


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


def _table(header: list[str], rows: Sequence[Sequence[str]]) -> str:
    def line(cells: Sequence[str]) -> str:
        return "| " + " | ".join(cell.replace("|", r"\|") for cell in cells) + " |"

    return "\n".join([line(header), "|---" * len(header) + "|", *map(line, rows)])


if __name__ == "__main__":
    PAGE.write_text(page(), "utf-8")
