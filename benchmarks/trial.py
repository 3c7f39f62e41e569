"""Train and score one system on one data set with one seed."""

import contextlib
import importlib
import json
import re
import resource
import tempfile
import time
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.datasets import SETS, Examples
from benchmarks.reporting import environment, megabytes_of_max_rss

PEER_TASKS = {
    "fasttext": ("classify",),
    "svm": ("classify", "few labels", "label sets"),
    "crfsuite": ("tag", "spans"),
    **dict.fromkeys(["logistic-minilm", "logistic-e5-small", "logistic-e5-base"], ("few labels",)),
    **dict.fromkeys(["setfit", "model2vec"], ("few labels",)),
}
VARIANTS = {
    "capstext": {},
    "fast": {"preset": "fast"},
    "few-shot": {"preset": "few-shot"},
    "unlabelled": {},
    "cnn": {"preset": "fast", "arch": "cnn"},
    "lstm": {"preset": "fast", "arch": "lstm"},
    "accurate": {"preset": "accurate"},
    "linear": {"preset": "accurate", "arch": "cnn"},
    "distilled": {},
}
_SLOW = ("accurate", "linear", "distilled")
_UNLABELLED_TEXTS = 5000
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
    if variant not in VARIANTS:
        raise ValueError(f"{variant!r} is not one of {', '.join([*VARIANTS, *PEER_TASKS])}")
    options: dict[str, Any] = dict(VARIANTS[variant])
    # A comma inside a list belongs to the value.
    for assignment in filter(None, re.split(r",(?=[\w.]+=)", assignments)):
        key, equals, value = assignment.partition("=")
        if not equals:
            raise ValueError(f"{assignment!r} is not KEY=VALUE")
        with contextlib.suppress(json.JSONDecodeError):
            value = json.loads(value)
        (options if key in _KEYWORDS else options.setdefault("set", {}))[key] = value
    return options


def run_trial(trial: Trial, data: Path, work: Path) -> dict[str, Any]:
    """The trial's record. Memory is the process's peak, so each trial needs a new process."""
    train, scored = SETS[trial.data_set].split(data, trial.split)
    if trial.system.startswith(_SLOW):
        import capstext

        costs, model = kept_training(trial, data, work), capstext.load(_folder(trial, work))
    else:
        more = {}
        if trial.system.startswith("unlabelled"):
            more["unlabelled"] = SETS[trial.data_set].unlabelled(data, _UNLABELLED_TEXTS)
        started, cpu_started = time.perf_counter(), _cpu_seconds()
        model = _train(trial, train, **more)
        seconds, cpu_seconds = time.perf_counter() - started, _cpu_seconds() - cpu_started
        with tempfile.TemporaryDirectory() as folder:
            model.save(Path(folder))
            costs = _costs(seconds, Path(folder)) | {"training_cpu_seconds": round(cpu_seconds, 1)}
            costs |= _choice(Path(folder) / "model.json")
    model.predict(scored.inputs[:1])  # some load their weights only now
    cpu_started, probabilities = _cpu_seconds(), None
    if trial.system not in PEER_TASKS and SETS[trial.data_set].task in ("classify", "few labels"):
        probabilities = model.predict_proba(scored.inputs)  # a second pass could take minutes
        predicted = [model.labels[best] for best in probabilities.argmax(1)]
    else:
        predicted = model.predict(scored.inputs)
    costs["predictions_per_cpu_second"] = round(len(scored) / (_cpu_seconds() - cpu_started), 1)
    scores = scored.f1_scores(predicted, SETS[trial.data_set].task)
    if probabilities is not None:
        from capstext.metrics import calibration_error

        right = np.array(predicted) == np.array(scored.labels)
        scores["calibration_error"] = calibration_error(probabilities.max(1), right)
    elif trial.system not in PEER_TASKS and not trial.system.startswith((*_SLOW, "few-shot")):
        scores["calibration_error"] = model.evaluate(scored.inputs, scored.labels).calibration_error
        if SETS[trial.data_set].task == "spans":
            scores["span_calibration_error"] = _span_calibration_error(model, scored)
    return {"trial": asdict(trial), "accuracy": scored.accuracy(predicted), **scores, **costs}


def _span_calibration_error(model: Any, scored: Examples) -> float:
    """Compare the confidences of the spans that a model gives with how often they are exact."""
    from capstext.metrics import calibration_error
    from capstext.text.spans import spans_of

    confidences, right = [], []
    for sentence, tags in zip(model.annotate(scored.inputs), scored.labels, strict=True):
        true_spans = set(spans_of(tags))
        for span in sentence.spans:
            confidences.append(span.confidence)
            right.append((span.label, span.token_start, span.token_end) in true_spans)
    return calibration_error(np.array(confidences), np.array(right, bool))


def kept_training(trial: Trial, data: Path, work: Path) -> dict[str, Any]:
    """Train a slow system into `work`, unless it is there. Gives its costs and its dev scores.

    It is given the set's dev file, if there is one. A student's teacher is the `accurate` trial,
    on whole sentences.
    """
    folder, data_set = _folder(trial, work), SETS[trial.data_set]
    record = folder.with_name(f"{folder.name}.json")
    if not record.exists():
        options: dict[str, Any] = {"out": folder}
        if data_set.dev and trial.split == "test":
            dev = data_set.read(data / data_set.dev)
            options["dev"] = dev.inputs, dev.labels
        if trial.system.startswith("distilled"):
            teacher = replace(
                trial, data_set=data_set.cut_from or trial.data_set, system="accurate"
            )
            kept_training(teacher, data, work)
            options["teacher"] = _folder(teacher, work)
        train, started = data_set.split(data, trial.split)[0], time.perf_counter()
        _train(trial, train, **options)
        costs = _costs(time.perf_counter() - started, folder)
        validation = json.loads((folder / "model.json").read_text())["validation"]
        record.write_text(json.dumps({"dev": validation} | costs))
    return dict(json.loads(record.read_text()))


def _folder(trial: Trial, work: Path) -> Path:
    return work / re.sub(r"[^\w.=-]", "_", "-".join(map(str, asdict(trial).values())))


def _train(trial: Trial, train: Examples, **more: Any) -> Any:
    if trial.system in PEER_TASKS:
        name, *encoder = trial.system.split("-", 1)
        return importlib.import_module(f"benchmarks.peers.{name}").train(
            train, trial.seed, *encoder
        )
    import capstext  # only here, so that it does not count towards a peer's memory

    options = capstext_options(trial.system) | more
    return capstext.train(train.inputs, train.labels, seed=trial.seed, **options)


def _choice(manifest: Path) -> dict[str, Any]:
    """Say which preset capstext saved, and what it compared. A peer has no such file."""
    if not manifest.exists():
        return {}
    saved = json.loads(manifest.read_text())
    return {
        "preset": saved["config"]["preset"],
        "held_out": (saved["validation"] or {}).get("candidates"),
    }


def _cpu_seconds() -> float:
    children = resource.getrusage(resource.RUSAGE_CHILDREN)
    return time.process_time() + children.ru_utime + children.ru_stime


def _costs(seconds: float, folder: Path) -> dict[str, Any]:
    saved_bytes = sum(path.stat().st_size for path in folder.rglob("*") if path.is_file())
    # capstext may train in two processes, whose peaks are added.
    processes = resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN
    peak = megabytes_of_max_rss(sum(resource.getrusage(who).ru_maxrss for who in processes))
    return {
        "training_seconds": round(seconds, 2),
        "peak_megabytes": round(peak),
        "saved_megabytes": round(saved_bytes / 1e6, 2),
        **environment(),
    }
