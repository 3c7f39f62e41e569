"""Train and score one model. A trial carries all that it needs, so it can run on any machine."""

import logging
import platform
import time
from collections.abc import Iterator
from contextlib import contextmanager
from copy import deepcopy
from dataclasses import dataclass, replace
from functools import cache
from importlib.metadata import version
from statistics import fmean
from typing import Any

import torch

from capstext.config import Config
from capstext.data.corpus import Corpus
from capstext.errors import CapstextError
from capstext.families.sources import Sources
from capstext.inference.pipeline import Pipeline
from capstext.nn import dynamic_routing
from capstext.nn.networks import Network
from capstext.storage.bundle import Bundle
from capstext.study.faithfulness import rankings
from capstext.study.label_vectors import LabelVectors, encoded
from capstext.study.leaks import with_leaking_copies
from capstext.study.parts import Parts
from capstext.study.records import PartScores, TrialRecord, code_version
from capstext.study.typos import mistyped
from capstext.training.devices import find_device
from capstext.training.fit import with_network
from capstext.training.plan import Run, plan
from capstext.training.trainer import Trainer

Results = dict[str, object]  # fields of a record
# What a spec may ask for, and the field of the scores that holds it.
_PROBES = {
    "shuffle_words": "shuffled_accuracy",
    "mistype_words": "mistyped_accuracy",
    "rank_words": "rankings",
}


@dataclass(frozen=True)
class Trial:
    request: TrialRecord
    config: Config
    score_test: bool
    shuffle_words: bool
    mistype_words: bool
    rank_words: bool
    leaks_epoch: bool
    device: str

    def scores_in(self, record: TrialRecord) -> PartScores | None:
        """Return the scores that this trial is judged on, unless the record lacks any of them."""
        test = record.leaking_test if self.leaks_epoch else record.test
        scores = test if self.score_test else record.dev
        asked = (field for probe, field in _PROBES.items() if getattr(self, probe))
        return scores if scores and all(getattr(scores, f) is not None for f in asked) else None

    def keeping(self, record: TrialRecord) -> "Trial":
        """Ask for all that a record holds as well, so that the new one can replace it."""
        held: dict[str, Any] = {
            probe: True
            for probe, field in _PROBES.items()
            if getattr(record.dev, field) is not None
        }
        return replace(
            self,
            score_test=self.score_test or record.test is not None,
            leaks_epoch=self.leaks_epoch or record.leaking_test is not None,
            **held,
        )


@dataclass(frozen=True)
class Job:
    """A trial with its bulky inputs, which many trials share."""

    trial: Trial
    parts: Parts
    sources: Sources


def run_trial(trial: Trial, parts: Parts, sources: Sources) -> TrialRecord:
    try:
        return _run(trial, parts, sources)
    except CapstextError as error:
        return trial.request.failed(str(error))
    except Exception as error:  # one trial's fault must not end the study
        return trial.request.failed(f"{type(error).__name__}: {error}")


def _run(trial: Trial, parts: Parts, sources: Sources) -> TrialRecord:
    _prepare_process()
    torch.set_num_threads(1)
    versions = {name: version(name) for name in ("torch", "onnxruntime")}
    system, device = f"{platform.system()} {platform.machine()}", str(find_device(trial.device))
    environment = {"capstext": code_version(), **versions, "system": system, "device": device}
    protocol = _of_label_vectors if trial.request.label_vector else _of_model
    results = protocol(trial, parts, sources)
    return trial.request.model_copy(update=results | {"environment": environment})


@contextmanager
def _timed(results: Results) -> Iterator[None]:
    started, cpu_started = time.perf_counter(), time.process_time()
    yield
    results["training_seconds"] = round(time.perf_counter() - started, 3)
    results["cpu_seconds"] = round(time.process_time() - cpu_started, 3)


def _of_label_vectors(trial: Trial, parts: Parts, sources: Sources) -> Results:
    assert trial.request.label_vector
    train, dev, test = encoded(parts, sources)
    with _timed(results := Results()):
        model = LabelVectors(train, trial.config, trial.request.label_vector)
    results["dev"] = model.scores(dev)
    return results | {"test": model.scores(test) if trial.score_test else None}


def _of_model(trial: Trial, parts: Parts, sources: Sources) -> Results:
    train, config, epochs = parts.train, trial.config, list[Network]()
    with _timed(results := Results()):
        if trial.request.leaks_copies:
            train = with_leaking_copies(parts, config, sources)
            config = config.model_copy(update={"augment": "none"})
        keep = (lambda network: epochs.append(deepcopy(network))) if trial.leaks_epoch else None
        run = Run(device=trial.device, sources=sources)
        bundle = Trainer(plan(train, config, dev=parts.dev), run, keep).train().bundle
    results |= {
        "dev": _score(bundle, parts.dev, trial),
        "test": _score(bundle, parts.test, trial) if trial.score_test else None,
        "history": bundle.manifest.history,
    }
    if epochs:
        accuracies = [_score(with_network(bundle, each), parts.test).accuracy for each in epochs]
        best = with_network(bundle, epochs[accuracies.index(max(accuracies))])
        results["leaking_accuracies"] = tuple(accuracies)
        results["leaking_test"] = _score(best, parts.test, trial)
    return results


@cache
def _prepare_process() -> None:
    """Keep notices off the terminal, and the loading of kernels out of the first trial's time."""
    logger = logging.getLogger("capstext")
    logger.handlers = [logging.NullHandler()]
    logger.propagate = False
    weight = torch.ones(32, 8, 8, 8, requires_grad=True)
    dynamic_routing(torch.ones(64, 32, 8), weight).sum().backward()  # type: ignore[no-untyped-call]


def _score(bundle: Bundle, corpus: Corpus, probes: Trial | None = None) -> PartScores:
    pipeline = Pipeline(bundle)
    output, shuffled_accuracy, mistyped_accuracy = pipeline.output, None, None
    corpus = output.to_score(corpus)
    started = time.perf_counter()
    right = output.outcomes(scored := pipeline.held_out(corpus)).right
    seconds, result = time.perf_counter() - started, output.evaluate(scored)
    if probes and probes.shuffle_words:
        shuffled_accuracy = output.evaluate(pipeline.held_out(corpus, shuffled=True)).accuracy
    if probes and probes.mistype_words:
        mistyped_accuracy = output.evaluate(pipeline.held_out(mistyped(corpus))).accuracy
    return PartScores(
        count=result.count,
        accuracy=result.accuracy,
        precision=fmean(label.precision for label in result.per_label.values()),
        recall=fmean(label.recall for label in result.per_label.values()),
        f1=result.macro_f1,
        prediction_seconds=round(seconds, 4),
        right=PartScores.pack(right),
        shuffled_accuracy=shuffled_accuracy,
        mistyped_accuracy=mistyped_accuracy,
        micro_f1=result.micro_f1,
        rankings=rankings(pipeline, corpus.inputs) if probes and probes.rank_words else None,
    )
