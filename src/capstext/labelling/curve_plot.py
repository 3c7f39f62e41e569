"""Draw a learning curve. Of the user's text, the plot holds only the names of several targets."""

import warnings
from collections.abc import Mapping
from pathlib import Path

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import NullLocator, PercentFormatter

from capstext.data.entry import Entry
from capstext.errors import CapstextError
from capstext.storage.atomic_write import atomic_write
from capstext.text.printable import printable

_SUFFIXES = ".png", ".svg", ".pdf"
_BLUE = "#2563eb"
_WIDTH, _HEIGHT = 5.6, 3.6  # inches, of one curve


def curve_figure(curve: Entry) -> Figure:
    return _figure({"": curve})


def _figure(curves: Mapping[str, Entry]) -> Figure:
    """Draw each target's curve under its name."""
    figure = Figure((_WIDTH, _HEIGHT * len(curves)), layout="constrained")
    for number, (name, curve) in enumerate(curves.items(), 1):
        axes = figure.add_subplot(len(curves), 1, number, xscale="log")
        axes.set_title(printable(name), parse_math=False)
        _draw(curve, axes)
    return figure


def _draw(curve: Entry, axes: Axes) -> None:
    counts, scores, lows, highs = (
        [point[key] for point in curve["points"]] for key in ("count", "score", "low", "high")
    )
    axes.fill_between(counts, lows, highs, color=_BLUE, alpha=0.15, lw=0, label="95% interval")
    axes.plot(counts, scores, color=_BLUE, marker="o", label=f"held-out {curve['metric']}")
    axes.set_xticks(counts, [f"{count:,}" for count in counts])
    axes.set(xlabel=f"labelled {curve['unit']} trained on", ylabel=curve["metric"])
    axes.xaxis.set_minor_locator(NullLocator())
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    axes.grid(alpha=0.3)
    axes.legend(frameon=False, loc="lower right")


def check_plot_name(out: Path) -> None:
    if out.suffix.lower() not in _SUFFIXES:
        raise CapstextError(f"Cannot draw {out}. End the name in one of {', '.join(_SUFFIXES)}.")


def write_plot(curves: Mapping[str, Entry], out: Path) -> None:
    with atomic_write(out, None) as file, warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph")  # the font may lack a name's letters
        _figure(curves).savefig(file, format=out.suffix[1:].lower(), dpi=150)
