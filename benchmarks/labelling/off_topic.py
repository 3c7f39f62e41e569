"""How well novelty, and confidence, tell off-topic texts from ordinary ones."""

import random
from collections import defaultdict
from statistics import fmean

from sklearn.metrics import roc_auc_score

from benchmarks.datasets import SETS, Examples
from benchmarks.labelling.encodings import Bench

TRAINING_SENTENCES = {"short": 1, "long": 5}  # which gives two texts of each label
_SCORED_SENTENCES, _SCORED_TEXTS = (1, 3, 10, 30), 60


def novelty(bench: Bench, name: str, preset: str, seed: int) -> dict[str, float]:
    train, scored = SETS[name].split(bench.data, bench.split)
    model = bench.train(train, preset, seed)
    usual, odd = (model.annotate(x, max_novelty=0.95) for x in (scored.inputs, bench.off_topic()))
    is_odd = [False] * len(usual) + [True] * len(odd)
    return {
        "AUROC of novelty": 100 * roc_auc_score(is_odd, [x.novelty for x in usual + odd]),
        "of confidence": 100 * roc_auc_score(is_odd, [-x.confidence for x in usual + odd]),
        "ordinary answered": 100 * fmean(each.label is not None for each in usual),
        "off-topic turned away": 100 * fmean(each.label is None for each in odd),
    }


def lengths(bench: Bench, name: str, variant: str, seed: int) -> dict[str, float]:
    """Join sentences into texts of several lengths. An ordinary text's sentences share a label."""
    preset, training = variant.split(", ")
    train, scored = SETS[name].split(bench.data, bench.split)
    if TRAINING_SENTENCES[training] > 1:
        train = _in_runs(train, TRAINING_SENTENCES[training])
    # Novelty reads nothing that the network learns.
    model = bench.train(train, preset, seed, epochs=1, holdout=0)
    draw, topics, figures = random.Random(seed), list(_by_label(scored).values()), {}
    for count in _SCORED_SENTENCES:
        sources = {
            "answered": draw.choices(topics, list(map(len, topics)), k=_SCORED_TEXTS),
            "turned away": [bench.off_topic()] * _SCORED_TEXTS,
        }
        for outcome, pools in sources.items():
            texts = [_joined(draw.choices(pool, k=count)) for pool in pools]
            answered = fmean(x is not None for x in model.predict(texts, max_novelty=0.95))
            share = answered if outcome == "answered" else 1 - answered
            figures[f"{outcome}, {count}"] = 100 * share
    return figures


def _by_label(examples: Examples) -> dict[str, list[str]]:
    texts = defaultdict(list)
    for text, label in zip(examples.inputs, examples.labels, strict=True):
        texts[label].append(text)
    return texts


def _in_runs(examples: Examples, count: int) -> Examples:
    texts, labels = [], []
    for label, own in _by_label(examples).items():
        for start in range(0, len(own), count):
            texts.append(_joined(own[start : start + count]))
            labels.append(label)
    return Examples(texts, labels)


def _joined(sentences: list[str]) -> str:
    return " ".join(
        x if x.endswith((".", "?", "!")) else x + "." for x in map(str.strip, sentences)
    )
