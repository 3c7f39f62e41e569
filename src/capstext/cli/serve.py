"""`capstext serve`."""

from importlib.util import find_spec
from typing import Annotated

import typer

from capstext.cli.options import ModelFolder
from capstext.errors import missing_extra
from capstext.inference.pipeline import Pipeline


def serve(
    folder: ModelFolder,
    host: Annotated[str, typer.Option(help="0.0.0.0 lets other machines in.")] = "127.0.0.1",
    port: Annotated[int, typer.Option(min=0, max=65535, help="0 takes any free one.")] = 8000,
    threads: Annotated[int, typer.Option(min=1, help="For each batch of texts.")] = 1,
    max_requests: Annotated[
        int, typer.Option(min=1, help="With this many under way, more get status 503.")
    ] = 256,
) -> None:
    """Answer /predict and /explain over HTTP, with a page to try them."""
    if not (find_spec("fastapi") and find_spec("uvicorn")):
        raise missing_extra("serve", "serve")
    from capstext.server.run import serve as listen

    listen(Pipeline.open(folder, threads), host, port, max_requests)
