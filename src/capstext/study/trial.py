"""Train and score one model. A trial carries all that it needs, so it can run on any machine."""

import logging
import platform
import time
from dataclasses import dataclass
from functools import cache
from importlib.metadata import version
from statistics import fmean

import torch

from capstext.config import Config
from capstext.data.corpus import Corpus
from capstext.errors import CapstextError
from capstext.families.sources import Sources
from capstext.inference.pipeline import Pipeline
from capstext.nn import dynamic_routing
from capstext.storage.bundle import Bundle
from capstext.study.parts import Parts
from capstext.study.records import PartScores, TrialRecord, code_version
from capstext.training.devices import find_device
from capstext.training.plan import Run, plan
from capstext.training.trainer import Trainer


@dataclass(frozen=True)
class Trial:
    request: TrialRecord
    config: Config
    score_test: bool
    shuffle_words: bool
    device: str

    def is_met_by(self, record: TrialRecord) -> bool:
        scores = record.test if self.score_test else record.dev
        return scores is not None and not (self.shuffle_words and scores.shuffled_accuracy is None)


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
    device = find_device(trial.device)
    started = time.perf_counter()
    planned = plan(parts.train, trial.config, dev=parts.dev)
    bundle = Trainer(planned, Run(device=trial.device, sources=sources)).train().bundle
    results = {
        "training_seconds": round(time.perf_counter() - started, 3),
        "dev": _score(bundle, parts.dev, trial.shuffle_words),
        "test": _score(bundle, parts.test, trial.shuffle_words) if trial.score_test else None,
        "history": bundle.manifest.history,
        "environment": {"capstext": code_version()}
        | {name: version(name) for name in ("torch", "onnxruntime")}
        | {"system": f"{platform.system()} {platform.machine()}", "device": str(device)},
    }
    return trial.request.model_copy(update=results)


@cache
def _prepare_process() -> None:
    """Keep notices off the terminal, and the loading of kernels out of the first trial's time."""
    logger = logging.getLogger("capstext")
    logger.handlers = [logging.NullHandler()]
    logger.propagate = False
    weight = torch.ones(32, 8, 8, 8, requires_grad=True)
    dynamic_routing(torch.ones(64, 32, 8), weight).sum().backward()  # type: ignore[no-untyped-call]


def _score(bundle: Bundle, corpus: Corpus, shuffle_words: bool) -> PartScores:
    pipeline = Pipeline(bundle)
    output, shuffled_accuracy = pipeline.output, None
    corpus = output.to_score(corpus)
    started = time.perf_counter()
    right = output.outcomes(scored := pipeline.held_out(corpus)).right
    seconds, result = time.perf_counter() - started, output.evaluate(scored)
    if shuffle_words:
        shuffled_accuracy = output.evaluate(pipeline.held_out(corpus, shuffled=True)).accuracy
    return PartScores(
        count=result.count,
        accuracy=result.accuracy,
        precision=fmean(label.precision for label in result.per_label.values()),
        recall=fmean(label.recall for label in result.per_label.values()),
        f1=result.macro_f1,
        prediction_seconds=round(seconds, 4),
        right=PartScores.pack(right),
        shuffled_accuracy=shuffled_accuracy,
    )
