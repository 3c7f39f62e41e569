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

_AS_TYPED: dict[Any, Any] = {
    Path: str,
    Path | None: str | None,
    list[Path]: list[str],
    list[Path] | None: list[str] | None,
}
_BULK = "scheduler"  # with this option, --out is a folder


class _PlainFlags:
    def get_params(self, ctx: Any) -> Any:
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
    """Take a command's paths as typed, since `Path` drops a leading `./` and a last slash."""
    parameters = dict(inspect.signature(command).parameters)
    paths: dict[str, ParameterInfo] = {}
    for name, parameter in parameters.items():
        kind, info = get_args(parameter.annotation)
        if kind in _AS_TYPED:
            paths[name] = info = copy(info)
            info.metavar = info.metavar or "FILE"
            parameters[name] = parameter.replace(annotation=Annotated[_AS_TYPED[kind], info])

    @wraps(command, assigned=("__name__", "__doc__"))
    def with_paths(**given: Any) -> None:
        out = given.get("out") or ""
        is_folder = bool(out) and os.path.basename(out) in ("", ".")  # noqa: PTH119
        if is_folder and not (paths["out"].metavar == "DIR" or given.get(_BULK)):
            raise CapstextError(f"--out takes a file's name here, but {out} names a folder.")
        for name in paths:
            if (typed := given[name]) is not None:
                given[name] = as_path(typed) if isinstance(typed, str) else [*map(as_path, typed)]
        with naming_flags():
            command(**given)

    signature = inspect.Signature(list(parameters.values()))
    with_paths.__signature__ = signature  # type: ignore[attr-defined]
    with_paths.__annotations__ = {name: each.annotation for name, each in parameters.items()}
    return with_paths
