"""The time to annotate and to train, and the memory that a long text takes."""

import os
import random
import re
import subprocess
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from statistics import median
from typing import Any

from benchmarks.peers.udpipe import Annotator
from benchmarks.reporting import megabytes_of_max_rss
from benchmarks.treebanks.models import CAPSTEXT, Models, train
from capstext.data.inputs import input_blocks
from capstext.data.read_options import ReadOptions
from capstext.inference.pipeline import Pipeline
from capstext.runtime.garbage import seldom_collecting
from capstext.writers.predictions import open_writer

_WORD = re.compile(r"^\d+\t", re.MULTILINE)
_REPEATS, _TRAINING_WORDS = 5, 50_000


def annotation(models: Models, language: str, peer: str) -> dict[str, Any]:
    """Time both from a file of new text to a file of CoNLL-U, in turns, each newly loaded."""
    parts = ("test",) if language == "zh" else ("dev", "test")
    raw, out = models.raw_text(language, *parts), models.work / "predicted.conllu"
    words = sum(len(_WORD.findall(models.treebank(language, x).read_text("utf-8"))) for x in parts)
    ours, theirs = (models.trained(language, system) for system in ("fast", peer))
    loaders: dict[str, Callable[[], Callable[[Path, Path], None]]] = {
        "capstext": lambda: partial(_annotate, Pipeline.open(ours)),
        "udpipe": lambda: Annotator(theirs, parses=True).annotate,
    }
    seconds: dict[str, list[float]] = {name: [] for name in loaders}
    for _ in range(_REPEATS):
        for name, load in loaders.items():
            annotate, started = load(), time.process_time()
            annotate(raw, out)
            seconds[name].append(time.process_time() - started)
    rates = {f"{name} words a second": round(words / median(own)) for name, own in seconds.items()}
    return rates | {"ratio": round(median(seconds["udpipe"]) / median(seconds["capstext"]), 2)}


@seldom_collecting()
def _annotate(model: Pipeline, raw: Path, out: Path) -> None:
    """Do what `predict` does once the model is loaded."""
    inputs = model.open_inputs(raw, ReadOptions())
    with inputs, open_writer(inputs, task="tag", format="conllu", out=out) as writer:
        for records in input_blocks(inputs):
            writer.write(records, model.annotate(records))


def training(models: Models) -> dict[str, Any]:
    """Time the whole command on 50,000 words: all of Irish, and then some Gaelic."""
    names = [*(("ga", part) for part in ("train", "dev", "test")), ("gd", "train")]
    text, kept, words = "".join(models.treebank(*x).read_text("utf-8") for x in names), [], 0
    for sentence in text.split("\n\n"):
        if words < _TRAINING_WORDS:
            kept.append(sentence + "\n\n")
            words += len(_WORD.findall(sentence))
    (path := models.work / "large.conllu").write_text("".join(kept), "utf-8")
    started, before = time.perf_counter(), os.times()
    train(path, models.work / "large", "fast", [])
    cpu = sum(os.times()[2:4]) - sum(before[2:4])
    return {
        "words": words,
        "seconds": round(time.perf_counter() - started),
        "CPU seconds": round(cpu),
    }


def memory(models: Models, megabytes: int) -> dict[str, Any]:
    """Annotate one endless wrapped paragraph, in which one word in twenty is new."""
    words, draw = models.raw_text("wo", "train", "dev").read_text("utf-8").split(), random.Random(0)
    with (path := models.work / "long.txt").open("w", encoding="utf-8") as file:
        while file.tell() < megabytes * 1e6:
            line = words[(start := draw.randrange(len(words))) : start + 20]
            print("".join(draw.choices("abdegiklmnorstuwy", k=7)), *line, file=file)
    flags = "--paragraphs", "--format", "conllu"
    command = [*CAPSTEXT, "predict", models.trained("wo", "fast"), path, *flags]
    _, status, usage = os.wait4(subprocess.Popen(command, stdout=subprocess.DEVNULL).pid, 0)
    path.unlink()
    assert not status
    peak = round(megabytes_of_max_rss(usage.ru_maxrss))
    return {"peak MB": peak, "CPU seconds": round(usage.ru_utime + usage.ru_stime)}
