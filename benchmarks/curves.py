"""Score the default, fast and few-shot on ever more rows, and draw the curves.

A text's states depend on nothing else, so each encoder reads it once for all the points of a curve.
No time is recorded, therefore. Each finished point is a line of the results, and is not run again.
"""

import argparse
import json
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple
from unittest.mock import patch

import numpy as np

import capstext
from benchmarks.datasets import SETS, add_data_option
from benchmarks.reporting import RESULTS, environment, markdown_table
from benchmarks.trial import few_shot_part
from capstext.inference.model import pipeline_of
from capstext.scoring.encoder_session import EncoderSession

# The rows of each curve's points before the last, which has them all.
SIZES = {
    **dict.fromkeys(["sst2", "csabstruct", "indonesian", "hausa"], (200, 600, 2000, 6000)),
    "tickets": (300, 700),
}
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
    parser.add_argument("--sets", nargs="+", choices=SIZES, default=list(SIZES))
    parser.add_argument("--out", type=Path, default=RESULTS / "curves-test.jsonl")
    parser.add_argument("--picture", type=Path, help="also draw the curves in this PNG file")
    options = parser.parse_args(arguments)
    curves = {name: _curve(name, options.data, options.out) for name in options.sets}
    rows = [
        [_TITLES[name], f"{point.rows:,}", *(f"{100 * score:.1f}" for score in point[1:])]
        for name, points in curves.items()
        for point in points
    ]
    print(markdown_table(["Set", "Rows", "No option", "`fast`", "`few-shot`"], rows))
    if options.picture:
        _draw(curves, options.picture)


def _curve(name: str, data: Path, out: Path) -> list[Point]:
    lines = out.read_text().splitlines() if out.exists() else []
    done = {each["size"]: each for each in map(json.loads, lines) if each["set"] == name}
    sizes = *SIZES[name], None
    with _reading_each_text_once():
        for size in sizes:
            if size not in done:
                done[size] = {"set": name, "size": size, **_scores(name, size, data)}
                with out.open("a") as file:
                    file.write(json.dumps(done[size] | environment()) + "\n")
    return [Point(*(done[size][field] for field in Point._fields)) for size in sizes]


def _scores(name: str, size: int | None, data: Path) -> dict[str, Any]:
    """The default's quick part is the fast model, and its last part may be the few-shot one."""
    train, scored = replace(SETS[name], rows=size).split(data, "test")
    default = capstext.train(train.inputs, train.labels, seed=1, quiet=True)
    bundles = pipeline_of(default).bundle.parts
    quick_rows, last_rows = (len(bundles[n].network.arrays["text_hashes"]) for n in (0, -1))
    few_shot = few_shot_part(default) if last_rows == quick_rows else None
    if few_shot is None:
        few_shot = capstext.train(train.inputs, train.labels, seed=1, preset="few-shot", quiet=True)

    def likeliest(model: capstext.Model, effort: Any) -> float:
        """Answer as the presets do by name, without favouring rare labels."""
        best = np.argmax(model.predict_proba(scored.inputs, effort=effort), 1)
        return scored.accuracy([model.labels[number] for number in best])

    return {
        "rows": len(train),
        "default": scored.accuracy(default.predict(scored.inputs)),
        "fast": likeliest(default, "quick"),
        "few_shot": likeliest(few_shot, "best"),
        "best": scored.accuracy(default.predict(scored.inputs, effort="best")),
        "likeliest": likeliest(default, "balanced"),
        "parts": len(bundles),
        "share_read": last_rows / quick_rows,
    }


@contextmanager
def _reading_each_text_once() -> Iterator[None]:
    read = EncoderSession.__call__
    kept: dict[tuple[bytes, bytes], np.ndarray] = {}

    def remembering(session: EncoderSession, pieces: np.ndarray, sizes: np.ndarray) -> np.ndarray:
        encoder = session.pieces.table[-1].tobytes()  # a row of its input table tells it apart
        texts = np.split(pieces, sizes.cumsum()[:-1])
        new = [text for text in texts if (encoder, text.tobytes()) not in kept]
        if new:
            new_sizes = np.array([len(text) for text in new])
            states = np.split(
                read(session, np.concatenate(new), new_sizes), new_sizes.cumsum()[:-1]
            )
            kept.update(
                ((encoder, text.tobytes()), own) for text, own in zip(new, states, strict=True)
            )
        return np.concatenate([kept[encoder, text.tobytes()] for text in texts])

    with patch.object(EncoderSession, "__call__", remembering):
        yield


def _draw(curves: dict[str, list[Point]], out: Path) -> None:
    from matplotlib.figure import Figure
    from matplotlib.ticker import NullLocator

    figure = Figure((2.3 * len(curves), 3.2), layout="constrained")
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
    lines, names = figure.axes[0].get_legend_handles_labels()
    figure.legend(lines, names, frameon=False, loc="outside lower center", ncols=len(lines))
    figure.savefig(out, dpi=110)


if __name__ == "__main__":
    main()
