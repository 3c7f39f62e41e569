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
from capstext.study.label_vectors import LabelVectors, encode_parts
from capstext.study.leaks import with_leaking_copies
from capstext.study.parts import Parts
from capstext.study.records import PartScores, TrialRecord, code_version
from capstext.study.typos import mistyped
from capstext.training import steps
from capstext.training.devices import find_device
from capstext.training.fitting.networks import with_weights_of
from capstext.training.job import Job, RunOptions
from capstext.training.planning.plan import make_plan
from capstext.training.planning.training_data import prepare_data
from capstext.training.recipes import choose_recipe, configs_of
from capstext.training.rows.network_texts import network_corpus

Results = dict[str, object]  # fields of a record


@dataclass(frozen=True, kw_only=True)
class Trial:
    """One training, and what is to be measured of it."""

    empty_record: TrialRecord  # which says what is trained, and has no scores yet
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
        if scores is None:
            return None
        lacks_any = (
            (self.shuffle_words and scores.shuffled_accuracy is None)
            or (self.mistype_words and scores.mistyped_accuracy is None)
            or (self.rank_words and scores.rankings is None)
        )
        return None if lacks_any else scores

    def covering(self, record: TrialRecord) -> "Trial":
        """Ask for all that a record holds as well, so that the new one can replace it."""
        assert record.dev
        return replace(
            self,
            score_test=self.score_test or record.test is not None,
            leaks_epoch=self.leaks_epoch or record.leaking_test is not None,
            shuffle_words=self.shuffle_words or record.dev.shuffled_accuracy is not None,
            mistype_words=self.mistype_words or record.dev.mistyped_accuracy is not None,
            rank_words=self.rank_words or record.dev.rankings is not None,
        )


@dataclass(frozen=True)
class TrialJob:
    """A trial with its bulky inputs, which many trials share."""

    trial: Trial
    parts: Parts
    sources: Sources


def run_trial(trial: Trial, parts: Parts, sources: Sources) -> TrialRecord:
    try:
        return _run(trial, parts, sources)
    except CapstextError as error:
        return trial.empty_record.failed(str(error))
    except Exception as error:  # one trial's fault must not end the study
        return trial.empty_record.failed(f"{type(error).__name__}: {error}")


def _run(trial: Trial, parts: Parts, sources: Sources) -> TrialRecord:
    _prepare_process()
    torch.set_num_threads(1)
    versions = {name: version(name) for name in ("torch", "onnxruntime")}
    system, device = f"{platform.system()} {platform.machine()}", str(find_device(trial.device))
    environment = {"capstext": code_version(), **versions, "system": system, "device": device}
    protocol = _train_label_vectors if trial.empty_record.label_vector else _train_model
    results = protocol(trial, parts, sources)
    return trial.empty_record.model_copy(update=results | {"environment": environment})


@contextmanager
def _timed(results: Results) -> Iterator[None]:
    """Add the time that the block takes to `results`."""
    started, cpu_started = time.perf_counter(), time.process_time()
    yield
    results["training_seconds"] = round(time.perf_counter() - started, 3)
    results["cpu_seconds"] = round(time.process_time() - cpu_started, 3)


def _train_label_vectors(trial: Trial, parts: Parts, sources: Sources) -> Results:
    assert trial.empty_record.label_vector
    train, dev, test = encode_parts(parts, sources)
    results: Results = {}
    with _timed(results):
        model = LabelVectors(train, trial.config.seed)
        model.fit(trial.config, trial.empty_record.label_vector)
    results["dev"] = model.scores(dev)
    return results | {"test": model.scores(test) if trial.score_test else None}


def _train_model(trial: Trial, parts: Parts, sources: Sources) -> Results:
    train, config = parts.train, trial.config
    epochs: list[Network] = []  # the network after each, if the test data is to choose one
    results: Results = {}
    with _timed(results):
        if trial.empty_record.leaks_copies:
            train = with_leaking_copies(parts, config, sources)
            config = config.model_copy(update={"augment": "none"})
        keep = (lambda network: epochs.append(deepcopy(network))) if trial.leaks_epoch else None
        settings = config.model_dump(exclude_unset=True) | {"preset": config.preset}
        job = Job(corpus=train, settings=settings, dev=parts.dev)
        data = prepare_data(job)
        (config,) = configs_of(choose_recipe(job, data))  # a trial names its preset
        plan = make_plan(job, data, config)
        run = steps.start(
            plan, steps.load(plan, sources), RunOptions(device=trial.device), "", keep
        )
        bundle = steps.finish(run)
    results |= {
        "dev": _score(bundle, parts.dev, trial),
        "test": _score(bundle, parts.test, trial) if trial.score_test else None,
        "history": bundle.manifest.history,
    }
    if epochs:
        models = [bundle.with_network(with_weights_of(bundle.network, each)) for each in epochs]
        accuracies = [_score(model, parts.test).accuracy for model in models]
        best = models[accuracies.index(max(accuracies))]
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
    """Score a model, with the further measures that the trial `probes` asks for."""
    pipeline = Pipeline(bundle)
    output = pipeline.output
    corpus = output.to_score(corpus)
    started = time.perf_counter()
    scored = pipeline.held_out(corpus)
    right = output.outcomes(scored).right
    seconds = time.perf_counter() - started
    result = output.evaluate(scored)
    shuffled_accuracy = mistyped_accuracy = None
    read = network_corpus(corpus, pipeline.manifest)  # a probe would hide where a quote starts
    if probes and probes.shuffle_words:
        shuffled_accuracy = output.evaluate(pipeline.held_out(corpus, shuffled=True)).accuracy
    if probes and probes.mistype_words:
        mistyped_accuracy = output.evaluate(pipeline.held_out(mistyped(read))).accuracy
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
        rankings=rankings(pipeline, read.texts()) if probes and probes.rank_words else None,
    )
