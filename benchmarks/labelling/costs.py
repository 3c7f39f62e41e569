"""The time and memory of whole commands, with nothing cached but the downloads."""

import csv
import os
import random
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.datasets import SETS
from benchmarks.labelling.encodings import Bench
from benchmarks.reporting import megabytes_of_max_rss

# A child's peak memory starts at its parent's, so a small process stands between.
_MEASURE = """
import os, subprocess, sys
process = subprocess.Popen([sys.executable, "-m", "capstext", *sys.argv[1:]], stdout=2)
_, status, usage = os.wait4(process.pid, 0)
print(usage.ru_utime + usage.ru_stime, usage.ru_maxrss)
sys.exit(bool(status))
"""


def cost(bench: Bench, name: str, variant: str, seed: int) -> dict[str, float]:
    """A variant is `audit` or `curve` with a number of texts, or `suggest`, a preset and a pool."""
    command, *preset, count = variant.split(", ")
    data_set, draw = SETS[name], random.Random(seed)
    whole = data_set.read(bench.data / data_set.pool)
    with TemporaryDirectory() as scratch:
        data, model = Path(scratch, "data.csv"), Path(scratch, "model")
        if preset:
            bench.train(data_set.split(bench.data, "dev")[0], preset[0], seed).save(model)
            rows = [["text"], *([f"{draw.choice(whole.inputs)} #{n}"] for n in range(int(count)))]
        else:
            some = whole.take(draw.sample(range(len(whole)), int(count)))
            rows = [["text", "label"], *zip(some.inputs, some.labels, strict=True)]
        with data.open("w", newline="", encoding="utf-8") as file:
            csv.writer(file).writerows(rows)
        arguments = [command, model, data, "--count", "200"] if preset else [command, data]
        done = subprocess.run(
            [sys.executable, "-c", _MEASURE, *map(os.fspath, arguments)],
            capture_output=True,
            check=True,
        )
    seconds, peak = done.stdout.split()
    return {"CPU seconds": float(seconds), "peak MB": megabytes_of_max_rss(int(peak))}
