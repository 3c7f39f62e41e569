"""The CPU time of whole trainings, each in a new process, with its imports and its workers."""

import csv
import os
import resource
import subprocess
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

from benchmarks.datasets import Examples
from benchmarks.speed.figures import Figure, in_turn
from benchmarks.speed.workbench import Workbench
from capstext.data.corpus import Corpus
from capstext.families.auto import encoders_for
from capstext.families.few_shot import FewShotClassifier
from capstext.families.frozen import load_frozen
from capstext.scoring.encoder_session import EncoderSession
from capstext.scoring.text_vectors import Words
from capstext.text.featuriser import Featuriser
from capstext.text.pieces import EncoderPieces


def fast(bench: Workbench) -> list[Figure]:
    """With the source of an earlier commit, that is the peer."""
    train = partial(_training_seconds, bench.training_part("sst2"), "fast")
    probes = {"now": train}
    if bench.earlier_source:
        probes["earlier"] = partial(train, bench.earlier_source)
    times = in_turn(probes, bench.long_repeats)
    title = "Training `fast` on SST-2"
    if not bench.earlier_source:
        return [Figure(title, "CPU s", times["now"])]
    return [Figure(title, "CPU s", times["now"], "earlier", times["earlier"], at_most=0.5)]


def default(bench: Workbench) -> list[Figure]:
    examples = bench.training_part("banking77-770")
    probes = {
        "training": partial(_training_seconds, examples, "auto"),
        "reading": partial(_reading_seconds, examples),
    }
    training, reading = in_turn(probes, bench.long_repeats).values()
    title = "Training the default on Banking77's 770 rows"
    return [Figure(title, "CPU s", training, "its encoders' one reading", reading, at_most=1.6)]


def _reading_seconds(examples: Examples) -> float:
    """Time only the transformers, once they are loaded and the texts are cut into pieces.

    They are all that the training runs, whether or not the model then keeps each.
    """
    family, seconds = FewShotClassifier(), 0.0
    for name in encoders_for(Corpus("classify", examples.inputs, examples.labels)):
        sources = load_frozen(name, family.layers, in_int8=family.in_int8)
        assert sources.encoder and isinstance(sources.pretrained, EncoderPieces)
        graph, weights = sources.encoder.graph, sources.encoder.weights
        encoder = EncoderSession(graph, weights, sources.pretrained, threads=1)
        encoder.load()
        featuriser = Featuriser("words", sources.pretrained, tokenises_whole_text=True)
        words = Words.of(map(str.split, examples.inputs), featuriser)
        started = time.process_time()
        words.states(featuriser, encoder)
        seconds += time.process_time() - started
    return seconds


def _training_seconds(examples: Examples, preset: str, source: Path | None = None) -> float:
    environment = os.environ | ({"PYTHONPATH": str(source)} if source else {})
    with tempfile.TemporaryDirectory() as scratch:
        data = Path(scratch, "data.csv")
        with data.open("w", newline="", encoding="utf-8") as file:
            rows = zip(examples.inputs, examples.labels, strict=True)
            csv.writer(file).writerows([("text", "label"), *rows])
        flags = "--preset", preset, "--out", Path(scratch, "model")
        command = [sys.executable, "-m", "capstext", "train", data, *flags]
        before = _seconds_of_children()
        subprocess.run(command, check=True, capture_output=True, env=environment)
        return _seconds_of_children() - before


def _seconds_of_children() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime
