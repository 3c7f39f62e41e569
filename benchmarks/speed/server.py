"""The server under load from this process, on loopback."""

import asyncio
import itertools
import json
import re
import select
import signal
import socket
import statistics
import subprocess
import sys
import time
from collections.abc import Awaitable, Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path
from typing import Any

from benchmarks.speed.figures import Figure, Spread, in_turn, seconds
from benchmarks.speed.workbench import Workbench
from capstext.server.limits import MAX_BODY_BYTES, MAX_EXPLAINED_CHARACTERS, MAX_TEXTS

_CONNECTIONS, _ROUNDS, _REQUESTS_PER_ROUND = 32, 20, 5000
_TEXTS_PER_REQUEST = 32
_ABANDONED_REQUESTS = 100
_PROBES = 8  # one-text requests in each trial, of which the slowest counts
_PATIENCE_SECONDS = 60
_STALLS = [
    b"",
    b"POST /pre",
    b"POST /predict HTTP/1.1\r\nHost: x\r\nContent-Length: 9\r\n\r\n{",
] * 10


def load(bench: Workbench) -> list[Figure]:
    """Each round starts with a reload, and has stalled clients and checks of /health beside it."""
    bodies, rates, tails, sizes, checks, errors = _bodies(bench, 1), [], [], [], [], 0
    with _serving(bench.folder("capstext", "sst2")) as (server, port):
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

    folder = bench.folder("capstext", "sst2")
    with _serving(folder, "--workers", "2") as (_, two), _serving(folder) as (_, one):
        probes = {"two": partial(rate, two), "one": partial(rate, one)}
        in_turn(probes, 1)
        ours, peer = in_turn(probes, bench.repeats).values()
    return [Figure("Serving with two workers", "requests/s", ours, "one", peer, at_least=1)]


def slow_model(bench: Workbench) -> list[Figure]:
    """How long one sentence waits for a few-shot model that has been given far more to do."""
    data_set = "banking77-770"
    sentences = bench.training_part(data_set).inputs
    prose = re.sub(r"[^\w ,.?]", " ", " ".join(sentences), flags=re.ASCII)  # JSON escapes none
    prose *= MAX_BODY_BYTES // len(prose) + 1
    size = MAX_BODY_BYTES // MAX_TEXTS - 5  # the rest is JSON's punctuation
    many_texts = [prose[number * size : (number + 1) * size] for number in range(MAX_TEXTS)]
    explained = prose[: MAX_EXPLAINED_CHARACTERS["routing"]]

    def slowest_answer(port: int) -> float:
        return max(seconds(partial(_predict, port, text)) for text in sentences[:_PROBES])

    def beside(port: int, route: str, texts: list[str]) -> float:
        with _send(port, route, texts) as large:
            wait = slowest_answer(port)
            _check_unanswered(large)
        return wait

    def after_abandoned(port: int) -> float:
        with ExitStack() as clients:
            for number in range(_ABANDONED_REQUESTS):
                texts = many_texts[: (1, 10, MAX_TEXTS)[number % 3]]
                clients.enter_context(_send(port, "/predict", texts))
            time.sleep(1)  # so that the server has accepted them all
        return slowest_answer(port)

    with _serving(bench.folder("few-shot", data_set)) as (server, port):
        probes = {
            "alone": partial(slowest_answer, port),
            "beside 1,000 long texts": partial(beside, port, "/predict", many_texts),
            "beside a text of 1 MB": partial(beside, port, "/predict", ["".join(many_texts)]),
            "beside the longest explanation": partial(beside, port, "/explain", [explained]),
            f"after {_ABANDONED_REQUESTS} abandoned requests": partial(after_abandoned, port),
        }
        waits = in_turn(probes, bench.repeats)
        with _send(port, "/predict", ["".join(many_texts)]):
            slowest_answer(port)  # by when the large request is under way
            started = time.perf_counter()
            server.terminate()
            server.wait(_PATIENCE_SECONDS)
            stopping = time.perf_counter() - started
    return [
        *(Figure(f"few-shot, a text {when}", "s", wait, at_most=2) for when, wait in waits.items()),
        Figure("few-shot, stopping while busy", "s", Spread.of([stopping]), at_most=15),
    ]


def _send(port: int, route: str, texts: list[str]) -> socket.socket:
    """Send a request, and leave its answer unread."""
    body = json.dumps({"texts": texts}).encode()
    head = f"POST {route} HTTP/1.1\r\nHost: x\r\nContent-Type: application/json\r\n"
    connection = socket.create_connection(("127.0.0.1", port), _PATIENCE_SECONDS)
    connection.sendall(f"{head}Content-Length: {len(body)}\r\n\r\n".encode() + body)
    return connection


def _predict(port: int, text: str) -> None:
    with _send(port, "/predict", [text]) as connection:
        answer = connection.recv(100)
    if not answer.startswith(b"HTTP/1.1 200"):
        raise RuntimeError(f"the server answered {answer!r}")


def _check_unanswered(connection: socket.socket) -> None:
    """A large request that was refused, or is over, has not kept the server busy."""
    readable, _, _ = select.select([connection], [], [], 0)
    if readable:
        raise RuntimeError(f"the large request was answered too soon: {connection.recv(100)!r}")


def _bodies(bench: Workbench, size: int) -> Iterator[bytes]:
    """A new word in each request makes a cache without a bound show."""
    texts = itertools.cycle(bench.training_part("subj").inputs)
    for number in itertools.count():
        own = [f"{text} ref{number}" for text in itertools.islice(texts, size)]
        yield json.dumps({"texts": own}).encode()


@contextmanager
def _serving(folder: Path, *options: str) -> Iterator[tuple[Any, int]]:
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
