"""Training: an epoch of Banking77 against other designs and sizes, and a run on long texts."""

import logging
import time
from collections.abc import Callable
from functools import partial
from logging.handlers import BufferingHandler

import capstext
from benchmarks.datasets import FOLDS, SETS, Examples
from benchmarks.peers import Model, svm
from benchmarks.speed.figures import Figure, Spread, in_turn
from benchmarks.speed.workbench import Workbench

_PASSES_PER_STEP = 3  # the backward pass costs two forward passes


def training(bench: Workbench) -> list[Figure]:
    everything = bench.training_part("banking77")
    tenth = everything.take(range(0, len(everything), FOLDS))
    probes = {
        "capsule": partial(_epoch_seconds, everything, "capsule", epochs=3),
        "cnn": partial(_epoch_seconds, everything, "cnn", epochs=3),
        "tenth": partial(_epoch_seconds, tenth, "capsule", epochs=FOLDS),
    }
    capsule, cnn, small = in_turn(probes, bench.repeats).values()
    floor = _PASSES_PER_STEP * bench.floor_seconds("banking77", everything.inputs)
    figure = partial(Figure, unit="s/epoch", ours=capsule, floor=floor)
    return [
        figure("Training on Banking77", peer_name="--arch cnn", peer=cnn, at_most=1.5),
        figure("Ten times the rows", peer_name="a tenth of them", peer=small, at_most=11),
    ]


def many_labels(bench: Workbench) -> list[Figure]:
    given = bench.training_part("banking77")
    halved = [f"{label} {row % 2}" for row, label in enumerate(given.labels)]
    probes = {
        "154": partial(_epoch_seconds, Examples(given.inputs, halved), "capsule", epochs=2),
        "77": partial(_epoch_seconds, given, "capsule", epochs=2),
    }
    many, usual = in_turn(probes, bench.repeats).values()
    return [Figure("Training with 154 labels", "s/epoch", many, "77 labels", usual)]


def long_texts(bench: Workbench) -> list[Figure]:
    """Time one whole run of each. The SVM is fitted once, without tuning."""
    reviews, test = SETS["reviews"].split(bench.data, "test")

    def measured(fit: Callable[[Examples], Model]) -> tuple[Spread, Spread]:
        started = time.process_time()
        model = fit(reviews)
        spent = time.process_time() - started
        return Spread.of([spent]), Spread.of([100 * test.accuracy(model.predict(test.inputs))])

    ours, peer = map(
        measured, (lambda x: capstext.train(x.inputs, x.labels, preset="fast", seed=1), svm.fit)
    )
    name = "TF-IDF and SVM"
    return [
        Figure("Training on long reviews", "CPU s", ours[0], name, peer[0], at_most=2.2),
        Figure("Their test accuracy", "%", ours[1], name, peer[1], at_least=1),
    ]


def _epoch_seconds(examples: Examples, arch: str, epochs: int) -> float:
    """The mean epoch after the first. Fixed costs, such as export, would flatter both ratios."""
    progress, records = logging.getLogger("capstext.progress"), BufferingHandler(epochs + 2)
    progress.setLevel(logging.DEBUG)
    progress.addHandler(records)
    settings = {"epochs": epochs, "batch_size": 64, "holdout": 0, "ngram_votes": False}
    capstext.train(examples.inputs, examples.labels, preset="fast", seed=1, arch=arch, set=settings)
    progress.removeHandler(records)
    _, first, *_, last = records.buffer  # one at the start, and one after each epoch
    return (last.created - first.created) / (epochs - 1)
