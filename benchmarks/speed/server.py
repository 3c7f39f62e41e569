"""The server under load from this process, over 32 connections."""

import asyncio
import itertools
import json
import re
import signal
import statistics
import subprocess
import sys
import time
from collections.abc import Awaitable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

from benchmarks.speed.figures import Figure, Spread, in_turn, seconds
from benchmarks.speed.workbench import Workbench

_CONNECTIONS, _ROUNDS, _REQUESTS_PER_ROUND = 32, 20, 5000
_TEXTS_PER_REQUEST = 32
_STALLS = [
    b"",
    b"POST /pre",
    b"POST /predict HTTP/1.1\r\nHost: x\r\nContent-Length: 9\r\n\r\n{",
] * 10


def load(bench: Workbench) -> list[Figure]:
    """Each round starts with a reload, and has stalled clients and checks of /health beside it."""
    bodies, rates, tails, sizes, checks, errors = _bodies(bench, 1), [], [], [], [], 0
    with _serving(bench) as (server, port):
        for _ in range(_ROUNDS):
            batch = list(itertools.islice(bodies, _REQUESTS_PER_ROUND))
            started = time.perf_counter()
            server.send_signal(signal.SIGHUP)
            waits = asyncio.run(_watched(port, _round(port, batch), checks))
            rates.append(len(waits) / (time.perf_counter() - started))
            tails.append(1e3 * statistics.quantiles(waits, n=100)[-1])
            sizes.append(_peak_megabytes(server.pid))
            errors += len(batch) - len(waits)
    if (reloads := server.stderr.read().count("Reloaded")) != _ROUNDS:
        raise RuntimeError(f"the server reloaded {reloads} times, not {_ROUNDS}")
    total, half = _ROUNDS * _REQUESTS_PER_ROUND, Spread.of([sizes[_ROUNDS // 2 - 1]])
    return [
        Figure("Serving", "requests/s", Spread.of(rates), at_least=1000),
        Figure("Serving, 99th percentile", "ms", Spread.of(tails)),
        Figure("The slowest /health", "ms", Spread.of([1e3 * max(checks)]), at_most=100),
        Figure(f"Errors in {total:,} requests", "", Spread.of([errors]), at_most=0),
        Figure(
            "The server's peak memory", "MB", Spread.of(sizes[-1:]), "half-way", half, at_most=1.05
        ),
    ]


def workers(bench: Workbench) -> list[Figure]:
    """Requests hold many texts, so that the client leaves the cores to the server."""
    batch = list(itertools.islice(_bodies(bench, _TEXTS_PER_REQUEST), _REQUESTS_PER_ROUND // 4))

    def rate(port: int) -> float:
        return len(batch) / seconds(lambda: asyncio.run(_round(port, batch)))

    with _serving(bench, "--workers", "2") as (_, two), _serving(bench) as (_, one):
        probes = {"two": partial(rate, two), "one": partial(rate, one)}
        in_turn(probes, 1)
        ours, peer = in_turn(probes, bench.repeats).values()
    return [Figure("Serving with two workers", "requests/s", ours, "one", peer, at_least=1)]


def _bodies(bench: Workbench, size: int) -> Iterator[bytes]:
    """A new word in each request makes a cache without a bound show."""
    texts = itertools.cycle(bench.training_part("subj").inputs)
    for number in itertools.count():
        own = [f"{text} ref{number}" for text in itertools.islice(texts, size)]
        yield json.dumps({"texts": own}).encode()


@contextmanager
def _serving(bench: Workbench, *options: str) -> Iterator[tuple[Any, int]]:
    folder = bench.folder("capstext", "sst2")
    command = [sys.executable, "-m", "capstext", "serve", folder, "--port", "0", *options]
    server = subprocess.Popen(command, stderr=subprocess.PIPE, text=True)
    try:
        port = int(re.search(r":(\d+)/", server.stderr.readline())[1])
        asyncio.run(_round(port, [b'{"texts": ["ready"]}']))
        yield server, port
    finally:
        server.terminate()
        server.wait()


async def _watched(port: int, work: Awaitable[list[float]], checks: list[float]) -> list[float]:
    """Do the work beside clients that stall, and add the seconds of each /health to `checks`."""
    stalled = [(await asyncio.open_connection("127.0.0.1", port))[1] for _ in _STALLS]
    for writer, start in zip(stalled, _STALLS, strict=True):
        writer.write(start)
    reader, writer = await asyncio.open_connection("127.0.0.1", port)
    task = asyncio.ensure_future(work)
    while not task.done():
        started = time.perf_counter()
        writer.write(b"GET /health HTTP/1.1\r\nHost: x\r\n\r\n")
        await reader.readuntil(b"]}")
        checks.append(time.perf_counter() - started)
        await asyncio.sleep(0.02)
    for each in writer, *stalled:
        each.close()
    return task.result()


async def _round(port: int, bodies: list[bytes]) -> list[float]:
    """The seconds that each request took, of those that got a label."""
    waiting, waits = iter(bodies), []

    async def connection() -> None:
        reader, writer = await asyncio.open_connection("127.0.0.1", port)
        head = b"POST /predict HTTP/1.1\r\nHost: x\r\nContent-Type: application/json\r\n"
        for body in waiting:
            started = time.perf_counter()
            writer.write(head + b"Content-Length: %d\r\n\r\n" % len(body) + body)
            headers = await reader.readuntil(b"\r\n\r\n")
            answer = await reader.readexactly(int(re.search(rb"content-length: (\d+)", headers)[1]))
            if headers.startswith(b"HTTP/1.1 200") and b'"label"' in answer:
                waits.append(time.perf_counter() - started)
        writer.close()

    await asyncio.gather(*(connection() for _ in range(_CONNECTIONS)))
    return waits


def _peak_megabytes(process: int) -> float:
    """Linux only."""
    status = Path(f"/proc/{process}/status").read_text()
    return int(re.search(r"VmHWM:\s+(\d+)", status)[1]) * 1024 / 1e6
