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


class _PlainFlags:
    def get_params(self, ctx: object) -> Any:  # the class of a parameter is private to Typer
        """Show no type in the help for a flag, which takes no value."""
        parameters = super().get_params(ctx)  # type: ignore[misc]
        for parameter in parameters:
            if getattr(parameter, "is_flag", False):
                parameter.metavar = " "
        return parameters


class Command(_PlainFlags, TyperCommand):
    pass


class Group(_PlainFlags, TyperGroup):
    pass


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
