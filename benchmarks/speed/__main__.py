"""Time capstext and its peers in turn, on one thread, and print medians with their ranges."""

import argparse
import json
import os
import pkgutil
import sys
import time
from datetime import UTC, datetime
from pathlib import Path

from benchmarks.datasets import add_data_option
from benchmarks.reporting import RESULTS, add_work_option, environment
from benchmarks.speed import figures

_MEASURES = {
    "routing": "kernels:routing",
    "classifier": "prediction:classifier",
    "student": "prediction:student",
    "tagger": "prediction:tagger",
    "sentence": "prediction:one_sentence",
    "thousand": "prediction:many_labels",
    "few-shot": "prediction:few_shot",
    "explaining": "prediction:explaining",
    "peers": "prediction:peers",
    "command": "processes:command",
    "start": "processes:start_up",
    "training": "training:training",
    "fast-run": "whole_runs:fast",
    "default-run": "whole_runs:default",
    "long": "training:long_texts",
    "labels": "training:many_labels",
    "paper": "paper_tagger:training_step",
    "memory": "processes:memory",
    "server": "server:load",
    "workers": "server:workers",
    "busy-server": "server:slow_model",
}
_THREAD_POOLS = ("OMP", "OPENBLAS", "MKL", "NUMBA", "RAYON")


def main() -> None:
    options = _parse()
    # The libraries read these as they load, so they are imported only afterwards.
    os.environ.update({f"{pool}_NUM_THREADS": "1" for pool in _THREAD_POOLS})
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # an installed package has its bytecode
    from benchmarks.speed.floor import gemm_flops_per_second
    from benchmarks.speed.workbench import Workbench
    from capstext import native

    options.work.mkdir(parents=True, exist_ok=True)
    options.out.parent.mkdir(parents=True, exist_ok=True)
    if options.cpu_time:
        figures.clock = time.process_time
    bench = Workbench(
        options.data, options.work, options.repeats, gemm_flops_per_second(), options.earlier
    )
    run = {
        "started": datetime.now(UTC).isoformat(timespec="seconds"),
        "repeats": options.repeats,
        "clock": "CPU" if options.cpu_time else "wall",
        "gemm_gflops": bench.flops_per_second / 1e9,
        "code": native.describe(),
        **environment(),
    }
    results = json.loads(options.out.read_text()) if options.out.exists() else {}
    for name in options.only:
        print(f"Measuring: {name}", file=sys.stderr)
        found = pkgutil.resolve_name(f"benchmarks.speed.{_MEASURES[name]}")(bench)
        results[name] = {"figures": [figure.record() for figure in found], "run": run}
        options.out.write_text(json.dumps(results, indent=1) + "\n")
    print(figures.table([record for name in options.only for record in results[name]["figures"]]))
    print(f"\n{run['hardware']['cpu']}, one thread, {run['gemm_gflops']:.0f} GFLOP/s in float32.")


def _parse() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.speed", description=__doc__)
    add_data_option(parser)
    parser.add_argument("--only", nargs="+", choices=_MEASURES, default=list(_MEASURES))
    parser.add_argument("--repeats", type=int, default=5, help="default: 5")
    parser.add_argument(
        "--cpu-time",
        action="store_true",
        help="for a busy machine, and only for measures that predict in this process",
    )
    parser.add_argument(
        "--earlier",
        type=Path,
        metavar="SRC",
        help="the src folder of another commit, with its native code built, as fast-run's peer",
    )
    add_work_option(parser)
    parser.add_argument(
        "--out",
        type=Path,
        default=RESULTS / "speed.json",
        help="measures that are not run keep their records (default: in benchmarks/results)",
    )
    return parser.parse_args()


if __name__ == "__main__":
    main()
