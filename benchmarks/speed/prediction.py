"""Prediction on one thread, from raw strings or tokens to labels.

Each repeat loads the model afresh, perhaps warms it up, and then times, once, text that this model
object has never seen.
"""

import random
import statistics
import time
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from itertools import islice
from typing import Any
from unittest.mock import patch

import capstext
from benchmarks.datasets import SETS
from benchmarks.peers import crfsuite
from benchmarks.speed.figures import Figure, in_turn, seconds
from benchmarks.speed.workbench import Workbench
from benchmarks.trade_off import DATA_SET
from capstext import native

_MINILM_STRIDE = 25  # it is too slow to run on every sentence
_SINGLE_SENTENCES = 500
_ENCODED_STRIDE = 8  # it leaves 385 of Banking77's test texts, enough that little is padding


def classifier(bench: Workbench) -> list[Figure]:
    texts = bench.training_part("subj").inputs
    known, rate = _same_words(texts), partial(_rate, bench, "sst2", texts)
    probes = {
        "cold": partial(rate, "capstext", []),
        "cold fastText": partial(rate, "fastText-10", []),
        "cold AVX2": partial(_with_avx2, rate, "capstext", []),
        "warm": partial(rate, "capstext", known),
        "fastText": partial(rate, "fastText-10", known),
        "AVX2": partial(_with_avx2, rate, "capstext", known),
        "plain": partial(_without_native_code, rate, "capstext", known),
        "MiniLM": partial(_rate, bench, "sst2", texts[::_MINILM_STRIDE], "MiniLM", known[:64]),
    }
    rates = in_turn(probes, bench.repeats)

    def figure(title: str, ours: str, peer: str, least: float | None = None) -> Figure:
        name = "MiniLM, int8" if peer == "MiniLM" else "fastText"
        return Figure(title, "sentences/s", rates[ours], name, rates[peer], least)

    floor = len(texts) / bench.floor_seconds("sst2", texts)
    return [
        replace(figure("Classifier, freshly loaded", "cold", "cold fastText", 0.6), floor=floor),
        figure("The same with AVX2 alone", "cold AVX2", "cold fastText", 0.6),
        replace(figure("Classifier, known words", "warm", "fastText", 1), floor=floor),
        figure("The same", "warm", "MiniLM", 30),
        figure("The same with AVX2 alone", "AVX2", "fastText", 1),
        figure("The same without native code", "plain", "fastText"),
    ]


def student(bench: Workbench) -> list[Figure]:
    rate = partial(_rate, bench, "sst2", bench.training_part("subj").inputs)
    probes = {system: partial(rate, system, []) for system in ("student", "capstext")}
    ours, plain = in_turn(probes, bench.repeats).values()
    return [Figure("Student, freshly loaded", "sentences/s", ours, "without a teacher", plain)]


def many_labels(bench: Workbench) -> list[Figure]:
    texts = bench.training_part("banking77").inputs
    rate, known = partial(_rate, bench, "banking77-770", texts), _same_words(texts)

    def microseconds(system: str) -> float:
        return 1e6 / rate(system, known)

    probes = {system: partial(microseconds, system) for system in ("1000-labels", "10-labels")}
    many, few = in_turn(probes, bench.repeats).values()
    return [Figure("1,000 labels", "µs a sentence", many, "10 labels", few, at_most=2)]


def explaining(bench: Workbench) -> list[Figure]:
    training, texts = (part.inputs for part in SETS["sst2"].split(bench.data, "test"))

    def microseconds(method: str) -> float:
        call = getattr(bench.load("capstext", "sst2"), method)
        return 1e6 * _seconds(call, training, texts) / len(texts)

    probes = {method: partial(microseconds, method) for method in ("explain", "predict")}
    ours, peer = in_turn(probes, bench.repeats).values()
    return [Figure("Explaining", "µs a sentence", ours, "predicting", peer, at_most=3)]


def few_shot(bench: Workbench) -> list[Figure]:
    texts = SETS[DATA_SET].split(bench.data, "test")[1].inputs[::_ENCODED_STRIDE]
    rate = partial(_rate, bench, DATA_SET, texts, warm_up=["warm"])
    probes = {
        "capstext": partial(rate, "few-shot"),
        "peer": lambda: 1 / sum(1 / rate(encoder) for encoder in ("MiniLM", "e5-base")),
    }
    ours, peer = in_turn(probes, bench.long_repeats).values()
    return [Figure("`few-shot`", "sentences/s", ours, "its two encoders, int8", peer)]


def peers(bench: Workbench) -> list[Figure]:
    """Give the rates for `benchmarks.trade_off`. Each system first reads training texts."""
    training, texts = (part.inputs for part in SETS[DATA_SET].split(bench.data, "test"))
    few = texts[::_ENCODED_STRIDE]

    def at_effort(effort: str, timed: list[str], warm_up: list[str]) -> float:
        model = capstext.load(bench.folder("default", DATA_SET), effort=effort)
        return len(timed) / _seconds(model.predict, warm_up, timed)

    quick = {"quick": partial(at_effort, "quick", texts, training)}
    for system in "fastText-10", "fastText-100", "model2vec", "SVM":
        quick[system] = partial(_rate, bench, DATA_SET, texts, system, training)
    slow = {each: partial(at_effort, each, few, training[:16]) for each in ("balanced", "best")}
    for system in "MiniLM", "e5-small", "e5-base":
        slow[system] = partial(_rate, bench, DATA_SET, few, system, training[:16])
    rates = in_turn(quick, bench.repeats) | in_turn(slow, bench.long_repeats)
    return [Figure(name, "sentences/s", rate) for name, rate in rates.items()]


def tagger(bench: Workbench) -> list[Figure]:
    training, test = (part.inputs for part in SETS["gd-100"].split(bench.data, "test"))
    tokens = sum(map(len, test))
    ready = [list(map(crfsuite.features, part)) for part in (training, test)]

    def rate(system: str, warm_up: list[list[str]]) -> float:
        return tokens / _seconds(_predictor(bench, system, "gd-100"), warm_up, test)

    probes = {
        "warm": partial(rate, "capstext", training),
        "tag": lambda: tokens / _seconds(bench.load("CRFsuite", "gd-100").tag, *ready),
        "AVX2": partial(_with_avx2, rate, "capstext", training),
        "cold": partial(rate, "capstext", []),
        "CRFsuite": partial(rate, "CRFsuite", training),
        "spaCy": partial(rate, "spaCy", training[:100]),
    }
    rates = in_turn(probes, bench.repeats)

    def figure(title: str, ours: str, name: str, peer: str, least: float | None = None) -> Figure:
        return Figure(title, "tokens/s", rates[ours], name, rates[peer], least)

    alone, floor = "CRFsuite's `tag` alone", tokens / bench.floor_seconds("gd-100", test)
    return [
        replace(figure("Tagger", "warm", alone, "tag", 2.5), floor=floor),
        figure("The same", "warm", "CRFsuite, with Python features", "CRFsuite"),
        figure("The same", "warm", "spaCy", "spaCy", 5),
        figure("The same with AVX2 alone", "AVX2", alone, "tag", 2.5),
        figure("Tagger, freshly loaded", "cold", alone, "tag"),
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
    probes["plain"] = partial(_without_native_code, median_microseconds, "capstext")
    ours, peer, plain = in_turn(probes, bench.repeats).values()
    floor = 1e6 * bench.floor_seconds("sst2", texts) / len(texts)
    figure = partial(Figure, "One sentence", "µs", ours, floor=floor)
    return [figure("TF-IDF", peer, at_most=1), figure("without native code", plain, at_most=0.33)]


def _same_words(texts: list[str]) -> list[str]:
    """Deal the texts' words out at random, into other sentences of the same lengths."""
    words = " ".join(texts).split()
    dealt = iter(random.Random(0).sample(words, len(words)))
    return [" ".join(islice(dealt, len(text.split()))) for text in texts]


def _without_native_code(probe: Callable[..., float], *arguments: Any) -> float:
    with patch.object(native, "is_on", False):
        return probe(*arguments)


def _with_avx2(probe: Callable[..., float], *arguments: Any) -> float:
    """On a processor without AVX2, this changes nothing."""
    usual = native.core.instructions()
    native.core.instructions("avx2")
    try:
        return probe(*arguments)
    finally:
        native.core.instructions(usual)


def _rate(
    bench: Workbench, data_set: str, texts: list[str], system: str, warm_up: list[str]
) -> float:
    return len(texts) / _seconds(_predictor(bench, system, data_set), warm_up, texts)


def _predictor(bench: Workbench, system: str, data_set: str) -> Callable[[list[Any]], Any]:
    model = bench.load(system, data_set)
    # SST-2 and Subj are already tokenised, so fastText needs no preparation in Python for them.
    is_bare = system.startswith("fastText") and data_set == "sst2"
    predict: Callable[[list[Any]], Any] = (model.model if is_bare else model).predict
    return predict


def _seconds(predict: Callable[[list[Any]], Any], warm_up: list[Any], timed: list[Any]) -> float:
    if warm_up:
        predict(warm_up)
    return seconds(lambda: predict(timed))
