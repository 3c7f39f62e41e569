"""Score the default, fast and few-shot on ever more rows, and draw the curves.

Trials go to the results of `benchmarks.accuracy`, and none is run twice. The default's quick part
is the fast model. Its last part is the few-shot model if it read every row with the same encoder,
and otherwise few-shot is trained apart.
"""

import argparse
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

from benchmarks.accuracy import Records, read_records, record_of
from benchmarks.datasets import CURVES, SETS, add_data_option
from benchmarks.reporting import RESULTS, add_work_option, markdown_table
from benchmarks.trial import Trial

_TITLES = {
    "sst2": "SST-2",
    "csabstruct": "CSAbstruct",
    "indonesian": "Indonesian",
    "hausa": "Hausa",
    "tickets": "Tickets",
}


class Point(NamedTuple):
    rows: int
    default: float
    fast: float
    few_shot: float


def main(arguments: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.curves", description=__doc__)
    add_data_option(parser)
    add_work_option(parser)
    parser.add_argument("--sets", nargs="+", choices=CURVES, default=list(CURVES))
    parser.add_argument("--out", type=Path, default=RESULTS / "accuracy-test.jsonl")
    parser.add_argument("--picture", type=Path, help="also draw the curves in this PNG file")
    options = parser.parse_args(arguments)
    records = read_records(options.out)
    curves = {
        name: [_point(point, records, options) for point in _points_of(name)]
        for name in options.sets
    }
    rows = [
        [_TITLES[name], f"{point.rows:,}", *(f"{100 * score:.1f}" for score in point[1:])]
        for name, points in curves.items()
        for point in points
    ]
    print(markdown_table(["Set", "Rows", "No option", "`fast`", "`few-shot`"], rows))
    if options.picture:
        _draw(curves, options.picture)


def _points_of(name: str) -> list[str]:
    return [*(f"{name}@{rows}" for rows in CURVES[name]), name]


def _point(name: str, records: Records, options: argparse.Namespace) -> Point:
    def record(system: str) -> dict[str, Any]:
        return record_of(Trial(name, system, 1, "test"), records, options)

    train, _ = SETS[name].split(options.data, "test")
    default = record("capstext")
    fast = default["efforts"]["quick"] if "efforts" in default else default
    has_read_all = default.get("encoder_rows") == default.get("quick_rows")
    few_shot = default.get("few_shot_part") if has_read_all else None
    scores = default, fast, few_shot or record("few-shot")
    return Point(len(train), *(each["accuracy"] for each in scores))


def _draw(curves: dict[str, list[Point]], out: Path) -> None:
    from matplotlib.figure import Figure
    from matplotlib.ticker import NullLocator

    figure = Figure((2.3 * len(curves), 2.9), layout="constrained")
    for place, (name, points) in enumerate(curves.items(), 1):
        axes = figure.add_subplot(1, len(curves), place, xscale="log", title=_TITLES[name])
        rows, *scores = zip(*points, strict=True)
        default, fast, few_shot = ([100 * score for score in each] for each in scores)
        axes.plot(rows, default, "o-", color="#2563eb", label="no option set", zorder=3)
        axes.plot(rows, few_shot, "--", color="#d97706", label="few-shot")
        axes.plot(rows, fast, ":", color="#4b5563", label="fast")
        ticks = [rows[0], rows[len(rows) // 2], rows[-1]]
        axes.set_xticks(ticks, [f"{count:,}" for count in ticks])
        axes.xaxis.set_minor_locator(NullLocator())
        axes.set_xlabel("labelled rows")
        axes.grid(alpha=0.3)
    figure.axes[0].set_ylabel("test accuracy, %")
    figure.axes[0].legend(frameon=False, loc="lower right")
    figure.savefig(out, dpi=110)


if __name__ == "__main__":
    main()
