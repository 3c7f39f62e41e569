"""On SST-2: which ranking of words is truest to a model, and what does each cost?

The routed terms are set against attention weights and against leaving each word out.
"""

import argparse
import tempfile
import time
from collections import defaultdict
from pathlib import Path
from statistics import fmean
from typing import Any

import numpy as np
import torch

import capstext
from benchmarks.datasets import SETS, Examples, add_data_option
from benchmarks.explanations import Deletion
from benchmarks.reporting import RESULTS, markdown_table
from capstext.data.corpus import Corpus
from capstext.inference.word_inputs import featuriser_of
from capstext.storage.folder import read_model
from capstext.study.statistics import interval_over_runs
from capstext.training import examples
from capstext.training.fit import restore_network

SEEDS = 1, 2, 3
SETTINGS = {"ngram_votes": False, "refit": False, "epochs": 4}


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.faithfulness", description=__doc__)
    add_data_option(parser)
    train, scored = SETS["sst2"].split(parser.parse_args().data, "dev")
    rows = []
    for arch in "capsule", "attention":
        falls, costs = defaultdict(list), defaultdict(list)
        for seed in SEEDS:
            for name, (fall, cost) in measure(train, scored.inputs, arch, seed).items():
                falls[name].append(fall)
                costs[name].append(cost)
        for name, own in falls.items():
            low, high = interval_over_runs(np.subtract(own, falls["leaving out"]).tolist()) or ()
            cost = f"{fmean(costs[name]):,.0f}" if name != "random" else ""
            rows.append([arch, name, f"{fmean(own):.3f}", f"{low:.3f} to {high:.3f}", cost])
    header = "Head", "Ranking", "Fall", "Less leaving out's, 95%", "CPU µs a sentence"
    print(table := markdown_table(header, rows))
    (RESULTS / "faithfulness.md").write_text(table + "\n", "utf-8")


def measure(
    train: Examples, texts: list[str], arch: str, seed: int
) -> dict[str, tuple[float, float]]:
    """Return each ranking's mean fall in probability, and its microseconds for a text."""
    with tempfile.TemporaryDirectory() as folder:
        options: Any = {"preset": "fast", "arch": arch, "seed": seed, "set": SETTINGS}
        capstext.train(train.inputs, train.labels, out=folder, **options)
        model, bundle = capstext.load(folder, threads=1), read_model(Path(folder))
    probe = Deletion(model, texts)
    texts = [each.text for each in probe.explained]

    def explained() -> list[Any]:
        return [[word.contribution for word in each.words] for each in model.explain(texts)]

    # `explain` leaves words out by itself where a head has no terms.
    rankings = {"routed terms": explained} if arch == "capsule" else {}
    rankings |= {
        "leaving out": probe.occlusion if arch == "capsule" else explained,
        "attention weights": Attention(bundle, texts).weights,
        "random": probe.chance,
    }
    results = {}
    for name, rank in rankings.items():
        started = time.process_time()
        weights = rank()
        cost = 1e6 * (time.process_time() - started) / len(texts)
        assert list(map(len, weights)) == [len(each.words) for each in probe.explained]
        results[name] = float(probe.falls(weights).mean()), cost
    return results


class Attention:
    """Reads a head's attention in torch. A capsule head's is the mean over its kinds of capsule."""

    def __init__(self, bundle: Any, texts: list[str]) -> None:
        featuriser = featuriser_of(bundle)
        self._network: Any = restore_network(bundle, featuriser)
        numbered = examples.Examples.of(
            Corpus("classify", [], []).unanswered(texts), featuriser, []
        )
        self._batches = examples.Batches(numbered, featuriser, torch.device("cpu"))

    @torch.no_grad()
    def weights(self) -> list[Any]:
        plan, head, found = self._batches.plan(64), self._network.head, {}
        for rows, (inputs, _) in zip(plan, self._batches.tensors(plan), strict=True):
            encoded, mask = self._network.encode(inputs), inputs.mask
            routed = head.routing_inputs(encoded, mask)
            weights = routed[2].mean(2) if routed else head.attention(encoded, mask)
            found |= {row: weights[n, mask[n]].numpy() for n, row in enumerate(rows.tolist())}
        return [found[row] for row in sorted(found)]


if __name__ == "__main__":
    main()
