"""Score capstext and its peers on the public data sets.

Each finished trial is a line of the results file, and is not run again: a killed run resumes.
After changing capstext, name a new file with --out.
"""

import argparse
import json
import multiprocessing
import statistics
import sys
from collections.abc import Sequence
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any

from benchmarks.datasets import SETS, add_data_option
from benchmarks.reporting import RESULTS, add_work_option, markdown_table
from benchmarks.trial import PEER_TASKS, VARIANTS, Trial, capstext_options, run_trial

Records = dict[Trial, dict[str, Any]]

_OTHER_SCORES = {
    "micro_f1": "micro F1",
    "macro_f1": "macro F1",
    "span_f1": "span F1",
    "calibration_error": "calibration error",
    "span_calibration_error": "calibration error of spans",
    "rare_f1": "the rare label's F1",
    "best_rare_f1": "that at the best threshold",
}


def main(arguments: Sequence[str] | None = None) -> None:
    options = _parse(arguments)
    out = options.out or RESULTS / f"accuracy-{options.split}.jsonl"
    trials = [
        Trial(name, system, seed, options.split)
        for seed in range(1, options.seeds + 1)
        for name in options.sets
        for system in options.systems
        if system not in PEER_TASKS or SETS[name].task in PEER_TASKS[system]
    ]
    records = _resume(out)
    for trial in trials:
        if trial not in records:
            with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
                records[trial] = process.submit(
                    run_trial, trial, options.data, options.work
                ).result()
            with out.open("a") as file:
                file.write(json.dumps(records[trial]) + "\n")
            print(f"{trial}: {records[trial]['accuracy']:.1%}", file=sys.stderr)
    for task in ("few labels", "classify", "label sets", "tag", "spans", "marked spans"):
        if of_task := {each: records[each] for each in trials if SETS[each.data_set].task == task}:
            _print_tables(of_task, f"{options.split} data, {options.seeds} seed(s)")


def _parse(arguments: Sequence[str] | None) -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.accuracy", description=__doc__)
    add_data_option(parser)
    add_work_option(parser)
    whole = [name for name, data_set in SETS.items() if not data_set.cut_from]
    parser.add_argument("--sets", nargs="+", choices=SETS, default=whole, metavar="SET")
    parser.add_argument(
        "--systems",
        nargs="+",
        default=["capstext", "fast", *(name for name in PEER_TASKS if name != "setfit-default")],
        help=f"{', '.join(PEER_TASKS)}, or {', '.join(VARIANTS)} with any :KEY=VALUE,KEY=VALUE",
    )
    parser.add_argument("--seeds", type=int, default=3, help="how many (default: 3)")
    parser.add_argument(
        "--split",
        choices=["dev", "test"],
        default="test",
        help="compare designs on dev, which never uses test data (default: test)",
    )
    parser.add_argument("--out", type=Path, help="default: benchmarks/results/accuracy-SPLIT.jsonl")
    options = parser.parse_args(arguments)
    for system in set(options.systems) - PEER_TASKS.keys():
        try:
            capstext_options(system)
        except ValueError as error:
            parser.error(f"--systems: {error}")
    return options


def _resume(path: Path) -> Records:
    """The finished trials. A last line that a kill cut short is dropped from the file."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("a+b") as file:
        file.seek(0)
        *lines, unfinished = file.read().split(b"\n")
        file.truncate(file.tell() - len(unfinished))
    return {Trial(**record["trial"]): record for record in map(json.loads, lines)}


def _print_tables(records: Records, scope: str) -> None:
    sets = dict.fromkeys(trial.data_set for trial in records)
    systems = dict.fromkeys(trial.system for trial in records)
    accuracy_rows, cost_rows = [], []
    for name in sets:
        cells = [
            [
                each
                for trial, each in records.items()
                if (trial.data_set, trial.system) == (name, by)
            ]
            for by in systems
        ]
        accuracy_rows.append([name, *map(_accuracy, cells), str(SETS[name].target or "")])
        accuracy_rows += [
            [f"{name}, {title}", *(_accuracy(cell, key) for cell in cells), ""]
            for key, title in _OTHER_SCORES.items()
            if any(key in cell[0] for cell in cells)
        ]
        cost_rows.append([name, *map(_cost, cells)])
    print(f"Accuracy in percent, mean ± standard deviation ({scope})\n")
    print(markdown_table(["Set", *systems, "Test target"], accuracy_rows), end="\n\n")
    if effort_rows := _effort_rows(records):
        print("The default's main score, and its rate, at each effort (means)\n")
        print(markdown_table(["Set", "quick", "balanced", "best"], effort_rows), end="\n\n")
    print("Training time with any tuning, memory and saved size; CPU time and rate (means)\n")
    print(markdown_table(["Set", *systems], cost_rows), end="\n\n")


def _effort_rows(records: Records) -> list[list[str]]:
    of_sets: dict[str, list[dict[str, Any]]] = {}
    for trial, record in records.items():
        if trial.system == "capstext" and "efforts" in record:
            of_sets.setdefault(trial.data_set, []).append(record["efforts"] | {"balanced": record})
    rows = []
    for name, seeds in of_sets.items():
        rows.append([name])
        for effort in "quick", "balanced", "best":
            scores = [seed[effort] for seed in seeds]
            key = next(key for key in ("span_f1", "micro_f1", "accuracy") if key in scores[0])
            rate = statistics.mean(each["predictions_per_cpu_second"] for each in scores)
            rows[-1].append(f"{_accuracy(scores, key)}; {rate:,.0f} a second")
    return rows


def _accuracy(records: list[dict[str, Any]], key: str = "accuracy") -> str:
    if not (scores := [100 * record[key] for record in records if key in record]):
        return ""
    spread = f" ± {statistics.stdev(scores):.1f}" if len(scores) > 1 else ""
    return f"{statistics.mean(scores):.1f}{spread}"


def _cost(records: list[dict[str, Any]]) -> str:
    seconds, peak, saved = (
        statistics.mean(record[key] for record in records)
        for key in ("training_seconds", "peak_megabytes", "saved_megabytes")
    )
    cost = f"{seconds:.0f} s, {peak:.0f} MB, {saved:.1f} MB"
    if "predictions_per_cpu_second" not in records[0]:
        return cost
    cpu, rate = (
        statistics.mean(record[key] for record in records)
        for key in ("training_cpu_seconds", "predictions_per_cpu_second")
    )
    return f"{cost}; {cpu:.0f} CPU s, {rate:,.0f} a second"


if __name__ == "__main__":
    main()
