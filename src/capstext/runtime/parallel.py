"""Run calls in other processes on this machine.

Workers are plain subprocesses, because `multiprocessing` would run the user's script again.
"""

import logging
import os
import pickle
import subprocess
import sys
import threading
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from logging.handlers import QueueHandler
from queue import SimpleQueue
from typing import Any, BinaryIO, Self, TypeVar

from capstext.errors import CapstextError

Answer = TypeVar("Answer")

_WORKER = f"import sys; sys.path[:] = sys.argv[1:]; from {__name__} import work; work()"


class WorkerLost(CapstextError):
    """A worker ended before it had answered. The other calls go on."""


class Workers:
    """Up to `count` processes, which start when needed and are killed on leaving `with`."""

    def __init__(self, count: int) -> None:
        self._listeners, self._own = ThreadPoolExecutor(count), threading.local()
        self._started: list[subprocess.Popen[bytes]] = []
        self._lock, self._is_closed = threading.Lock(), False

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._is_closed = True
        for worker in self._started:
            worker.kill()  # torch takes a second to exit by itself
        self._listeners.shutdown(cancel_futures=True)
        for worker in self._started:
            worker.communicate()

    def submit(self, call: Callable[[], Answer]) -> Future[Answer]:
        """Queue a picklable call. Its log records are handled in this process."""
        return self._listeners.submit(self._converse, call)

    def _converse(self, call: Callable[[], Any]) -> Any:
        worker = self._own.worker = getattr(self._own, "worker", None) or self._start()
        assert worker.stdin and worker.stdout
        try:
            pickle.dump(pickle.dumps(call), worker.stdin)
            worker.stdin.flush()
            while isinstance(message := pickle.load(worker.stdout), logging.LogRecord):
                if (logger := logging.getLogger(message.name)).isEnabledFor(message.levelno):
                    logger.handle(message)
        except (EOFError, OSError, pickle.UnpicklingError) as error:
            self._own.worker = None
            raise WorkerLost(
                "A training process ended early, perhaps for lack of memory. "
                "With OMP_NUM_THREADS=1 set, training uses only one process."
            ) from error
        if isinstance(message, CapstextError):
            raise message
        return message

    def _start(self) -> "subprocess.Popen[bytes]":
        command, pipe = [sys.executable, "-P", "-c", _WORKER, *sys.path], subprocess.PIPE
        with self._lock:
            if self._is_closed:
                raise WorkerLost
            # In its own session it misses Ctrl-C, which this process passes on as a kill.
            worker = subprocess.Popen(command, stdin=pipe, stdout=pipe, start_new_session=True)
            self._started.append(worker)
        return worker


class _Channel:
    def __init__(self, stream: BinaryIO) -> None:
        self._stream = stream

    def put_nowait(self, message: object) -> None:
        try:
            pickle.dump(message, self._stream)
            self._stream.flush()
        except BrokenPipeError:
            os._exit(1)  # the parent was killed


def work() -> None:
    """Answer calls until the parent ends, even if it is killed in the middle of one."""
    channel, calls = _Channel(os.fdopen(os.dup(1), "wb")), SimpleQueue[bytes]()
    os.dup2(2, 1)  # a library's stray print must not reach the channel
    logger = logging.getLogger("capstext")
    logger.setLevel(logging.DEBUG)
    logger.addHandler(QueueHandler(channel))  # type: ignore[arg-type]

    def listen(stream: BinaryIO) -> None:
        try:
            while True:
                calls.put(pickle.load(stream))
        finally:
            os._exit(1)

    threading.Thread(target=listen, args=[os.fdopen(os.dup(0), "rb")], daemon=True).start()
    while True:
        try:
            channel.put_nowait(pickle.loads(calls.get())())
        except CapstextError as error:
            channel.put_nowait(error)
