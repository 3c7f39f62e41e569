"""Prediction on one thread, from raw strings or tokens to labels.

Each repeat loads the model afresh, perhaps warms it up, and then times, once, text that this model
object has never seen.
"""

import random
import statistics
import time
from collections.abc import Callable
from functools import partial
from itertools import islice
from typing import Any
from unittest.mock import patch

from benchmarks.datasets import SETS
from benchmarks.speed.figures import Figure, in_turn, seconds
from benchmarks.speed.workbench import Workbench
from capstext import native

_MINILM_STRIDE = 25  # it is too slow to run on every sentence
_SINGLE_SENTENCES, _ENCODED_TEXTS = 500, 128


def classifier(bench: Workbench) -> list[Figure]:
    texts = bench.training_part("subj").inputs
    known, rate = _same_words(texts), partial(_rate, bench, "sst2", texts)
    probes = {
        "cold": partial(rate, "capstext", []),
        "cold fastText": partial(rate, "fastText", []),
        "warm": partial(rate, "capstext", known),
        "fastText": partial(rate, "fastText", known),
        "plain": partial(_without_native_code, rate, "capstext", known),
        "MiniLM": partial(_rate, bench, "sst2", texts[::_MINILM_STRIDE], "MiniLM", known[:64]),
    }
    rates = in_turn(probes, bench.repeats)
    floor = len(texts) / bench.floor_seconds("sst2", texts)

    def figure(title: str, ours: str, name: str, peer: str, least: float | None) -> Figure:
        return Figure(title, "sentences/s", rates[ours], name, rates[peer], least, floor=floor)

    return [
        figure("Classifier, freshly loaded", "cold", "fastText", "cold fastText", 0.4),
        figure("Classifier, known words", "warm", "fastText", "fastText", 0.6),
        figure("Classifier, known words", "warm", "MiniLM int8", "MiniLM", 30),
        figure("The same without native code", "plain", "fastText", "fastText", None),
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


def few_shot(bench: Workbench) -> list[Figure]:
    from benchmarks.peers.logistic import ENCODERS, SentenceTransformer

    data_set = "banking77-770"
    texts = SETS[data_set].split(bench.data, "dev")[1].inputs
    texts = texts[:: len(texts) // _ENCODED_TEXTS]
    encoders = [
        (SentenceTransformer(name, device="cpu"), prefix)
        for name, prefix in map(ENCODERS.get, ("minilm", "e5-base"))
    ]

    def encode(texts: list[str]) -> list[Any]:
        return [encoder.encode([prefix + text for text in texts]) for encoder, prefix in encoders]

    probes = {
        "capstext": partial(_rate, bench, data_set, texts, "few-shot", ["warm"]),
        "peer": lambda: len(texts) / _seconds(encode, ["warm"], texts),
    }
    ours, peer = in_turn(probes, bench.repeats).values()
    return [Figure("few-shot", "sentences/s", ours, "sentence-transformers", peer, at_least=2)]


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
        figure("Tagger", peer_name="CRFsuite", peer=rates["CRFsuite"], at_least=4),
        figure("Tagger", peer_name="spaCy", peer=rates["spaCy"], at_least=5),
        figure(
            "Tagger, freshly loaded",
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


def _rate(
    bench: Workbench, data_set: str, texts: list[str], system: str, warm_up: list[str]
) -> float:
    return len(texts) / _seconds(_predictor(bench, system, data_set), warm_up, texts)


def _predictor(bench: Workbench, system: str, data_set: str) -> Callable[[list[Any]], Any]:
    model = bench.load(system, data_set)
    # These sets are already tokenised, so fastText is timed without our preparation in Python.
    predict: Callable[[list[Any]], Any] = (model.model if system == "fastText" else model).predict
    return predict


def _seconds(predict: Callable[[list[Any]], Any], warm_up: list[Any], timed: list[Any]) -> float:
    if warm_up:
        predict(warm_up)
    return seconds(lambda: predict(timed))
