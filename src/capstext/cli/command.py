"""What all the commands do alike with their parameters."""

import inspect
import os
from collections.abc import Callable
from copy import copy
from functools import wraps
from pathlib import Path
from typing import Annotated, Any, get_args

from typer.core import TyperCommand, TyperGroup
from typer.models import ParameterInfo

from capstext.errors import CapstextError
from capstext.paths import as_path
from capstext.runtime.keywords import naming_flags

# `Path` drops a leading `./` and a last slash, so the parser is asked for strings instead.
_AS_STRINGS: dict[object, object] = {
    Path: str,
    Path | None: str | None,
    list[Path]: list[str],
    list[Path] | None: list[str] | None,
}
_VALUE_NAMES = {"<list[str]>": "TEXT", "<str>": "TEXT", "<int>": "N", "<float>": "NUMBER"}


class Command(TyperCommand):
    # The classes of a context, a formatter and a parameter are private to Typer.
    def format_options(self, ctx: Any, formatter: Any) -> None:
        """List the parameters under the titles of their groups."""
        groups: dict[str, list[tuple[str, str]]] = {"Arguments": [], "Options": []}
        parameter: Any
        for parameter in self.get_params(ctx):
            names, meaning = parameter.get_help_record(ctx)
            if parameter.param_type_name == "argument":
                groups["Arguments"].append((parameter.metavar, parameter.help))
            else:
                title = parameter.rich_help_panel or "Options"
                groups.setdefault(title, []).append((_plain_value(names), meaning))
        for title, rows in groups.items():
            if rows:
                with formatter.section(title):
                    formatter.write_dl(rows, col_max=24)

    def collect_usage_pieces(self, ctx: Any) -> list[str]:
        arguments = [each for each in self.params if each.param_type_name == "argument"]
        return [*(str(argument.metavar) for argument in arguments), "[OPTIONS]"]

    def format_epilog(self, ctx: Any, formatter: Any) -> None:
        """Write the examples as they are, since a wrapped one could not be pasted."""
        if self.epilog:
            formatter.write(f"\n{self.epilog}\n")


class Group(TyperGroup):
    def format_commands(self, ctx: Any, formatter: Any) -> None:
        """List each command with its whole sentence, which would otherwise be cut."""
        with formatter.section("Commands"):
            formatter.write_dl([(name, each.help) for name, each in self.commands.items()])


def _plain_value(names: str) -> str:
    """Name an option's value as a user would, where Typer gives its type in Python."""
    for python_type, value in _VALUE_NAMES.items():
        names = names.replace(python_type, value)
    return names


def with_path_rule(command: Callable[..., None]) -> Callable[..., None]:
    """Wrap a command, so that its paths go through `as_path` just as they were typed."""
    parameters = dict(inspect.signature(command).parameters)
    paths: dict[str, ParameterInfo] = {}
    for name, parameter in parameters.items():
        kind, shared_info = get_args(parameter.annotation)
        if kind in _AS_STRINGS:
            info = copy(shared_info)
            info.metavar = info.metavar or "FILE"
            paths[name] = info
            parameters[name] = parameter.replace(annotation=Annotated[_AS_STRINGS[kind], info])
    writes_one_file = "out" in paths and paths["out"].metavar != "DIR"

    @wraps(command, assigned=("__name__", "__doc__"))
    def with_paths(**given: object) -> None:
        out = given.get("out")
        if writes_one_file and out and not given.get("scheduler"):  # a cluster fills a folder
            _check_names_a_file(str(out))
        for name in paths:
            typed = given[name]
            if isinstance(typed, list | tuple):
                given[name] = [as_path(each) for each in typed]
            elif typed is not None:
                given[name] = as_path(typed)
        with naming_flags():
            command(**given)

    signature = inspect.Signature(list(parameters.values()))
    with_paths.__signature__ = signature  # type: ignore[attr-defined]
    with_paths.__annotations__ = {name: each.annotation for name, each in parameters.items()}
    return with_paths


def _check_names_a_file(out: str) -> None:
    if os.path.basename(out) in ("", "."):  # noqa: PTH119
        raise CapstextError(f"--out takes a file's name here, but {out} names a folder.")
