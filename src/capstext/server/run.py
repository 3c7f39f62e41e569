"""Listen on a socket, in one process or several, until told to stop."""

import gc
import logging
import multiprocessing
import os
import signal
import socket
import threading
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import uvicorn
from fastapi import FastAPI
from uvicorn.supervisors.multiprocess import Multiprocess, Process

from capstext.config.effort import Effort
from capstext.errors import CapstextError
from capstext.server.app import create_app
from capstext.server.connections import TimedProtocol
from capstext.server.served import Served

logger = logging.getLogger(__name__)

# The server exits within 15 seconds. The rest of those are for interrupting the model.
_FINISHING_SECONDS = 12
_RETRY_SECONDS = 3
_RELOAD_SIGNAL = getattr(signal, "SIGHUP", None)  # Windows has none


def serve(
    folder: Path,
    host: str,
    port: int,
    *,
    threads: int,
    effort: Effort,
    workers: int,
    max_requests: int,
    start_notices: Callable[[], object],
) -> None:
    """Serve until a signal stops it. Each further process calls `start_notices` first."""
    reload_wanted = threading.Event()  # set by a signal that comes while the model is loading
    _on_reload(reload_wanted.set)
    open_served = partial(Served.open, folder, threads, effort)
    served = open_served()
    with _listener(host, port) as listener:
        if workers == 1:
            server = uvicorn.Server(_config(partial(_long_lived_app, served, max_requests)))
            # Once it has stopped, uvicorn raises the signal again for the handler that it found.
            # The default handler would then end the process with a status other than 0.
            for stop in signal.SIGTERM, signal.SIGINT:
                signal.signal(stop, server.handle_exit)
            _on_reload(served.reload)
            _announce(host, listener)
            if reload_wanted.is_set():
                served.reload()
            server.run([listener])
            return
        del served  # it has shown that the model opens; each worker loads its own
        with TemporaryDirectory() as metrics_folder:
            os.environ["PROMETHEUS_MULTIPROC_DIR"] = metrics_folder
            make_app = partial(_worker_app, open_served, max_requests, start_notices)
            supervisor = _Supervisor(_config(make_app, workers), [listener])
            _announce(host, listener)
            supervisor.run()


def _listener(host: str, port: int) -> socket.socket:
    try:
        family, _, _, _, address = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)[0]
        listener = socket.create_server(address, family=family)
    except (OSError, UnicodeError) as error:
        raise CapstextError(
            f"Cannot listen on {host}, port {port}: {error}. Choose another --host or --port."
        ) from None
    # Without it, each answer's second packet waits for the client to acknowledge the first.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def _announce(host: str, listener: socket.socket) -> None:
    shown = f"[{host}]" if ":" in host else host
    logger.info("Serving on http://%s:%d/ (Ctrl-C stops it).", shown, listener.getsockname()[1])


def _config(make_app: Callable[[], FastAPI], workers: int = 1) -> uvicorn.Config:
    return uvicorn.Config(
        make_app,
        factory=True,
        workers=workers,
        http=TimedProtocol,
        ws="none",
        lifespan="off",
        log_level="warning",
        access_log=False,
        timeout_graceful_shutdown=_FINISHING_SECONDS,
    )


def _on_reload(action: Callable[[], None]) -> None:
    if _RELOAD_SIGNAL:
        signal.signal(_RELOAD_SIGNAL, lambda *_: action())


def _worker_app(
    open_served: Callable[[], Served], max_requests: int, start_notices: Callable[[], object]
) -> FastAPI:
    """Load the model and make the application, in a worker's process."""
    start_notices()
    threading.Thread(target=_stop_with_parent, daemon=True).start()
    try:
        served = open_served()
    except CapstextError as error:
        logger.warning("A new worker cannot start, and another will try. %s", error)
        time.sleep(_RETRY_SECONDS)
        os._exit(1)  # the event loop would log an exception with its traceback
    _on_reload(served.reload)
    return _long_lived_app(served, max_requests)


def _long_lived_app(served: Served, max_requests: int) -> FastAPI:
    app = create_app(served, max_requests)
    # Otherwise each full garbage collection would pause the server to scan all its libraries.
    gc.freeze()
    return app


def _stop_with_parent() -> None:
    parent = multiprocessing.parent_process()
    assert parent
    parent.join()
    signal.raise_signal(signal.SIGTERM)


class _Supervisor(Multiprocess):
    """Keeps the workers running. It never waits long for one, as that would delay signals."""

    _stale: tuple[Process, ...] = ()  # the workers that have yet to be told of a reload

    def handle_hup(self) -> None:
        """Have each worker change its model. A restart would close the clients' connections."""
        self._stale = tuple(self.processes)

    def keep_subprocess_alive(self) -> None:
        for number, worker in enumerate(self.processes):
            if worker.exitcode is not None and not self.should_exit.is_set():
                worker.kill()  # this closes its pipes
                self.processes[number] = Process(self.config, self.sockets)
                self.processes[number].start()
        living = (worker for worker in self._stale if worker.exitcode is None)
        self._stale = tuple(worker for worker in living if not _send_reload(worker))

    def terminate_all(self) -> None:
        for listener in self.sockets:
            listener.close()
        super().terminate_all()


def _send_reload(worker: Process) -> bool:
    """Return whether it was sent. The signal would kill a worker that is still starting."""
    if not (worker.pid and worker.is_ready(timeout=1)):
        return False
    os.kill(worker.pid, signal.SIGHUP)
    return True
