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
from typing import IO, Any, BinaryIO, Self, TypeVar

from capstext.errors import CapstextError

Answer = TypeVar("Answer")

_WORKER = f"import sys; sys.path[:] = sys.argv[1:]; from {__name__} import work; work()"


class WorkerLost(CapstextError):
    """A worker ended before it had answered. The other calls go on."""


class Workers:
    """Up to `count` processes, which start when needed and are killed on leaving `with`."""

    def __init__(self, count: int) -> None:
        # Each of these threads talks to one process, which it keeps in `_of_this_thread`.
        self._listeners = ThreadPoolExecutor(count)
        self._of_this_thread = threading.local()
        self._started: list[subprocess.Popen[bytes]] = []
        self._lock = threading.Lock()
        self._is_closed = False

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
        return self._listeners.submit(self._run_in_worker, call)

    def _run_in_worker(self, call: Callable[[], Answer]) -> Answer:
        worker = getattr(self._of_this_thread, "worker", None) or self._start()
        self._of_this_thread.worker = worker
        assert worker.stdin and worker.stdout
        try:
            # Pickled twice, so that the worker's reading thread imports and builds nothing.
            pickle.dump(pickle.dumps(call), worker.stdin)
            worker.stdin.flush()
            answer: Answer | CapstextError = _answer_after_logs(worker.stdout)
        except (EOFError, OSError, pickle.UnpicklingError) as error:
            self._of_this_thread.worker = None
            raise WorkerLost(
                "A training process ended early, perhaps for lack of memory. "
                "With OMP_NUM_THREADS=1 set, training uses only one process."
            ) from error
        if isinstance(answer, CapstextError):
            raise answer
        return answer

    def _start(self) -> "subprocess.Popen[bytes]":
        command = [sys.executable, "-P", "-c", _WORKER, *sys.path]
        with self._lock:
            if self._is_closed:
                raise WorkerLost
            # In its own session it misses Ctrl-C, which this process passes on as a kill.
            worker = subprocess.Popen(
                command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, start_new_session=True
            )
            self._started.append(worker)
        return worker


def _answer_after_logs(stream: IO[bytes]) -> Any:
    """Handle a worker's log records, and return the first message that is not one."""
    while True:
        message = pickle.load(stream)
        if not isinstance(message, logging.LogRecord):
            return message
        logger = logging.getLogger(message.name)
        if logger.isEnabledFor(message.levelno):
            logger.handle(message)


class _Channel:
    """A worker's way to its parent. It looks like a queue, so that logging can write to it."""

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
    channel = _Channel(os.fdopen(os.dup(1), "wb"))
    calls: SimpleQueue[bytes] = SimpleQueue()
    os.dup2(2, 1)  # a library's stray print must not reach the channel
    logger = logging.getLogger("capstext")
    logger.setLevel(logging.DEBUG)
    logger.addHandler(QueueHandler(channel))  # type: ignore[arg-type]

    def listen(stream: BinaryIO) -> None:
        try:
            while True:
                calls.put(pickle.load(stream))
        finally:
            os._exit(1)  # the parent has ended

    threading.Thread(target=listen, args=[os.fdopen(os.dup(0), "rb")], daemon=True).start()
    while True:
        try:
            call = pickle.loads(calls.get())
            channel.put_nowait(call())
        except CapstextError as error:
            channel.put_nowait(error)
