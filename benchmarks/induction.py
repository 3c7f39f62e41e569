"""With five examples of a label: does routing them make a better label vector than pooling?

This is the induction module of Geng et al. (2019), on frozen MiniLM sentence vectors. Its shared
matrix starts as the identity, and is trained in episodes on the other set's labels. A cosine
replaces their tensor layer, whose millions of weights a few hundred texts cannot train.
"""

import argparse
from collections.abc import Callable
from pathlib import Path
from statistics import fmean
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from benchmarks.datasets import SETS, Examples, add_data_option
from benchmarks.peers.minilm import MiniLm
from benchmarks.reporting import RESULTS, markdown_table
from capstext.nn import squash
from capstext.study.statistics import interval_over_runs

NAMES, SEEDS = ("banking77-770", "hwu64-640"), (1, 2, 3)
SHOTS, WAYS, EPISODES, ITERATIONS = 5, 20, 100, 3
LEARNING_RATES = 0.0, 1e-4, 1e-3


def routed(votes: Tensor, query: Tensor) -> Tensor:
    """Route [labels, examples, dimensions] to [labels, dimensions], as in their Algorithm 1."""
    logits = votes.new_zeros(*votes.shape[:2], 1)
    for _ in range(ITERATIONS):
        label = squash((logits.softmax(1) * votes).sum(1))
        logits = logits + votes @ label[..., None]
    return label


POOLINGS: dict[str, Callable[[Tensor, Tensor], Tensor]] = {
    "routing": routed,
    "max": lambda votes, _: votes.amax(1),
    "mean": lambda votes, _: votes.mean(1),
    "attention": lambda votes, query: ((votes @ query).softmax(1) * votes).sum(1),
}


class Induction(nn.Module):
    def __init__(self, size: int, pooling: str) -> None:
        super().__init__()
        self.pool = POOLINGS[pooling]
        self.weight, self.bias = nn.Parameter(torch.eye(size)), nn.Parameter(torch.zeros(size))
        self.query = nn.Parameter(torch.zeros(size, 1))

    def forward(self, support: Tensor, texts: Tensor) -> Tensor:
        """Score [texts, dimensions] against the labels of [labels, examples, dimensions]."""
        votes, texts = (squash(each @ self.weight + self.bias) for each in (support, texts))
        labels = nn.functional.normalize(self.pool(votes, self.query), dim=1)
        return 15 * nn.functional.normalize(texts, dim=1) @ labels.T


class Encoded(NamedTuple):
    train: Tensor  # [labels, 10, dimensions]
    dev: tuple[Tensor, Tensor]  # vectors and label numbers
    test: tuple[Tensor, Tensor]


def encode(name: str, data: Path) -> Encoded:
    (train, dev), (_, test) = (SETS[name].split(data, part) for part in ("dev", "test"))
    labels, encoder = sorted(set(train.labels)), MiniLm(None)

    def arrays(part: Examples) -> tuple[Tensor, Tensor]:
        numbers = torch.tensor(list(map(labels.index, part.labels)))
        return torch.from_numpy(encoder.embed(part.inputs)), numbers

    vectors, numbers = arrays(train)
    grouped = vectors[numbers.argsort(stable=True)].unflatten(0, (len(labels), -1))
    return Encoded(grouped, arrays(dev), arrays(test))


def mixed(examples: Tensor, random: np.random.Generator) -> Tensor:
    """Shuffle each label's examples."""
    order = torch.from_numpy(random.random(examples.shape[:2]).argsort(1))
    return examples.take_along_dim(order[..., None], 1)


def trial(own: Encoded, other: Encoded, pooling: str, rate: float, seed: int) -> list[float]:
    """Return the dev and the test accuracy. The seed also draws the five examples."""
    random, model = np.random.default_rng(seed), Induction(own.train.shape[2], pooling)
    support = mixed(own.train, random)[:, :SHOTS]
    optimiser = torch.optim.Adam(model.parameters(), rate)
    for _ in range(EPISODES if rate else 0):
        episode = mixed(other.train[random.permutation(len(other.train))[:WAYS]], random)
        asked = episode[:, SHOTS:]
        scores = model(episode[:, :SHOTS], asked.flatten(0, 1))
        optimiser.zero_grad()
        targets = torch.arange(WAYS).repeat_interleave(asked.shape[1])
        nn.functional.cross_entropy(scores, targets).backward()
        optimiser.step()
    with torch.no_grad():
        rights = (model(support, x).argmax(1) == y for x, y in (own.dev, own.test))
        return [100 * float(right.float().mean()) for right in rights]


def tuned(own: Encoded, other: Encoded, pooling: str) -> tuple[float, list[float]]:
    """Choose the learning rate on dev data with the first seed, and score every seed."""
    rate = max(LEARNING_RATES, key=lambda rate: trial(own, other, pooling, rate, SEEDS[0])[0])
    return rate, [trial(own, other, pooling, rate, seed)[1] for seed in SEEDS]


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.induction", description=__doc__)
    add_data_option(parser)
    data, rows = parser.parse_args().data, []
    sets = [encode(name, data) for name in NAMES]
    for name, own, other in zip(NAMES, sets, sets[::-1], strict=True):
        results = {pooling: tuned(own, other, pooling) for pooling in POOLINGS}
        for pooling, (rate, scores) in results.items():
            low, high = (
                interval_over_runs(np.subtract(scores, results["routing"][1]).tolist()) or ()
            )
            gap = f"{low:.2f} to {high:.2f}" * (pooling != "routing")
            rows.append([name.partition("-")[0], pooling, f"{rate:g}", f"{fmean(scores):.2f}", gap])
    header = "Set", "Label vector", "Learning rate", "Test accuracy", "Less routing's, 95%"
    print(table := markdown_table(header, rows))
    (RESULTS / "induction.md").write_text(table + "\n", "utf-8")


if __name__ == "__main__":
    main()
