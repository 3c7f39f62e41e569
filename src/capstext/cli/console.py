"""The commands' notices and progress, on standard error."""

import inspect
import logging
import math
import os
import sys
from collections.abc import Callable
from contextlib import AbstractContextManager
from functools import wraps
from pathlib import Path
from typing import Annotated

import typer

from capstext.display.notices import Notices, showing, start_showing
from capstext.display.views import Log, Terminal, VerboseLog, View
from capstext.errors import CapstextError

_LOUDNESS_FLAGS = {
    "verbose": typer.Option("--verbose", "-v", help="Log every notice and step."),
    "quiet": typer.Option("--quiet", "-q", help="Show only the result, and any warnings."),
}


def replace_closed_streams() -> None:
    """Stand in for the streams that the caller closed, as `2>&-` does, which Python leaves None."""
    for name, mode in ("stdin", "r"), ("stdout", "w"), ("stderr", "w"):
        if getattr(sys, name) is None:
            setattr(sys, name, Path(os.devnull).open(mode, encoding="utf-8"))  # noqa: SIM115


def _usual_view(most_lines: float = math.inf) -> View:
    return Terminal() if sys.stderr.isatty() else Log(most_lines, "--verbose would show more.")


def start_notices() -> None:
    """Show all that capstext logs, from now on."""
    start_showing(Notices(_usual_view()))


def notices() -> AbstractContextManager[None]:
    """Show all that capstext logs meanwhile."""
    return showing(Notices(_usual_view()))


def with_loudness(
    command: Callable[..., None], most_lines: float = math.inf
) -> Callable[..., None]:
    """Give a command --verbose and --quiet. With neither, a log takes about `most_lines`."""

    @wraps(command)
    def with_flags(*, verbose: bool, quiet: bool, **given: object) -> None:
        if verbose and quiet:
            raise CapstextError("--verbose shows more, and --quiet less. Choose one.")
        for handler in logging.getLogger("capstext").handlers:
            if isinstance(handler, Notices):
                usual = View() if quiet else _usual_view(most_lines)
                handler.view = VerboseLog() if verbose else usual
        command(**given)

    flags = [
        inspect.Parameter(
            name, inspect.Parameter.KEYWORD_ONLY, default=False, annotation=Annotated[bool, flag]
        )
        for name, flag in _LOUDNESS_FLAGS.items()
    ]
    own = inspect.signature(command).parameters.values()
    with_flags.__signature__ = inspect.Signature([*own, *flags])  # type: ignore[attr-defined]
    return with_flags
