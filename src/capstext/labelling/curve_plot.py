"""Draw a learning curve. The plot holds none of the user's text."""

from pathlib import Path

from matplotlib.figure import Figure
from matplotlib.ticker import NullLocator, PercentFormatter

from capstext.data.entry import Entry
from capstext.errors import CapstextError
from capstext.storage.atomic_write import atomic_write

_SUFFIXES = ".png", ".svg", ".pdf"
_BLUE = "#2563eb"


def curve_figure(curve: Entry) -> Figure:
    counts, scores, lows, highs = (
        [point[key] for point in curve["points"]] for key in ("count", "score", "low", "high")
    )
    figure = Figure((5.6, 3.6), layout="constrained")
    axes = figure.add_subplot(xscale="log")
    axes.fill_between(counts, lows, highs, color=_BLUE, alpha=0.15, lw=0, label="95% interval")
    axes.plot(counts, scores, color=_BLUE, marker="o", label=f"held-out {curve['metric']}")
    axes.set_xticks(counts, [f"{count:,}" for count in counts])
    axes.set(xlabel=f"labelled {curve['unit']} trained on", ylabel=curve["metric"])
    axes.xaxis.set_minor_locator(NullLocator())
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    axes.grid(alpha=0.3)
    axes.legend(frameon=False, loc="lower right")
    return figure


def check_plot_name(out: Path) -> None:
    if out.suffix.lower() not in _SUFFIXES:
        raise CapstextError(f"Cannot draw {out}. End the name in one of {', '.join(_SUFFIXES)}.")


def write_plot(curve: Entry, out: Path) -> None:
    with atomic_write(out, None) as file:
        curve_figure(curve).savefig(file, format=out.suffix[1:].lower(), dpi=150)
