"""Train and score one system on one data set with one seed."""

import contextlib
import importlib
import json
import re
import resource
import tempfile
import time
from dataclasses import asdict, dataclass, replace
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.datasets import RARE_SHARE, SETS, Examples
from benchmarks.reporting import environment, megabytes_of_max_rss

PEER_TASKS = {
    **dict.fromkeys(["fasttext", "fasttext-10"], ("classify", "few labels")),
    "svm": ("classify", "few labels", "label sets"),
    "crfsuite": ("tag", "spans"),
    **dict.fromkeys(["logistic-minilm", "logistic-e5-small", "logistic-e5-base"], ("few labels",)),
    **dict.fromkeys(["setfit-short", "setfit-default", "model2vec"], ("few labels",)),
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
    task = SETS[trial.data_set].task
    record = {"trial": asdict(trial), **costs}
    if trial.system in PEER_TASKS:
        model.predict(scored.inputs[:1])  # some load their weights only now
        cpu_started = _cpu_seconds()
        predicted = model.predict(scored.inputs)
        return record | _rate(scored, cpu_started) | _scores(scored, predicted, task)
    if costs.get("preset") == "auto":
        record |= _other_efforts(model, scored, trial.data_set)
    return record | capstext_scores(model, scored, trial.data_set, "balanced")


def _other_efforts(model: Any, scored: Examples, name: str) -> dict[str, Any]:
    """Score and time the other efforts, and any part that is few-shot's, in the same run."""
    from capstext.inference.model import pipeline_of

    quick, *_, last = pipeline_of(model).bundle.parts
    record = {
        "efforts": {each: capstext_scores(model, scored, name, each) for each in ("quick", "best")},
        "quick_rows": len(quick.network.arrays["text_hashes"]),
        "encoder_rows": len(last.network.arrays["text_hashes"]),
    }
    if few_shot := few_shot_part(model):
        record["few_shot_part"] = capstext_scores(few_shot, scored, name, "best")
    return record


def few_shot_part(model: Any) -> Any:
    """Return the default's last part as a model, if it has few-shot's own encoder."""
    import capstext
    from capstext.families.few_shot import FewShotClassifier
    from capstext.inference.model import pipeline_of

    last = pipeline_of(model).bundle.parts[-1]
    encoders = re.sub(r"hf:|@\w+", "", last.manifest.config.encoder or "")
    return capstext.Model(last) if encoders in FewShotClassifier.encoders[None] else None


def capstext_scores(model: Any, scored: Examples, name: str, effort: str) -> dict[str, float]:
    """Predict once, since an encoder could take minutes for a second pass."""
    from capstext.metrics import calibration_error

    data_set = SETS[name]
    model.predict(scored.inputs[:1], effort="best" if effort == "balanced" else effort)
    cpu_started = _cpu_seconds()
    found = model.annotate(scored.inputs, effort=effort)
    scores = _rate(scored, cpu_started)
    if data_set.task == "marked spans":
        spans = [frozenset((x.start, x.end, x.label) for x in each.spans) for each in found]
        return scores | _scores(scored, spans, data_set.task)
    if data_set.task == "label sets":
        predicted = [each.labels for each in found]
        pairs = zip(predicted, scored.labels, strict=True)
        right = [label in true for given, true in pairs for label in given]
    elif data_set.task in ("tag", "spans"):
        predicted = [each.tags for each in found]
        right = [a == b for a, b in zip(chain(*predicted), chain(*scored.labels), strict=True)]
    else:
        predicted = [each.label for each in found]
        right = [a == b for a, b in zip(predicted, scored.labels, strict=True)]
    confidences = [x for each in found for x in each.get("confidences", [each.get("confidence")])]
    scores["calibration_error"] = calibration_error(np.array(confidences), np.array(right, bool))
    if data_set.task == "spans":
        scores["span_calibration_error"] = _span_calibration_error(found, scored)
    if data_set.rare:
        scores |= _rare_scores(found, scored, data_set.rare)
    return scores | _scores(scored, predicted, data_set.task)


def _scores(scored: Examples, predicted: list[Any], task: str) -> dict[str, float]:
    return {"accuracy": scored.accuracy(predicted), **scored.f1_scores(predicted, task)}


def _rate(scored: Examples, cpu_started: float) -> dict[str, float]:
    return {"predictions_per_cpu_second": round(len(scored) / (_cpu_seconds() - cpu_started), 1)}


def _rare_scores(found: list[Any], scored: Examples, rare: str) -> dict[str, float]:
    """Score the rarer of two labels, beside the best threshold on the same probabilities.

    All its scored examples are kept, each with a weight that makes them as rare as in training.
    """
    from sklearn.metrics import f1_score, precision_recall_curve, recall_score

    is_rare = np.array(scored.labels) == rare
    is_given = np.array([each.label == rare for each in found])
    confidences = np.array([each.confidence for each in found])
    probabilities = np.where(is_given, confidences, 1 - confidences)
    weights = np.where(is_rare, RARE_SHARE / is_rare.mean(), (1 - RARE_SHARE) / (~is_rare).mean())
    precisions, recalls, _ = precision_recall_curve(is_rare, probabilities, sample_weight=weights)
    f1s = 2 * precisions * recalls / (precisions + recalls).clip(1e-9)
    return {
        "rare_f1": float(f1_score(is_rare, is_given, sample_weight=weights)),
        "rare_recall": float(recall_score(is_rare, is_given)),
        "best_rare_f1": float(f1s.max()),
    }


def _span_calibration_error(found: list[Any], scored: Examples) -> float:
    """Compare the confidences of the spans that a model gives with how often they are exact."""
    from capstext.metrics import calibration_error
    from capstext.text.spans import spans_of

    confidences, right = [], []
    for sentence, tags in zip(found, scored.labels, strict=True):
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
        name, *variant = trial.system.split("-", 1)
        return importlib.import_module(f"benchmarks.peers.{name}").train(
            train, trial.seed, *variant
        )
    import capstext  # only here, so that it does not count towards a peer's memory

    options = capstext_options(trial.system) | more
    if SETS[trial.data_set].task == "marked spans":
        pairs = zip(train.inputs, train.labels, strict=True)
        records = [{"text": text, "label": sorted(map(list, spans))} for text, spans in pairs]
        return capstext.train(records, seed=trial.seed, **options)
    return capstext.train(train.inputs, train.labels, seed=trial.seed, **options)


def _choice(manifest: Path) -> dict[str, Any]:
    """Say which preset capstext saved, and with how many parts. A peer has no such file."""
    if not manifest.exists():
        return {}
    saved = json.loads(manifest.read_text())
    return {
        "preset": "auto" if saved["blend"] else saved["config"]["preset"],
        "parts": 1 + len(saved.get("later_parts", ())),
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
