"""Plots, as addresses that hold the picture itself. None contains any of the user's text."""

from base64 import b64encode
from collections.abc import Sequence
from io import BytesIO

import matplotlib
import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, PercentFormatter

from capstext.data.entry import Entry
from capstext.labelling.curve_plot import curve_figure
from capstext.metrics import CALIBRATION_BINS, confidence_bins
from capstext.report.subject import Subject
from capstext.storage.bundle import Epoch

_BLUE, _ORANGE, _GREY = "#2563eb", "#c2570c", "#cbd5e1"
_SIZE = 4.4, 3.2


def calibration_plot(subject: Subject) -> str:
    claims = subject.claims()
    bins = confidence_bins(claims[0])
    counts = np.bincount(bins)
    (full,) = counts.nonzero()
    confidences, accuracies = (np.bincount(bins, values)[full] / counts[full] for values in claims)
    figure = Figure(_SIZE, layout="constrained")
    axes, width = figure.add_subplot(), 1 / CALIBRATION_BINS
    centres, proportions = (full + 0.5) * width, counts[full] / counts.sum()
    axes.bar(centres, proportions, 0.9 * width, color=_GREY, label="share of predictions")
    axes.plot([0, 1], [0, 1], color="grey", linestyle=":", label="perfect calibration")
    axes.plot(confidences, accuracies, color=_BLUE, marker="o", markersize=4, label="accuracy")
    axes.set(xlabel="confidence", xlim=(0, 1), ylim=(0, 1.02))
    for axis in axes.xaxis, axes.yaxis:
        axis.set_major_formatter(PercentFormatter(1))
    figure.legend(loc="outside upper center", ncols=3, frameon=False, fontsize="x-small")
    return _address(figure)


def training_plot(history: Sequence[Epoch]) -> str:
    figure = Figure(_SIZE, layout="constrained")
    axes, epochs = figure.add_subplot(), range(1, len(history) + 1)
    axes.plot(epochs, [epoch.loss for epoch in history], ".-", color=_ORANGE, label="training loss")
    axes.set(xlabel="epoch", ylabel="loss")
    axes.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    if history[0].dev_accuracy is not None:
        losses, accuracies = np.array([(e.dev_loss, e.dev_accuracy) for e in history], float).T
        axes.plot(epochs, losses, ".--", color=_ORANGE, label="dev loss")
        right = axes.twinx()
        right.plot(epochs, accuracies, ".-", color=_BLUE, label="dev accuracy")
        right.yaxis.set_major_formatter(PercentFormatter(1))
    axes.set_ylim(bottom=0)
    figure.legend(loc="outside upper center", ncols=3, frameon=False, fontsize="small")
    return _address(figure)


def curve_plot(curve: Entry) -> str:
    return _address(curve_figure(curve))


def _address(figure: Figure) -> str:
    with matplotlib.rc_context({"svg.hashsalt": "capstext", "svg.fonttype": "path"}):
        figure.savefig(picture := BytesIO(), format="svg", metadata={"Date": None})
    return "data:image/svg+xml;base64," + b64encode(picture.getvalue()).decode()
