"""The parser's training loop."""

import random
from copy import deepcopy
from functools import cache

import numpy as np
import torch
from pydantic import BaseModel
from torch import Tensor
from torch.nn.functional import cross_entropy

from capstext.nn.dropout import PooledDropout, RandomState
from capstext.nn.parser import ParserNetwork
from capstext.training.checkpoints import Checkpoint
from capstext.training.components.parser.examples import NO_TARGET, ParserBatch, ParserExamples
from capstext.training.fitting.optimiser import AdamW
from capstext.training.progress import Progress
from capstext.training.schedule import Deadline

_LEARNING_RATE = 0.006
_WEIGHT_DECAY = 0.12
_SQUARES_DECAY = 0.95  # Adam's second beta
_LONGEST_GRADIENT = 2.0
_WARM_UP_SHARE = 0.03
_DECAY_SHARE = 0.7  # over this last part, the learning rate falls to almost nothing
_LONE_ARCS_SHARE = 0.3  # of the arcs' loss; it keeps the first step of inference sound

# The weights that are saved are a running mean over about this share of the steps so far.
_AVERAGED_SHARE = 0.1
_STEPS_BETWEEN_AVERAGES = 8

_MOST_THREADS = 4  # its products are too small for more


class Position(BaseModel):
    """What a checkpoint says of itself."""

    trees_hash: str
    epochs: int
    epoch: int = 0  # those that are done
    step: int = 0  # those done in this epoch
    all_steps: int = 0
    has_early_weights: bool = False
    dropouts: list[RandomState] = []


class ParserLoop:
    """Each epoch and step seeds its own draws, so a checkpoint need not hold those."""

    def __init__(
        self,
        network: ParserNetwork,
        position: Position,
        *,
        seed: int,
        title: str,
        checkpoint: Checkpoint | None,
        deadline: Deadline | None,
    ) -> None:
        self.position = position
        self.averaged = deepcopy(network).eval()
        self.early = deepcopy(self.averaged)  # as it was before any held-out rows joined
        self._network = network.train()
        self._optimiser = AdamW(
            network.parameters(),
            weight_decay=_WEIGHT_DECAY,
            squares_decay=_SQUARES_DECAY,
            longest_gradient=_LONGEST_GRADIENT,
        )
        self._seed = seed
        self._checkpoint = checkpoint
        self._deadline = deadline
        self._progress = Progress(title, position.epochs)
        if self._restore():
            self._progress.resumed(self.position.epoch)
        self._done = self.position.epoch / position.epochs  # the share of the schedule
        self._done_at_start = self._done
        self._done_when_cut: float | None = None

    @property
    def is_cut_short(self) -> bool:
        return self._done_when_cut is not None

    def run(self, examples: ParserExamples, until: float) -> None:
        """Train up to the epoch's end that is nearest to this share of the schedule."""
        threads = torch.get_num_threads()
        torch.set_num_threads(min(threads, _MOST_THREADS))
        try:
            self._run(examples, until)
        finally:
            torch.set_num_threads(threads)

    def _run(self, examples: ParserExamples, until: float) -> None:
        position = self.position
        last_epoch = max(round(until * position.epochs), 1)
        while position.epoch < last_epoch and not (self.is_cut_short and self._done >= until):
            plan = examples.plan_epoch(random.Random(f"{self._seed} {position.epoch}"))
            losses = []
            for sentences in plan[position.step :]:
                draw = np.random.default_rng([self._seed, position.all_steps])
                self._advance(
                    (position.epoch + (position.step + 0.5) / len(plan)) / position.epochs
                )
                losses.append(self._step(examples.batch(sentences, draw), examples.batch_positions))
                self._progress.during(position.epoch + position.step / len(plan))
                if self.is_cut_short and self._done >= until:
                    break
            position.epoch, position.step = position.epoch + 1, 0
            self._progress.report(f"loss {np.mean(losses):.3f}", position.epoch)
        self._average()
        if until == 1:
            self._progress.finish(position.epoch, is_cut_short=self.is_cut_short)

    def keep_early_weights(self) -> None:
        self.early.load_state_dict(self.averaged.state_dict())
        self.position.has_early_weights = True

    def _advance(self, by_epochs: float) -> None:
        """Move along the schedule. If time is short, its rest is run through in what is left."""
        deadline = self._deadline
        if self._done_when_cut is None:
            self._done = by_epochs
            if deadline and deadline.is_too_near(by_epochs - self._done_at_start, 1 - by_epochs):
                self._done_when_cut = by_epochs
            # The last checkpoint is from before any winding down, where a later run can go on.
            if self._checkpoint and (self.is_cut_short or self._checkpoint.is_due()):
                self._save(self._checkpoint)
        elif deadline:
            self._done = max(by_epochs, 1 - (1 - self._done_when_cut) * deadline.lr_factor())

    def _step(self, batch: ParserBatch, usual_positions: int) -> float:
        with torch.autocast("cpu", enabled=_has_quick_bfloat16()):
            scores = self._network(batch.inputs)
            relations = self._network.relations(scores.ends, batch.heads.clamp_min(0))
        known_relations = batch.relations.masked_fill(batch.heads == NO_TARGET, NO_TARGET)
        losses = (
            (1 - _LONE_ARCS_SHARE) * _losses(scores.arcs, batch.heads)
            + _LONE_ARCS_SHARE * _losses(scores.lone_arcs, batch.heads)
            + _losses(relations, known_relations)
            + _losses(scores.tags, batch.tags)
        )
        loss = losses @ batch.weights.flatten() / usual_positions
        factor = min(self._done / _WARM_UP_SHARE + 0.01, 1, (1 - self._done) / _DECAY_SHARE + 0.02)
        self._optimiser.step(loss, _LEARNING_RATE * factor)
        self.position.step += 1
        self.position.all_steps += 1
        if not self.position.all_steps % _STEPS_BETWEEN_AVERAGES:
            self._average()
        return loss.item()

    @torch.no_grad()
    def _average(self) -> None:
        averaged_steps = _AVERAGED_SHARE * self.position.all_steps
        share = _STEPS_BETWEEN_AVERAGES / max(averaged_steps, _STEPS_BETWEEN_AVERAGES)
        for mean, weight in zip(
            self.averaged.parameters(), self._network.parameters(), strict=True
        ):
            mean.lerp_(weight, share)

    def _save(self, checkpoint: Checkpoint) -> None:
        self.position.dropouts = [layer.random_state for layer in self._dropouts()]
        arrays = {name: tensor.numpy(force=True) for name, tensor in self._live_tensors().items()}
        checkpoint.write(arrays, self.position)

    @torch.no_grad()
    def _restore(self) -> bool:
        stored = self._checkpoint.read(Position) if self._checkpoint else None
        if stored is None:
            return False
        arrays, position = stored
        if (position.trees_hash, position.epochs) != (
            self.position.trees_hash,
            self.position.epochs,
        ):
            return False
        self.position = position
        for name, tensor in self._live_tensors().items():
            tensor.copy_(torch.from_numpy(arrays[name]))
        for layer, random_state in zip(self._dropouts(), position.dropouts, strict=True):
            layer.random_state = random_state
        return True

    def _live_tensors(self) -> dict[str, Tensor]:
        parts = {
            "network": self._network.state_dict(),
            "averaged": self.averaged.state_dict(),
            "early": self.early.state_dict(),
            "optimiser": self._optimiser.state,
        }
        return {f"{part}.{name}": each for part, own in parts.items() for name, each in own.items()}

    def _dropouts(self) -> list[PooledDropout]:
        return [each for each in self._network.modules() if isinstance(each, PooledDropout)]


def _losses(scores: Tensor, targets: Tensor) -> Tensor:
    """Take [batch, positions, choices] to [batch * positions]."""
    flat = scores.flatten(0, 1).float()
    return cross_entropy(flat, targets.flatten(), ignore_index=NO_TARGET, reduction="none")


@cache
def _has_quick_bfloat16() -> bool:
    """With the processor's own instructions it saves a third of the time. Without, it is slow."""
    return bool(torch.cpu.get_capabilities().get("avx512_bf16"))
