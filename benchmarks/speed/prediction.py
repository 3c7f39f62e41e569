"""Prediction on one thread, from raw strings or tokens to labels.

Each repeat loads the model afresh, warms it up on its own training text, and then times, once,
text that this model object has never seen.
"""

import statistics
import time
from collections.abc import Callable
from functools import partial
from typing import Any

from benchmarks.datasets import SETS
from benchmarks.speed.figures import Figure, in_turn, seconds
from benchmarks.speed.workbench import Workbench

_MINILM_STRIDE = 25  # it is too slow to run on every sentence
_SINGLE_SENTENCES = 500


def classifier(bench: Workbench) -> list[Figure]:
    training, texts = bench.training_part("sst2").inputs, bench.training_part("subj").inputs

    def rate(system: str, warm_up: list[str], timed: list[str]) -> float:
        return len(timed) / _seconds(_predictor(bench, system, "sst2"), warm_up, timed)

    probes = {
        "warm": partial(rate, "capstext", training, texts),
        "cold": partial(rate, "capstext", [], texts),
        "fastText": partial(rate, "fastText", training, texts),
        "cold fastText": partial(rate, "fastText", [], texts),
        "MiniLM": partial(rate, "MiniLM", training[:64], texts[::_MINILM_STRIDE]),
    }
    rates = in_turn(probes, bench.repeats)
    floor = len(texts) / bench.floor_seconds("sst2", texts)
    figure = partial(Figure, unit="sentences/s", ours=rates["warm"], floor=floor)
    return [
        figure("Classifier", peer_name="fastText", peer=rates["fastText"], at_least=0.2),
        figure("Classifier", peer_name="MiniLM int8", peer=rates["MiniLM"], at_least=30),
        figure(
            "Classifier, no warm-up",
            ours=rates["cold"],
            peer_name="fastText",
            peer=rates["cold fastText"],
        ),
    ]


def student(bench: Workbench) -> list[Figure]:
    training, texts = bench.training_part("sst2").inputs, bench.training_part("subj").inputs

    def rate(system: str, warm_up: list[str]) -> float:
        return len(texts) / _seconds(_predictor(bench, system, "sst2"), warm_up, texts)

    def figure(title: str, warm_up: list[str]) -> Figure:
        probes = {system: partial(rate, system, warm_up) for system in ("student", "capstext")}
        ours, plain = in_turn(probes, bench.repeats).values()
        return Figure(title, "sentences/s", ours, "without a teacher", plain)

    return [figure("Student", training), figure("Student, every word cached", texts)]


def tagger(bench: Workbench) -> list[Figure]:
    training, test = (part.inputs for part in SETS["gd-100"].split(bench.data, "test"))
    tokens = sum(map(len, test))

    def rate(system: str, warm_up: list[list[str]]) -> float:
        return tokens / _seconds(_predictor(bench, system, "gd-100"), warm_up, test)

    probes = {
        "warm": partial(rate, "capstext", training),
        "cold": partial(rate, "capstext", []),
        "CRFsuite": partial(rate, "CRFsuite", training),
        "cold CRFsuite": partial(rate, "CRFsuite", []),
        "spaCy": partial(rate, "spaCy", training),
    }
    rates = in_turn(probes, bench.repeats)
    floor = tokens / bench.floor_seconds("gd-100", test)
    figure = partial(Figure, unit="tokens/s", ours=rates["warm"], floor=floor)
    return [
        figure("Tagger", peer_name="CRFsuite", peer=rates["CRFsuite"], at_least=1),
        figure("Tagger", peer_name="spaCy", peer=rates["spaCy"], at_least=5),
        figure(
            "Tagger, no warm-up",
            ours=rates["cold"],
            peer_name="CRFsuite",
            peer=rates["cold CRFsuite"],
        ),
    ]


def one_sentence(bench: Workbench) -> list[Figure]:
    training, texts = bench.training_part("sst2").inputs, bench.training_part("subj").inputs
    texts = texts[:: len(texts) // _SINGLE_SENTENCES]

    def median_microseconds(system: str) -> float:
        predict = _predictor(bench, system, "sst2")
        predict(training)
        times = []
        for text in texts:
            started = time.perf_counter()
            predict([text])
            times.append(time.perf_counter() - started)
        return 1e6 * statistics.median(times)

    probes = {system: partial(median_microseconds, system) for system in ("capstext", "TF-IDF")}
    ours, peer = in_turn(probes, bench.repeats).values()
    floor = 1e6 * bench.floor_seconds("sst2", texts) / len(texts)
    return [Figure("One sentence", "µs", ours, "TF-IDF", peer, at_most=1, floor=floor)]


def _predictor(bench: Workbench, system: str, data_set: str) -> Callable[[list[Any]], Any]:
    model = bench.load(system, data_set)
    # These sets are already tokenised, so fastText is timed without our preparation in Python.
    predict: Callable[[list[Any]], Any] = (model.model if system == "fastText" else model).predict
    return predict


def _seconds(predict: Callable[[list[Any]], Any], warm_up: list[Any], timed: list[Any]) -> float:
    if warm_up:
        predict(warm_up)
    return seconds(lambda: predict(timed))
