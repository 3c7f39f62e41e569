"""Listen on a socket until told to stop."""

import logging
import signal
import socket

import uvicorn

from capstext.errors import CapstextError
from capstext.inference.pipeline import Pipeline
from capstext.server.app import create_app

logger = logging.getLogger(__name__)


def serve(model: Pipeline, host: str, port: int, most_requests: int) -> None:
    try:
        family, *_, address = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)[0]
        listener = socket.create_server(address, family=family)
    except (OSError, UnicodeError) as error:
        raise CapstextError(
            f"Cannot listen on {host}, port {port}: {error}. Choose another --host or --port."
        ) from None
    # Without it, each answer's second packet waits for the client to acknowledge the first.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    app = create_app(model, most_requests)
    server = uvicorn.Server(uvicorn.Config(app, log_level="warning", access_log=False, ws="none"))
    # uvicorn finishes its requests and then repeats the signal, which would make that a failure.
    for stop in signal.SIGTERM, signal.SIGINT:
        signal.signal(stop, server.handle_exit)
    shown = f"[{host}]" if ":" in host else host
    logger.info("Serving on http://%s:%d/ (Ctrl-C stops it).", shown, listener.getsockname()[1])
    with listener:
        server.run([listener])
