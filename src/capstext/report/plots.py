"""Plots, as data URLs. None contains any of the user's text."""

from base64 import b64encode
from collections.abc import Sequence
from io import BytesIO

import matplotlib
import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, PercentFormatter
from numpy.typing import NDArray

from capstext.data.entry import Entry
from capstext.labelling.curve_plot import curve_figure
from capstext.metrics import CALIBRATION_BINS, confidence_bins
from capstext.report.thresholds import Given
from capstext.storage.manifest import Epoch
from capstext.storage.rows import NumberScale
from capstext.text.number_scale import Doubles

_BLUE, _ORANGE, _GREY = "#2563eb", "#c2570c", "#cbd5e1"
_SIZE = 4.4, 3.2
_MAX_POINTS = 1500
_JITTER = 0.15


def calibration_plot(given: Given) -> str:
    confidences, are_right = given.confidences, given.are_right
    bins = confidence_bins(confidences)
    counts = np.bincount(bins)
    (filled,) = counts.nonzero()
    mean_confidences = np.bincount(bins, confidences)[filled] / counts[filled]
    accuracies = np.bincount(bins, are_right)[filled] / counts[filled]
    figure = Figure(_SIZE, layout="constrained")
    axes = figure.add_subplot()
    width = 1 / CALIBRATION_BINS
    centres = (filled + 0.5) * width
    proportions = counts[filled] / counts.sum()
    axes.bar(centres, proportions, 0.9 * width, color=_GREY, label="share of predictions")
    axes.plot([0, 1], [0, 1], color="grey", linestyle=":", label="perfect calibration")
    axes.plot(mean_confidences, accuracies, color=_BLUE, marker="o", markersize=4, label="accuracy")
    axes.set(xlabel="confidence", xlim=(0, 1), ylim=(0, 1.02))
    for axis in axes.xaxis, axes.yaxis:
        axis.set_major_formatter(PercentFormatter(1))
    figure.legend(loc="outside upper center", ncols=3, frameon=False, fontsize="x-small")
    return _data_url(figure)


def number_plot(
    truth: Doubles, values: Doubles, are_covered: NDArray[np.bool_], scale: NumberScale
) -> str:
    """Plot predicted numbers against true ones, for an even sample of the rows."""
    rows = np.arange(0, len(truth), -(-len(truth) // _MAX_POINTS))
    across, up, are_covered = truth[rows], values[rows], are_covered[rows]
    if scale.is_rating:  # the points would lie on top of each other
        across = across + np.random.default_rng(0).uniform(-_JITTER, _JITTER, len(rows))
    figure = Figure((4.4, 4), layout="constrained")
    axes = figure.add_subplot()
    ends = [min(across.min(), up.min()), max(across.max(), up.max())]
    axes.plot(ends, ends, color="grey", linestyle=":", label="exact")
    for shown, marker, colour, title in (
        (are_covered, ".", _BLUE, "within its interval"),
        (~are_covered, "x", _ORANGE, "outside it"),
    ):
        axes.plot(across[shown], up[shown], marker, color=colour, ms=4, alpha=0.6, label=title)
    if scale.log_shift is not None and ends[0] >= 0:
        for set_scale in axes.set_xscale, axes.set_yscale:
            set_scale("symlog", linthresh=max(ends[0], scale.log_shift) or 1)
    axes.set(xlabel="true", ylabel="predicted")
    figure.legend(loc="outside upper center", ncols=3, frameon=False, fontsize="small")
    return _data_url(figure)


def training_plot(history: Sequence[Epoch]) -> str:
    figure = Figure(_SIZE, layout="constrained")
    axes = figure.add_subplot()
    epochs = range(1, len(history) + 1)
    axes.plot(epochs, [epoch.loss for epoch in history], ".-", color=_ORANGE, label="training loss")
    axes.set(xlabel="epoch", ylabel="loss")
    axes.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    if history[0].dev_accuracy is not None:
        losses, accuracies = np.array([(e.dev_loss, e.dev_accuracy) for e in history], float).T
        axes.plot(epochs, losses, ".--", color=_ORANGE, label="dev loss")
        right_axes = axes.twinx()
        right_axes.plot(epochs, accuracies, ".-", color=_BLUE, label="dev accuracy")
        right_axes.yaxis.set_major_formatter(PercentFormatter(1))
    axes.set_ylim(bottom=0)
    figure.legend(loc="outside upper center", ncols=3, frameon=False, fontsize="small")
    return _data_url(figure)


def curve_plot(curve: Entry) -> str:
    return _data_url(curve_figure(curve))


def _data_url(figure: Figure) -> str:
    picture = BytesIO()
    # With a fixed salt and no date, the same data gives the same bytes.
    with matplotlib.rc_context({"svg.hashsalt": "capstext", "svg.fonttype": "path"}):
        figure.savefig(picture, format="svg", metadata={"Date": None})
    return "data:image/svg+xml;base64," + b64encode(picture.getvalue()).decode()
