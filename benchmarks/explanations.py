"""On SST-2: do the words that `explain` ranks first matter, and what does a report cost?"""

import argparse
import csv
import json
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path
from typing import Any

import capstext
from benchmarks.datasets import SETS, add_data_option
from benchmarks.reporting import RESULTS, environment
from benchmarks.speed.figures import Figure, Spread, seconds, table
from capstext.inference.pipeline import Pipeline
from capstext.study.faithfulness import LEAVING_OUT, rankings

REPORTED = 2000


def main() -> None:
    options = _parse()
    train, scored = SETS["sst2"].split(options.data, options.split)
    rows = [row for part in (scored, train) for row in zip(part.inputs, part.labels, strict=True)]
    with tempfile.TemporaryDirectory() as scratch:
        folder = options.model or Path(scratch)
        if not options.model:
            capstext.train(train.inputs, train.labels, preset="fast", seed=1, out=folder)
        figures = [
            *_deletion(folder, scored.inputs),
            *_report(folder, rows[:REPORTED]),
        ]
    records = [figure.record() for figure in figures]
    out = options.out or RESULTS / f"explanations-{options.split}.json"
    out.write_text(json.dumps({"figures": records, "run": environment()}, indent=1) + "\n")
    print(table(records))


def _deletion(folder: Path, texts: list[str]) -> list[Figure]:
    found = rankings(Pipeline.open(folder), texts)
    ours, chance, occlusion = (
        Spread.of([found[name].fall]) for name in ("exact terms", "random", LEAVING_OUT)
    )
    figure = partial(Figure, "Deleting the top three words", "fall in probability", ours)
    return [
        figure("three random words", chance, at_least=4),
        figure("occlusion's top three", occlusion, at_least=0.8),
    ]


def _report(folder: Path, rows: list[tuple[str, Any]]) -> list[Figure]:
    """The whole command, in a new process."""
    with tempfile.TemporaryDirectory() as scratch:
        data, page = Path(scratch, "data.csv"), Path(scratch, "report.html")
        with data.open("w", newline="", encoding="utf-8") as file:
            csv.writer(file).writerows([("text", "label"), *rows])
        command = [
            sys.executable,
            "-m",
            "capstext",
            "report",
            folder,
            "--data",
            data,
            "--out",
            page,
        ]
        build = partial(subprocess.run, command, check=True, capture_output=True)
        times = Spread.of([seconds(build) for _ in range(3)])
        size = Spread.of([page.stat().st_size / 1e6])
    title = f"A report on {len(rows):,} sentences"
    return [Figure(title, "s", times, at_most=30), Figure(title, "MB", size, at_most=5)]


def _parse() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.explanations", description=__doc__)
    add_data_option(parser)
    parser.add_argument("--split", choices=["dev", "test"], default="test")
    parser.add_argument("--model", type=Path, help="default: train one with the defaults")
    parser.add_argument("--out", type=Path, help="default: in benchmarks/results")
    return parser.parse_args()


if __name__ == "__main__":
    main()
