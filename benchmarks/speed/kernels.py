"""Routing's measurements, as rows of the table."""

from typing import Any

from benchmarks.routing import measure
from benchmarks.speed.figures import Figure, Spread
from benchmarks.speed.workbench import Workbench


def routing(bench: Workbench) -> list[Figure]:
    result = measure(repeats=3 * bench.repeats)  # a step takes only milliseconds
    cpu, gpu, memory = result["cpu"], result["gpu"], result["memory"]
    added = {name: Spread.of([size]) for name, size in memory["added_megabytes"].items()}
    floor = cpu["shape"]["rows"] * bench.flops_per_second / cpu["flops"]
    figures = [
        _speed("Routing, forward and backward", cpu, "textbook", at_least=8, floor=floor),
        Figure("Routing error", "relative", Spread.of([cpu["relative_error"]]), at_most=1e-4),
        Figure(
            f"Routing, added memory at {memory['rows']:,} rows",
            "MB",
            added["ours"],
            "textbook",
            added["textbook"],
            at_most=0.1,
        ),
    ]
    if gpu is not None:
        title = f"Routing on {gpu['device']}"
        figures.append(_speed(title, gpu, "textbook", at_least=8))
        figures.append(_speed(title, gpu, "compiled_textbook", at_least=2))
    return figures


def _speed(
    title: str, timing: dict[str, Any], peer: str, at_least: float, floor: float | None = None
) -> Figure:
    def rate(route: str) -> Spread:
        times = timing["milliseconds"][route]
        rows = timing["shape"]["rows"]
        return Spread.of([1e3 * rows / times[key] for key in ("min", "median", "max")])

    return Figure(title, "rows/s", rate("ours"), peer, rate(peer), at_least=at_least, floor=floor)
