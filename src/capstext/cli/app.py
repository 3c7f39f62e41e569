"""The `capstext` command."""

import atexit
import gc
import io
import math
import sys
from collections.abc import Callable
from typing import Annotated

import typer

from capstext.cli.audit import audit
from capstext.cli.augment import augment
from capstext.cli.command import Command, Group, with_path_rule
from capstext.cli.console import notices, replace_closed_streams, with_loudness
from capstext.cli.curve import curve
from capstext.cli.demo import demo
from capstext.cli.embed import embed
from capstext.cli.evaluate import evaluate
from capstext.cli.explain import explain
from capstext.cli.export import export
from capstext.cli.inspect import inspect
from capstext.cli.predict import predict
from capstext.cli.report import report
from capstext.cli.serve import serve
from capstext.cli.settings import settings
from capstext.cli.study import study
from capstext.cli.suggest import suggest
from capstext.cli.themes import themes
from capstext.cli.train import EXAMPLES, train
from capstext.display.stream import give_up_on, say
from capstext.errors import CapstextError, naming_missing_packages
from capstext.version import __version__

app = typer.Typer(
    help="Small, fast sentence classifiers and word taggers built on capsule networks.",
    cls=Group,
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,  # Rich's boxes would double the length of the help
)
# In the order of `--help`, which starts with those that a newcomer needs.
_COMMANDS = (
    *(demo, inspect, train, predict, evaluate, audit, suggest, themes, curve),
    *(explain, embed, report, serve, export, augment, study, settings),
)
_WITHOUT_PROGRESS = demo, inspect, serve, export, augment, settings
_TRAINING_LOG_LINES = 26  # which leaves room within 30 for the warnings that come last
for command in _COMMANDS:
    whole: Callable[..., None] = command
    if command not in _WITHOUT_PROGRESS:
        whole = with_loudness(command, _TRAINING_LOG_LINES if command is train else math.inf)
    app.command(cls=Command, epilog=EXAMPLES if command is train else None)(with_path_rule(whole))


def _print_version(is_asked: bool) -> None:
    if is_asked:
        print(f"capstext {__version__}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Print the version.")
    ] = False,
) -> None:
    pass


def main() -> None:
    # Python's garbage collection at exit would take a tenth of a short prediction, so it is
    # skipped there. Training's libraries need it to clean up.
    if sys.argv[1:2] == ["predict"]:
        atexit.register(gc.freeze)
    replace_closed_streams()
    if isinstance(sys.stdout, io.TextIOWrapper):  # it may lack some of the user's characters
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        with notices(), naming_missing_packages():
            try:
                app()
            finally:
                print(end="", flush=True)  # so that a failure is met here, and not at the exit
    except CapstextError as error:
        for line in f"Error: {error}".split("\n"):
            say(line)
        sys.exit(1)
    except OSError as error:
        give_up_on(sys.stdout)
        if not isinstance(error, BrokenPipeError):
            say(f"Error: {error.filename or 'The output failed'}: {error.strerror or error}.")
        sys.exit(1)
