"""The training loop, which every preset, architecture and task shares."""

import math
from collections.abc import Iterator, Sequence
from copy import deepcopy

import numpy as np
import torch

from capstext.config import Config
from capstext.errors import CapstextError
from capstext.nn.capsules import ClassCapsules
from capstext.nn.networks import Network
from capstext.nn.paper.classifiers import SentenceCapsuleHead
from capstext.storage.bundle import Epoch
from capstext.training.examples import IGNORED, Batches
from capstext.training.losses import count_right, summed_loss
from capstext.training.optimiser import AdamW

_WARM_UP = 0.1
_WARM_UP_PARTS = 4  # `warm_up_steps` takes at most one of this many parts of a phase
_SCORED_AT_ONCE = 64
_SAMPLED_TEXTS = 128


def run_phases(
    network: Network, train: Batches, dev: Batches | None, config: Config, lengths: Sequence[int]
) -> Iterator[Epoch]:
    """Train for at most each of `lengths` epochs, restarting the routing matrices in between."""
    random = np.random.default_rng(config.seed)
    _scale_to_data(network, train, random)
    assert config.batch_size
    # The paper's classifier shows no progress while it warms up, so patience waits for that.
    warm_up_epochs = config.warm_up_steps * config.batch_size // len(train.examples.targets)
    for phase, length in enumerate(lengths, 1):
        grace = min(warm_up_epochs, length // _WARM_UP_PARTS)
        if phase > 1:
            _restart_routing(network, random)
        epochs: Iterator[Epoch] = (
            _with_dev_scores(Epoch(loss=loss, phase=phase), network, dev, config)
            for loss in _run_epochs(network, train, config, length, random)
        )
        if dev and config.patience:
            by_loss = dev.examples.tagged
            epochs = _stop_early(epochs, network, config.patience, grace, by_loss=by_loss)
        yield from epochs


def kept_lengths(history: Sequence[Epoch]) -> list[int]:
    """For each phase, the epoch whose weights early stopping kept."""
    phases = [[e for e in history if e.phase == p] for p in range(1, history[-1].phase + 1)]
    return [max(n for n, epoch in enumerate(phase, 1) if epoch.best) for phase in phases]


def diverged(config: Config) -> CapstextError:
    return CapstextError(
        "Training diverged: the loss or a weight is not finite. Nothing was saved. "
        f"Try a learning_rate below {config.learning_rate:g}."
    )


def _run_epochs(
    network: Network, train: Batches, config: Config, epochs: int, random: np.random.Generator
) -> Iterator[float]:
    """Each epoch's mean loss."""
    assert config.batch_size
    size = float(config.batch_size)
    if config.preset == "paper" and train.examples.tagged:  # its batches are counted in words
        size /= train.examples.windows.sizes.mean()
    optimiser = AdamW(network.parameters(), weight_decay=config.weight_decay)
    for epoch in range(epochs):
        network.train()
        plan, losses = train.plan(size, random), []
        # Dividing by a typical batch, not by this one, weighs all words of a tagger equally.
        per_batch = float((train.examples.targets != IGNORED).sum() / len(plan))
        for step, (inputs, targets) in enumerate(train.tensors(plan, random, config.word_dropout)):
            loss = summed_loss(network(inputs), targets, config) / per_batch
            rate = _rate(config, epoch * len(plan) + step, epochs * len(plan))
            optimiser.step(loss, config.learning_rate * rate)
            losses.append(loss.detach())
        mean_loss = float(torch.stack(losses).mean())
        if not math.isfinite(mean_loss):
            raise diverged(config)
        yield mean_loss


def _rate(config: Config, step: int, steps: int) -> float:
    """The share of the full learning rate: a rise and a fall, or for the papers only a rise."""
    if config.preset == "paper":
        return min((step + 1) / (min(config.warm_up_steps, steps // _WARM_UP_PARTS) + 1), 1)
    done = (step + 0.5) / steps
    return min(done / _WARM_UP, (1 - done) / (1 - _WARM_UP))


def _stop_early(
    epochs: Iterator[Epoch], network: Network, patience: int, grace: int, *, by_loss: bool
) -> Iterator[Epoch]:
    """Stop after `patience` epochs without a gain, and go back to the best epoch's weights.

    The best has the lowest dev loss, or the highest dev accuracy. Either way a lower loss counts
    as a gain, since accuracy can stand still for a long time at the start. The first `grace`
    epochs use up no patience.
    """
    best, lowest, waited, weights = (-math.inf, -math.inf), math.inf, 0, {}
    for number, epoch in enumerate(epochs, 1):
        assert epoch.dev_loss is not None and epoch.dev_accuracy is not None
        merit = (0 if by_loss else epoch.dev_accuracy), -epoch.dev_loss
        waited = 0 if merit > best or epoch.dev_loss < lowest or number <= grace else waited + 1
        lowest = min(lowest, epoch.dev_loss)
        if is_best := merit > best:
            best, weights = merit, deepcopy(network.state_dict())
        yield epoch.model_copy(update={"best": is_best})
        if waited == patience:
            break
    network.load_state_dict(weights)


@torch.no_grad()
def _scale_to_data(network: Network, train: Batches, random: np.random.Generator) -> None:
    if isinstance(network.head, SentenceCapsuleHead):
        sample = random.permutation(len(train.examples.windows))[:_SAMPLED_TEXTS]
        ((inputs, _),) = train.tensors([sample])
        network.head.scale_to(network.eval().encode(inputs))


@torch.no_grad()
def _restart_routing(network: Network, random: np.random.Generator) -> None:
    for layer in network.modules():
        if isinstance(layer, ClassCapsules):
            fresh = random.normal(0, layer.weight_std, layer.weight.shape)
            layer.weight.copy_(torch.from_numpy(fresh))


@torch.no_grad()
def _with_dev_scores(epoch: Epoch, network: Network, dev: Batches | None, config: Config) -> Epoch:
    if dev is None:
        return epoch
    network.eval()
    right, loss = 0, 0.0
    for inputs, targets in dev.tensors(dev.plan(_SCORED_AT_ONCE)):
        scores = network(inputs)
        right += count_right(scores, targets, config)
        loss += float(summed_loss(scores, targets, config))
    if not math.isfinite(loss):
        raise diverged(config)
    count = max(int((dev.examples.targets != IGNORED).sum()), 1)
    return epoch.model_copy(update={"dev_accuracy": right / count, "dev_loss": loss / count})
