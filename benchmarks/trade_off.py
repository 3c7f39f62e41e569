"""Draw accuracy against texts a second, for each effort and each peer, on Banking77's 770 rows.

The accuracies are those that `benchmarks.accuracy` has recorded, and the rates those of one run of
`benchmarks.speed --only peers`.
"""

import argparse
import json
from collections.abc import Sequence
from pathlib import Path
from statistics import fmean
from typing import Any, NamedTuple

from benchmarks.reporting import RESULTS, markdown_table

DATA_SET = "banking77-770"
EFFORTS = "quick", "balanced", "best"


class Peer(NamedTuple):
    scored_as: str  # its name among the accuracies
    timed_as: str  # and among the rates
    is_named_above: bool = True


PEERS = {
    "e5-base, logistic": Peer("logistic-e5-base", "e5-base", is_named_above=False),
    "e5-small, logistic": Peer("logistic-e5-small", "e5-small", is_named_above=False),
    "MiniLM, logistic": Peer("logistic-minilm", "MiniLM"),
    # Tuning MiniLM does not change its speed.
    "SetFit on MiniLM, cut short": Peer("setfit-short", "MiniLM", is_named_above=False),
    "model2vec": Peer("model2vec", "model2vec"),
    "TF-IDF, SVM": Peer("svm", "SVM"),
    "fastText, 100 dimensions": Peer("fasttext", "fastText-100"),
    "fastText, 10 dimensions": Peer("fasttext-10", "fastText-10", is_named_above=False),
}


class Point(NamedTuple):
    rate: float
    accuracy: float  # in percent


def main(arguments: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.trade_off", description=__doc__)
    parser.add_argument("--accuracies", type=Path, default=RESULTS / "accuracy-test.jsonl")
    parser.add_argument("--rates", type=Path, default=RESULTS / "speed.json")
    parser.add_argument("--picture", type=Path, help="also draw them in this PNG file")
    options = parser.parse_args(arguments)
    points = _points(options.accuracies, options.rates)
    rows = [[name, f"{rate:,.0f}", f"{accuracy:.1f}"] for name, (rate, accuracy) in points.items()]
    print(markdown_table(["System", "Texts a second", "Accuracy"], rows))
    if options.picture:
        _draw(points, options.picture)


def _points(accuracies: Path, speeds: Path) -> dict[str, Point]:
    figures = json.loads(speeds.read_text())["peers"]["figures"]
    rates = {figure["title"]: figure["capstext"]["median"] for figure in figures}
    records: dict[str, list[dict[str, Any]]] = {}
    for record in map(json.loads, accuracies.read_text().splitlines()):
        if record["trial"]["data_set"] == DATA_SET:
            records.setdefault(record["trial"]["system"], []).append(record)

    def point(timed_as: str, seeds: list[dict[str, Any]]) -> Point:
        return Point(rates[timed_as], 100 * fmean(seed["accuracy"] for seed in seeds))

    ours = [record["efforts"] | {"balanced": record} for record in records["capstext"]]
    return {
        **{effort: point(effort, [seed[effort] for seed in ours]) for effort in EFFORTS},
        **{name: point(peer.timed_as, records[peer.scored_as]) for name, peer in PEERS.items()},
    }


def _draw(points: dict[str, Point], out: Path) -> None:
    from matplotlib.figure import Figure

    blue, grey = "#2563eb", "#4b5563"
    figure = Figure((8, 4.6), layout="constrained")
    axes = figure.add_subplot(xscale="log", xlabel="texts a second, on one thread")
    axes.set_ylabel("test accuracy, %")
    efforts, peers = ([points[name] for name in names] for names in (EFFORTS, PEERS))
    axes.plot(*zip(*efforts, strict=True), "o", color=blue, label="capstext, by --effort")
    axes.plot(*zip(*peers, strict=True), "s", color=grey, label="peers")
    for name, point in points.items():
        is_above = name in EFFORTS or PEERS[name].is_named_above
        axes.annotate(
            name,
            point,
            (0, 7 if is_above else -13),
            textcoords="offset points",
            horizontalalignment="center",
            color=blue if name in EFFORTS else grey,
            fontsize=9,
        )
    axes.margins(0.16, 0.1)
    axes.xaxis.set_major_formatter("{x:,.0f}")
    axes.grid(alpha=0.3)
    axes.legend(frameon=False, loc="lower left")
    figure.savefig(out, dpi=110)


if __name__ == "__main__":
    main()
