"""Train and score one system on one data set with one seed."""

import contextlib
import importlib
import json
import re
import resource
import tempfile
import time
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from benchmarks.datasets import SETS
from benchmarks.reporting import environment, megabytes_of_max_rss

PEER_TASKS = {"fasttext": ("classify",), "svm": ("classify",), "crfsuite": ("tag", "spans")}
_VARIANTS = {"capstext": {}, "cnn": {"arch": "cnn"}, "lstm": {"arch": "lstm"}}
_KEYWORDS = ("arch", "preset", "vectors", "device")


@dataclass(frozen=True)
class Trial:
    data_set: str
    system: str
    seed: int
    split: str


def capstext_options(system: str) -> dict[str, Any]:
    """The keywords of `capstext.train` for a name such as `cnn:epochs=2,vectors=none`."""
    variant, _, assignments = system.partition(":")
    if variant not in _VARIANTS:
        raise ValueError(f"{variant!r} is not one of {', '.join([*_VARIANTS, *PEER_TASKS])}")
    options: dict[str, Any] = dict(_VARIANTS[variant])
    # A comma inside a list belongs to the value.
    for assignment in filter(None, re.split(r",(?=[\w.]+=)", assignments)):
        key, equals, value = assignment.partition("=")
        if not equals:
            raise ValueError(f"{assignment!r} is not KEY=VALUE")
        with contextlib.suppress(json.JSONDecodeError):
            value = json.loads(value)
        (options if key in _KEYWORDS else options.setdefault("set", {}))[key] = value
    return options


def run_trial(trial: Trial, data: Path) -> dict[str, Any]:
    """The trial's record. Memory is the process's peak, so each trial needs a new process."""
    train, scored = SETS[trial.data_set].split(data, trial.split)
    started = time.perf_counter()
    if trial.system in PEER_TASKS:
        peer = importlib.import_module(f"benchmarks.peers.{trial.system}")
        model = peer.train(train, trial.seed)
    else:
        import capstext  # only here, so that it does not count towards a peer's memory

        options = capstext_options(trial.system)
        model = capstext.train(train.inputs, train.labels, seed=trial.seed, **options)
    seconds = time.perf_counter() - started
    predicted = model.predict(scored.inputs)
    with tempfile.TemporaryDirectory() as folder:
        model.save(Path(folder))
        saved_bytes = sum(path.stat().st_size for path in Path(folder).rglob("*") if path.is_file())
    # capstext may train in two processes, whose peaks are added.
    processes = resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN
    peak = megabytes_of_max_rss(sum(resource.getrusage(who).ru_maxrss for who in processes))
    scores = scored.f1_scores(predicted, SETS[trial.data_set].task)
    if trial.system not in PEER_TASKS:
        scores["calibration_error"] = model.evaluate(scored.inputs, scored.labels).calibration_error
    return {
        "trial": asdict(trial),
        "accuracy": scored.accuracy(predicted),
        **scores,
        "training_seconds": round(seconds, 2),
        "peak_megabytes": round(peak),
        "saved_megabytes": round(saved_bytes / 1e6, 2),
        **environment(),
    }
