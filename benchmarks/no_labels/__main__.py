"""Measure `train --descriptions`, `themes`, and how `suggest` finds what no label covers.

Each finished trial is a line of the results file, and is not run again. After changing capstext,
name a new file with --out.
"""

import argparse
import logging
from collections.abc import Callable, Sequence
from itertools import product
from pathlib import Path
from typing import NamedTuple

from benchmarks.datasets import add_data_option
from benchmarks.no_labels import costs, entailment, learning, themes
from benchmarks.no_labels.sets import TASKS
from benchmarks.no_labels.workbench import Workbench
from benchmarks.reporting import RESULTS, add_work_option
from benchmarks.trial_log import TrialLog, table

_MAIN_SETS = "banking77", "hwu64", "sst2", "ag-news"
_AG_NEWS = "world", "sports", "business", "science and technology"
# HWU64's 18 scenarios in alphabetical order, of which each group takes every sixth.
_LEFT_OUT = (
    *("alarm general qa", "audio iot recommendation", "calendar lists social"),
    *("cooking music takeaway", "datetime news transport", "email play weather"),
    "",
)


class Part(NamedTuple):
    measure: Callable[[Workbench, str, str], dict[str, float]]
    trials: Sequence[tuple[str, str]]  # each a set and a variant


def _joined(*choices: Sequence[str]) -> list[str]:
    return list(map(", ".join, product(*choices)))


PARTS = {
    "descriptions": Part(learning.from_descriptions, [(name, "") for name in TASKS]),
    "majority": Part(
        learning.majority,
        [
            *product(["sst2"], ["0", "1"]),
            *product(["ag-news"], _AG_NEWS),
            *product(["trec"], ["DESC", "HUM", "NUM"]),
            *(("tickets", "cards"), ("csabstruct", "background")),
        ],
    ),
    "rows": Part(
        learning.with_rows,
        [
            *product(_MAIN_SETS, _joined(["1", "2", "5", "10"], ["descriptions", "few-shot"])),
            *product(["hwu64", "sst2"], ["10, auto"]),
            *product(["sst2"], _joined(["100"], ["descriptions", "auto"])),
            *product(["trec"], _joined(["50"], ["descriptions", "auto"])),
        ],
    ),
    "themes": Part(themes.against_k_means, [("hwu64", "")]),
    "left-out": Part(
        themes.left_out, list(product(["hwu64"], _joined(["few-shot", "descriptions"], _LEFT_OUT)))
    ),
    "entailment": Part(entailment.entailment, [("hwu64", "10"), ("sst2", "60"), ("ag-news", "40")]),
    "costs": Part(costs.cost, [("banking77", "train"), ("banking77", "themes")]),
}


def main(arguments: Sequence[str] | None = None) -> None:
    options = _parse(arguments)
    logging.getLogger("capstext").setLevel(logging.ERROR)
    out = options.out or RESULTS / f"no-labels-{options.split}.jsonl"
    bench = Workbench(options.data, options.work, options.split)
    done = TrialLog(out)
    for title in options.parts:
        part, cells = PARTS[title], {}
        for name, variant in part.trials:
            if name not in options.sets:
                continue
            if (trial := (title, name, variant)) not in done:
                figures = part.measure(bench, name, variant)
                bench.save()
                done.add(trial, figures)
            cells[name, variant] = [done[trial]]
        print(f"{title}\n\n{table(cells)}\n")


def _parse(arguments: Sequence[str] | None) -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.no_labels", description=__doc__)
    add_data_option(parser)
    add_work_option(parser)
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=list(PARTS))
    parser.add_argument("--sets", nargs="+", choices=TASKS, default=list(TASKS))
    parser.add_argument("--split", choices=["dev", "test"], default="test", help="default: test")
    parser.add_argument(
        "--out", type=Path, help="default: benchmarks/results/no-labels-SPLIT.jsonl"
    )
    return parser.parse_args(arguments)


if __name__ == "__main__":
    main()
