"""Time per epoch on Banking77: against a CNN, and against a tenth of the rows."""

from functools import partial

import capstext
from benchmarks.datasets import FOLDS, Examples
from benchmarks.speed.figures import Figure, in_turn, seconds
from benchmarks.speed.workbench import Workbench

_MAX_REPEATS = 3
_PASSES_PER_STEP = 3  # the backward pass costs two forward passes


def training(bench: Workbench) -> list[Figure]:
    everything = bench.training_part("banking77")
    tenth = everything.take(range(0, len(everything), FOLDS))
    # This also loads torch and compiles the kernels, before anything is timed.
    _train(tenth, "capsule", epochs=1)
    _train(tenth, "cnn", epochs=1)
    probes = {
        "capsule": partial(_epoch_seconds, everything, "capsule", epochs=2),
        "cnn": partial(_epoch_seconds, everything, "cnn", epochs=2),
        "tenth": partial(_epoch_seconds, tenth, "capsule", epochs=2 * FOLDS),
    }
    capsule, cnn, small = in_turn(probes, min(bench.repeats, _MAX_REPEATS)).values()
    floor = _PASSES_PER_STEP * bench.floor_seconds("banking77", everything.inputs)
    figure = partial(Figure, unit="s/epoch", ours=capsule, floor=floor)
    return [
        figure("Training on Banking77", peer_name="--arch cnn", peer=cnn, at_most=1.5),
        figure("Ten times the rows", peer_name="a tenth of them", peer=small, at_most=11),
    ]


def _epoch_seconds(examples: Examples, arch: str, epochs: int) -> float:
    """The cost of further epochs. Fixed costs, such as export, would flatter both ratios."""
    short = seconds(lambda: _train(examples, arch, 1))
    return (seconds(lambda: _train(examples, arch, 1 + epochs)) - short) / epochs


def _train(examples: Examples, arch: str, epochs: int) -> None:
    capstext.train(examples.inputs, examples.labels, seed=1, arch=arch, set={"epochs": epochs})
