"""The training loop, which every architecture and task shares."""

import math
from collections.abc import Iterator

import numpy as np
import torch

from capstext.config import Config
from capstext.errors import CapstextError
from capstext.nn.networks import Network
from capstext.storage.bundle import Epoch
from capstext.training.examples import IGNORED, Batches
from capstext.training.optimiser import AdamW

_WARM_UP = 0.1


def run_epochs(
    network: Network, train: Batches, dev: Batches | None, config: Config
) -> Iterator[Epoch]:
    """AdamW with a linear rise and fall. Dev data is only reported; it stops nothing early."""
    assert config.epochs and config.batch_size
    random = np.random.default_rng(config.seed)
    optimiser = AdamW(network.parameters(), weight_decay=config.weight_decay)
    for epoch in range(config.epochs):
        network.train()
        plan, losses = train.plan(config.batch_size, random), []
        # Dividing by a typical batch, not by this one, weighs all words of a tagger equally.
        per_batch = (train.examples.targets != IGNORED).sum() / len(plan)
        for step, (inputs, targets) in enumerate(train.tensors(plan, random, config.word_dropout)):
            done = (epoch + (step + 0.5) / len(plan)) / config.epochs
            rate = min(done / _WARM_UP, (1 - done) / (1 - _WARM_UP))
            loss = torch.nn.functional.cross_entropy(
                network(inputs), targets, reduction="sum", label_smoothing=config.label_smoothing
            ) / float(per_batch)
            optimiser.step(loss, config.learning_rate * rate)
            losses.append(loss.detach())
        mean_loss = float(torch.stack(losses).mean())
        if not math.isfinite(mean_loss):
            raise diverged(config)
        yield Epoch(loss=mean_loss, dev_accuracy=_accuracy(network, dev) if dev else None)


def diverged(config: Config) -> CapstextError:
    return CapstextError(
        "Training diverged: the loss or a weight is not finite. Nothing was saved. "
        f"Try a learning_rate below {config.learning_rate:g}."
    )


@torch.no_grad()
def _accuracy(network: Network, dev: Batches) -> float:
    network.eval()
    right = sum(
        int((network(inputs).argmax(1) == targets).sum())
        for inputs, targets in dev.tensors(dev.plan(128))
    )
    return right / max(int((dev.examples.targets != IGNORED).sum()), 1)
