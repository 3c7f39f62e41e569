"""Keep each finished trial as a line of a results file, and print their figures."""

import json
import sys
from pathlib import Path
from statistics import fmean, stdev
from typing import Any

from benchmarks.reporting import environment, markdown_table


class TrialLog(dict[tuple[object, ...], dict[str, Any]]):
    """The figures of the trials that are done, in this run or an earlier one."""

    def __init__(self, path: Path) -> None:
        lines = path.read_text().splitlines() if path.exists() else []
        super().__init__((tuple(each["trial"]), each["figures"]) for each in map(json.loads, lines))
        self._path = path

    def add(self, trial: tuple[object, ...], figures: dict[str, Any]) -> None:
        self[trial] = figures
        with self._path.open("a") as file:
            file.write(json.dumps({"trial": trial, "figures": figures, **environment()}) + "\n")
        print(trial, figures, file=sys.stderr)


def table(cells: dict[tuple[str, str], list[dict[str, Any]]]) -> str:
    def cell(runs: list[dict[str, Any]], key: str) -> str:
        values = [run[key] for run in runs if key in run]
        spread = f" ± {stdev(values):.1f}" if len(set(values)) > 1 else ""
        return f"{fmean(values):.1f}{spread}" if values else ""

    keys = list(dict.fromkeys(key for runs in cells.values() for key in runs[0]))
    rows = ([*place, *(cell(runs, key) for key in keys)] for place, runs in cells.items())
    return markdown_table(["Set", "Variant", *keys], rows)
