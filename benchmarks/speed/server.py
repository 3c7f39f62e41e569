"""The server under load from this process: 32 connections, one sentence in each request."""

import asyncio
import itertools
import json
import re
import statistics
import subprocess
import sys
import time
from pathlib import Path

from benchmarks.speed.figures import Figure, Spread
from benchmarks.speed.workbench import Workbench

_CONNECTIONS, _ROUNDS, _REQUESTS_PER_ROUND = 32, 20, 10_000


def load(bench: Workbench) -> list[Figure]:
    texts = bench.training_part("subj").inputs
    # A new word in each request makes a cache without a bound show.
    bodies = (
        json.dumps({"texts": [f"{text} ref{number}"]}).encode()
        for number, text in enumerate(itertools.cycle(texts))
    )
    folder = bench.folder("capstext", "sst2")
    command = [sys.executable, "-m", "capstext", "serve", folder, "--port", "0"]
    rates, tails, sizes, errors = [], [], [], 0
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as server:
        try:
            port = int(re.search(r":(\d+)/", server.stderr.readline())[1])
            asyncio.run(_round(port, [b'{"texts": ["ready"]}']))
            for _ in range(_ROUNDS):
                batch = list(itertools.islice(bodies, _REQUESTS_PER_ROUND))
                started = time.perf_counter()
                waits = asyncio.run(_round(port, batch))
                rates.append(len(waits) / (time.perf_counter() - started))
                tails.append(1e3 * statistics.quantiles(waits, n=100)[-1])
                sizes.append(_peak_megabytes(server.pid))
                errors += len(batch) - len(waits)
        finally:
            server.terminate()
    total, half = _ROUNDS * _REQUESTS_PER_ROUND, Spread.of([sizes[_ROUNDS // 2 - 1]])
    return [
        Figure("Serving", "requests/s", Spread.of(rates), at_least=1000),
        Figure("Serving, 99th percentile", "ms", Spread.of(tails)),
        Figure(f"Errors in {total:,} requests", "", Spread.of([errors]), at_most=0),
        Figure(
            "The server's peak memory", "MB", Spread.of(sizes[-1:]), "half-way", half, at_most=1.05
        ),
    ]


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
