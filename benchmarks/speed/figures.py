"""Take repeated measurements, and compare them with a target."""

import gc
import statistics
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict, dataclass
from typing import Any

from benchmarks.reporting import markdown_table


@dataclass(frozen=True)
class Spread:
    median: float
    min: float
    max: float

    @classmethod
    def of(cls, values: Sequence[float]) -> "Spread":
        return cls(statistics.median(values), min(values), max(values))


clock = time.perf_counter  # --cpu-time replaces it


def seconds(action: Callable[[], object]) -> float:
    gc.collect()  # so that no system pays for the garbage of the one before it
    started = clock()
    action()
    return clock() - started


def in_turn(probes: Mapping[str, Callable[[], float]], repeats: int) -> dict[str, Spread]:
    """Alternate the probes, so that a slow spell on the machine falls on all of them."""
    rounds = [{name: probe() for name, probe in probes.items()} for _ in range(repeats)]
    return {name: Spread.of([values[name] for values in rounds]) for name in probes}


@dataclass(frozen=True)
class Figure:
    """One row of the table. A target bounds ours / peer's, or without a peer our own value."""

    title: str
    unit: str
    ours: Spread
    peer_name: str = ""
    peer: Spread | None = None
    at_least: float | None = None
    at_most: float | None = None
    floor: float | None = None  # the best possible value, in the same unit

    def record(self) -> dict[str, Any]:
        ratio = self.ours.median / self.peer.median if self.peer else None
        judged = self.ours.median if ratio is None else ratio
        target, met = None, None
        if self.at_least is not None:
            target, met = f"≥ {self.at_least:g}", judged >= self.at_least
        elif self.at_most is not None:
            target, met = f"≤ {self.at_most:g}", judged <= self.at_most
        return {
            "title": self.title,
            "unit": self.unit,
            "capstext": asdict(self.ours),
            "peer": {"name": self.peer_name, **asdict(self.peer)} if self.peer else None,
            "ratio": ratio,
            "target": target,
            "met": met,
            "floor": self.floor,
        }


def table(records: Sequence[Mapping[str, Any]]) -> str:
    header = ["Measure", "Unit", "capstext", "At the floor", "Peer", "Ratio", "Target", "Met"]
    rows = [
        [
            record["title"],
            record["unit"],
            _spread(record["capstext"]),
            _number(record["floor"]),
            f"{record['peer']['name']}: {_spread(record['peer'])}" if record["peer"] else "",
            _number(record["ratio"]),
            record["target"] or "",
            {True: "yes", False: "no", None: ""}[record["met"]],
        ]
        for record in records
    ]
    return markdown_table(header, rows)


def _spread(summary: Mapping[str, float]) -> str:
    extremes = f" ({_number(summary['min'])}–{_number(summary['max'])})"
    return _number(summary["median"]) + (extremes if summary["min"] < summary["max"] else "")


def _number(value: float | None) -> str:
    if value is None:
        return ""
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"
