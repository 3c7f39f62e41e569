"""`capstext serve`."""

import signal
from importlib.util import find_spec
from typing import Annotated

import typer

from capstext.cli.console import start_notices
from capstext.cli.options import EffortOption, ModelFolder
from capstext.config.effort import DEFAULT_EFFORT
from capstext.errors import missing_extra


def serve(
    folder: ModelFolder,
    host: Annotated[str, typer.Option(help="0.0.0.0 lets other machines in.")] = "127.0.0.1",
    port: Annotated[int, typer.Option(min=0, max=65535, help="0 takes any free one.")] = 8000,
    threads: Annotated[int, typer.Option(min=1, help="For each batch of texts.")] = 1,
    workers: Annotated[
        int, typer.Option(min=1, max=256, help="Processes, each with its own copy of the model.")
    ] = 1,
    max_requests: Annotated[
        int, typer.Option(min=1, help="Past this many under way in a worker, status 503.")
    ] = 256,
    effort: EffortOption = DEFAULT_EFFORT,
) -> None:
    """Answer /predict and /explain over HTTP, with a page to try them. SIGHUP reloads the model."""
    if not all(map(find_spec, ("fastapi", "prometheus_client", "uvicorn"))):
        raise missing_extra("serve", "serve")
    if hasattr(signal, "SIGHUP"):  # there is nothing to reload while the libraries are loading
        signal.signal(signal.SIGHUP, signal.SIG_IGN)
    from capstext.server import run

    run.serve(
        folder,
        host,
        port,
        threads=threads,
        effort=effort,
        workers=workers,
        max_requests=max_requests,
        start_notices=start_notices,
    )
