"""Train on whole rows with no option but the columns of the answers, and score on other rows.

A trial that has a record in --out is not run again. With --work, the models are kept there, and
--time then sets the two targets of `tickets` against `queue` alone.
"""

import argparse
import json
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from scipy import stats

import capstext
from benchmarks.datasets import add_data_option
from benchmarks.reporting import RESULTS, environment
from benchmarks.rows.sets import SETS, Metric, Rows, RowSet

_SYSTEMS = "capstext", "sentence-transformers"
_TIMED_ROWS = 300
_TURNS = 3


def main(arguments: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.rows", description=__doc__)
    add_data_option(parser)
    parser.add_argument("--sets", nargs="*", choices=SETS, default=list(SETS))
    parser.add_argument("--systems", nargs="+", choices=_SYSTEMS, default=_SYSTEMS)
    parser.add_argument("--split", choices=("dev", "test"), default="test")
    parser.add_argument("--out", type=Path, default=RESULTS / "rows-test.jsonl")
    parser.add_argument("--work", type=Path, help="a folder to keep the models in")
    parser.add_argument("--time", action="store_true")
    options = parser.parse_args(arguments)
    if options.time and not options.work:
        parser.error("--time needs --work")

    def record(found: dict[str, Any]) -> None:
        print(json.dumps(found), flush=True)
        with options.out.open("a") as file:
            file.write(json.dumps(found | environment()) + "\n")

    lines = options.out.read_text().splitlines() if options.out.exists() else []
    done = {(each["set"], each["system"], each["split"]) for each in map(json.loads, lines)}
    for name in options.sets:
        train, scored = SETS[name].read(options.data, options.split)
        for system in options.systems:
            if (name, system, options.split) in done:
                continue
            if system == "capstext":
                found = _of_capstext(
                    SETS[name], train, scored, options.work and options.work / name
                )
            else:
                found = _of_peer(SETS[name], train, scored)
            record({"set": name, "system": system, "split": options.split, **found})
    if options.time:
        rows = SETS["tickets"].read(options.data, options.split)[1][:_TIMED_ROWS]
        found = _time_ratios(options.work / "tickets", options.work / "tickets-queue", rows)
        record({"set": "tickets", "system": "time", "split": options.split, **found})


def _of_capstext(row_set: RowSet, train: Rows, scored: Rows, out: Path | None) -> dict[str, Any]:
    started = time.process_time()
    model = capstext.train(
        train,
        out=out,
        restart=out is not None,
        text_column=row_set.fields if row_set.names_fields else None,
        feature_column=row_set.features,
        label_column=row_set.targets,
    )
    found: dict[str, Any] = {"training_cpu_seconds": round(time.process_time() - started)}
    for effort in "quick", "balanced":
        predictions = model.annotate(scored, effort=effort)
        found[effort] = {}
        for target in row_set.targets:
            own = (
                [each[target] for each in predictions] if len(row_set.targets) > 1 else predictions
            )
            truth = [row[target] for row in scored]
            answers = [each.get("value", each.get("label")) for each in own]
            found[effort][target] = _score(row_set.metric, truth, answers)
            if row_set.metric != "accuracy":
                pairs = zip(own, map(float, truth), strict=True)
                within = [each.low <= number <= each.high for each, number in pairs]
                found[effort]["within_interval"] = round(100 * float(np.mean(within)), 1)
    return found


def _of_peer(row_set: RowSet, train: Rows, scored: Rows) -> dict[str, Any]:
    from benchmarks.rows.peer import predict

    return {
        target: _score(row_set.metric, [row[target] for row in scored], answers)
        for target, answers in predict(row_set, train, scored).items()
    }


def _score(metric: Metric, truth: list[str], answers: list[Any]) -> float:
    if metric == "accuracy":
        share = np.mean([true == answer for true, answer in zip(truth, answers, strict=True)])
    else:
        correlate = stats.spearmanr if metric == "spearman" else stats.pearsonr
        share = correlate(list(map(float, truth)), answers).statistic
    return round(100 * float(share), 1)


def _time_ratios(of_both: Path, of_one: Path, rows: Rows) -> dict[str, float]:
    """Divide the one model's CPU time by the other's, each the least of several turns."""
    models = capstext.load(of_both), capstext.load(of_one)
    ratios = {}
    for effort in "quick", "balanced":
        seconds = np.empty((_TURNS, len(models)))
        for turn, place in np.ndindex(seconds.shape):
            started = time.process_time()
            models[place].annotate(rows, effort=effort)
            seconds[turn, place] = time.process_time() - started
        both, one = seconds.min(0)
        ratios[effort] = round(float(both / one), 2)
    return ratios


if __name__ == "__main__":
    main()
