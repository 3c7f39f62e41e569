"""Real processes for the tests: commands, and a Dask cluster on loopback."""

import json
import subprocess
import sys
import time
from contextlib import ExitStack, contextmanager
from types import SimpleNamespace


def running(module, *arguments, **options):
    return python_running("-m", module, *arguments, **options)


@contextmanager
def python_running(*arguments, **options):
    command = [sys.executable, *map(str, arguments)]
    with subprocess.Popen(command, **options) as process:
        try:
            yield process
        finally:
            process.kill()


def wait_for(condition):
    deadline = time.monotonic() + 180
    while not (result := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.02)
    return result


@contextmanager
def cluster(folder):
    """A scheduler and two workers, which run in a new `folder`."""
    from distributed import Client

    folder.mkdir()
    local = "--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"
    with ExitStack() as stack:

        def start(*arguments):
            return stack.enter_context(running("dask", *arguments, *local, cwd=folder))

        start("scheduler", "--port", 0, "--scheduler-file", file := folder / "scheduler.json")
        wait_for(lambda: file.exists() and file.read_text().endswith("}"))
        address = json.loads(file.read_text())["address"]
        workers = [start("worker", address, "--no-nanny", "--nthreads", 1) for _ in range(2)]
        client = stack.enter_context(Client(address, set_as_default=False))
        client.wait_for_workers(2, timeout=120)
        yield SimpleNamespace(address=address, client=client, workers=workers)
