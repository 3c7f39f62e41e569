"""Learning curves: accuracy by the amount of training data, and by epoch."""

import logging
import math
import warnings
from collections import defaultdict
from itertools import zip_longest
from pathlib import Path
from statistics import fmean
from typing import NamedTuple

import matplotlib
from matplotlib.figure import Figure

from capstext.study.plan import System
from capstext.study.tables import Groups, accuracy
from capstext.text.printable import printable

logger = logging.getLogger(__name__)

_PANELS_PER_ROW = 3
_LINE_STYLES = "-", "--", ":", "-."


class _Point(NamedTuple):
    x: float
    accuracy: float
    deviation: float


_Panels = dict[str, dict[System, list[_Point]]]


def write_curves(groups: Groups, folder: Path) -> None:
    by_size: _Panels = defaultdict(lambda: defaultdict(list))
    by_epoch: _Panels = defaultdict(dict)
    for (name, fraction, system), results in groups.items():
        mean, deviation = accuracy(results)
        by_size[name][system].append(_Point(fraction, mean, deviation or 0))
        epochs = zip_longest(*(result.record.history for result in results))
        by_epoch[f"{name} {fraction:g}%"][system] = [
            _Point(number, fmean(100 * (epoch.dev_accuracy or 0) for epoch in runs if epoch), 0.0)
            for number, runs in enumerate(epochs, 1)
        ]
    part = results[0].part
    if results[0].record.history:  # label vectors are trained in episodes
        _draw(by_epoch, "epoch", "dev", folder / "by-epoch")
    _draw(by_size, "training data (%)", part, folder / "by-size")


def _draw(panels: _Panels, x_name: str, part: str, stem: Path) -> None:
    # Names are never read as formulas, and the SVG leaves scripts that its font lacks to a browser.
    style = {"text.parse_math": False, "svg.fonttype": "none", "svg.hashsalt": "capstext"}
    with matplotlib.rc_context(style), warnings.catch_warnings(record=True) as caught:  # type: ignore[arg-type]
        warnings.simplefilter("always")
        figure = _figure(panels, x_name, part)
        figure.savefig(stem.with_suffix(".png"), dpi=110)
        figure.savefig(stem.with_suffix(".svg"), metadata={"Date": None})
    if any("Glyph" in str(warning.message) for warning in caught):
        logger.warning("%s.png lacks some letters of the names. The SVG shows them.", stem.name)


def _figure(panels: _Panels, x_name: str, part: str) -> Figure:
    systems = list(dict.fromkeys(system for lines in panels.values() for system in lines))
    columns = min(len(panels), _PANELS_PER_ROW)
    rows = math.ceil(len(panels) / _PANELS_PER_ROW)
    size = max(4.2 * columns, 7), 3 * rows + 0.12 * len(systems) + 0.5
    figure = Figure(size, layout="constrained")
    handles = {}
    for place, (title, lines) in enumerate(panels.items(), 1):
        axes = figure.add_subplot(rows, columns, place)
        axes.set(title=printable(title), xlabel=x_name, ylabel=f"{part} accuracy (%)")
        axes.grid(alpha=0.3)
        axes.xaxis.get_major_locator().set_params(integer=True)  # type: ignore[call-arg]
        for system, points in lines.items():
            number = systems.index(system)
            x, y, deviation = zip(*sorted(points), strict=True)
            look = {"color": f"C{number % 10}", "linestyle": _LINE_STYLES[number // 10 % 4]}
            handles[system] = axes.errorbar(x, y, deviation, marker=".", **look)  # type: ignore[arg-type]
    if systems[0]:  # a study without variants or a grid has one system, which has no name
        names = [printable(", ".join(map("=".join, system))) for system in handles]
        lines_drawn = [bars.lines[0] for bars in handles.values()]
        figure.legend(lines_drawn, names, loc="outside lower center", ncols=2, frameon=False)
    return figure
