"""Time the whole of `train` on a large file, with no option and with `--preset fast`, in turn.

Run it on a quiet machine. Past a set's own rows, each new one is the first half of one text and
the second half of another with the same label.
"""

import argparse
import csv
import json
import random
import subprocess
import sys
import time
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

import psutil

from benchmarks.datasets import SETS, Examples, add_data_option
from benchmarks.reporting import RESULTS, environment

_SECONDS_BETWEEN_LOOKS = 0.1


def main(arguments: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.training_time", description=__doc__)
    add_data_option(parser)
    texts = [name for name, data_set in SETS.items() if data_set.task == "classify"]
    parser.add_argument("--set", choices=texts, default="sst2")
    parser.add_argument("--rows", type=int, default=100_000)
    parser.add_argument("--out", type=Path, default=RESULTS / "training-time.jsonl")
    options = parser.parse_args(arguments)
    examples = _grown(SETS[options.set].split(options.data, "test")[0], options.rows)
    with TemporaryDirectory() as scratch:
        data = Path(scratch, "data.csv")
        with data.open("w", newline="", encoding="utf-8") as file:
            rows = zip(examples.inputs, examples.labels, strict=True)
            csv.writer(file).writerows([("text", "label"), *rows])
        costs = {preset: _cost(data, Path(scratch, preset), preset) for preset in ("fast", "auto")}
    record = {"set": options.set, "rows": len(examples), **costs}
    print(json.dumps(record))
    with options.out.open("a") as file:
        file.write(json.dumps(record | environment()) + "\n")


def _grown(examples: Examples, rows: int) -> Examples:
    draw = random.Random(0)
    of_label = defaultdict(list)
    for text, label in zip(examples.inputs, examples.labels, strict=True):
        of_label[label].append(text.split())
    labels = draw.choices(examples.labels, k=max(rows - len(examples), 0))
    pairs = (draw.choices(of_label[label], k=2) for label in labels)
    texts = [" ".join(one[: len(one) // 2] + other[len(other) // 2 :]) for one, other in pairs]
    return Examples(examples.inputs + texts, examples.labels + labels).spaced(rows)


def _cost(data: Path, out: Path, preset: str) -> dict[str, int]:
    """Memory is the most that the command and its workers were seen to hold together."""
    command = [sys.executable, "-m", "capstext", "train", data, "--out", out, "--preset", preset]
    started, peak = time.perf_counter(), 0
    with psutil.Popen(command, stdout=subprocess.DEVNULL) as process:
        while process.poll() is None:
            try:
                family = process, *process.children(recursive=True)
                peak = max(peak, sum(each.memory_info().rss for each in family))
            except psutil.NoSuchProcess:
                continue
            time.sleep(_SECONDS_BETWEEN_LOOKS)
    if not out.exists():
        raise SystemExit(f"Training with --preset {preset} failed.")
    return {"seconds": round(time.perf_counter() - started), "peak_megabytes": round(peak / 1e6)}


if __name__ == "__main__":
    main()
