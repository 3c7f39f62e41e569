"""The training loop, which every preset, architecture and task shares."""

import math
from collections.abc import Callable, Iterator, Sequence
from copy import deepcopy
from functools import partial
from typing import Any

import numpy as np
import torch
from pydantic import BaseModel

from capstext.config import Config
from capstext.errors import CapstextError
from capstext.families import family_of
from capstext.nn.capsules import ClassCapsules
from capstext.nn.dropout import PooledDropout
from capstext.nn.networks import Network
from capstext.storage.manifest import Epoch, Manifest
from capstext.text.bags import Floats
from capstext.training.checkpoints import Checkpoint
from capstext.training.fitting.baseline import beats_commonest_answer
from capstext.training.fitting.examples import Batches
from capstext.training.fitting.optimiser import AdamW
from capstext.training.objectives import objective_of
from capstext.training.progress import Progress
from capstext.training.schedule import Deadline, judge

_SCORED_AT_ONCE = 64
_SAMPLED_TEXTS = 128
_EXTRA_ROUNDS, _EXTRA_STEPS = 10, 10
_BEST = "best."


class _Place(BaseModel):
    """Where a fit stands. With the weights and the optimiser's state, it is a checkpoint."""

    lengths: list[int]
    phase: int = 1
    history: list[Epoch] = []
    step: int = 0  # those done in this epoch
    loss_sum: float = 0.0
    plan_random: Any = None  # the generator's state before this epoch's batches were drawn
    random: Any = None
    dropouts: list[Any] = []

    @property
    def epochs(self) -> list[Epoch]:
        return [epoch for epoch in self.history if epoch.phase == self.phase]


class Loop:
    """Trains for at most each of `lengths` epochs, restarting the routing matrices in between."""

    def __init__(
        self,
        network: Network,
        manifest: Manifest,
        train: Batches,
        dev: Batches | None,
        lengths: Sequence[int],
        temperature: float = 1.0,
    ) -> None:
        config, self._objective = manifest.config, objective_of(manifest)
        self._family = family_of(config.preset, manifest.task)
        self._network, self._config, self._train, self._dev = network, config, train, dev
        self._temperature = temperature
        self._place = _Place(lengths=list(lengths))
        self._random = np.random.default_rng(config.seed)
        self._optimiser = self._new_optimiser()
        self._best: dict[str, torch.Tensor] = {}
        self._first_place: float | None = None
        self.is_cut_short = False

    def scale_to_data(self) -> None:
        """Scale a new network's head to a sample of its inputs."""
        if self._network.head.needs_sample:
            sample = self._random.permutation(len(self._train.examples.windows))[:_SAMPLED_TEXTS]
            ((inputs, _),) = self._train.tensors([sample])
            self._network.scale_to(inputs)

    def run(
        self,
        progress: Progress,
        checkpoint: Checkpoint | None,
        deadline: Deadline | None,
        after_epoch: Callable[[Network], None] | None = None,
    ) -> tuple[Epoch, ...]:
        if checkpoint and self._restore(checkpoint):
            progress.resumed(len(self._place.history))
        place = self._place
        while True:
            is_over = False
            while not is_over:
                loss = self._run_epoch(progress, checkpoint, deadline)
                is_over = self._end_epoch(loss) or self._is_out_of_time(deadline)
                progress.after(place.history)
                if after_epoch:
                    after_epoch(self._network)
            if self._best:
                self._network.load_state_dict(self._best)
            if self.is_cut_short:
                self._catch_up()
            if place.phase == len(place.lengths) or self.is_cut_short:
                progress.finish(len(place.history), is_cut_short=self.is_cut_short)
                return tuple(place.history)
            place.phase += 1
            self._restart_routing()
            self._optimiser, self._best = self._new_optimiser(), {}

    def _run_epoch(
        self, progress: Progress, checkpoint: Checkpoint | None, deadline: Deadline | None
    ) -> float:
        """Train for one epoch and return the mean loss."""
        config, place = self._config, self._place
        plan, epoch = self._plan(), len(place.epochs)
        steps = place.lengths[place.phase - 1] * len(plan)
        loss_sum = torch.tensor(place.loss_sum)
        for take_step in self._steps(plan[place.step :], len(plan)):
            step = epoch * len(plan) + place.step
            rate = config.learning_rate * self._family.lr_factor(config, step, steps)
            if deadline and self.is_cut_short:
                rate *= deadline.lr_factor()
            loss_sum, place.step = loss_sum + take_step(rate), place.step + 1
            progress.during(len(place.history) + place.step / len(plan))
            if not self.is_cut_short:
                self.is_cut_short = self._must_wind_down(deadline, epoch + place.step / len(plan))
                if checkpoint and (self.is_cut_short or checkpoint.is_due()):
                    self._save(checkpoint, float(loss_sum))
            if self._is_out_of_time(deadline):
                break
        if not math.isfinite(loss_sum):
            raise diverged(config)
        return float(loss_sum) / place.step

    def _steps(self, plan: list[Any], in_epoch: int) -> Iterator[Callable[[float], torch.Tensor]]:
        """For each batch, give a function that takes a learning rate and returns the loss."""
        config, examples = self._config, self._train.examples
        # Dividing by a typical batch, not by this one, weighs all words of a tagger equally.
        per_batch = examples.labelled_rows() / in_epoch

        def step(batch: Any, inputs: Any, targets: torch.Tensor, rate: float) -> torch.Tensor:
            scores = self._network(inputs) / self._temperature
            targets = examples.settled(targets, batch, scores, self._random)
            if examples.weights is not None:
                scores = _weighted(scores, examples.row_weights(batch))
            loss = self._objective.summed_loss(scores, targets) / per_batch
            self._optimiser.step(loss, rate)
            return loss.detach()

        self._network.train()
        tensors = self._train.tensors(plan, self._random, config.word_dropout, config.excerpt_words)
        return (partial(step, batch, *own) for batch, own in zip(plan, tensors, strict=True))

    def _catch_up(self) -> None:
        """Go past a time limit while the model is of no use. One with votes is of use already."""
        config, train = self._config, self._train
        for _ in range(0 if config.ngram_votes or config.linear_votes else _EXTRA_ROUNDS):
            if beats_commonest_answer(self._network, train, self._objective, self._random):
                return
            plan = self._new_plan()
            for take_step in self._steps((plan * _EXTRA_STEPS)[:_EXTRA_STEPS], len(plan)):
                take_step(config.learning_rate / 2)

    def _plan(self) -> list[Any]:
        """List this epoch's batches; after a restart, the same ones again."""
        place, generator = self._place, self._random.bit_generator
        generator.state = place.plan_random = place.plan_random or generator.state
        plan = self._new_plan()
        generator.state = place.random if place.step else generator.state
        return plan

    def _new_plan(self) -> list[Any]:
        assert self._config.batch_size
        rows = (
            self._train.examples.targets.sizes.mean() if self._family.batch_size_counts_words else 1
        )
        size = self._config.batch_size / rows
        return self._train.plan(size, self._random, self._config.excerpt_words)

    def _end_epoch(self, loss: float) -> bool:
        """Record the epoch, and say whether its phase is over."""
        place, config = self._place, self._config
        epoch, length = self._with_dev_scores(loss), place.lengths[place.phase - 1]
        place.step, place.loss_sum, place.plan_random, is_stuck = 0, 0.0, None, False
        if self._dev and config.patience:
            grace = self._family.grace_epochs(config, len(self._train.examples.targets.ids), length)
            is_best, waited = judge(
                [*place.epochs, epoch], grace, by_loss=self._family.stops_by_loss
            )
            epoch, is_stuck = epoch.model_copy(update={"best": is_best}), waited == config.patience
            if is_best:
                self._best = deepcopy(self._network.state_dict())
        place.history.append(epoch)
        return is_stuck or len(place.epochs) == length

    def _must_wind_down(self, deadline: Deadline | None, epochs_of_phase: float) -> bool:
        if deadline is None:
            return False
        lengths = self._place.lengths
        reached = sum(lengths[: self._place.phase - 1]) + epochs_of_phase
        self._first_place = self._first_place or reached
        left = sum(lengths) - reached
        return left > 0 and deadline.is_too_near(reached - self._first_place, left)

    def _is_out_of_time(self, deadline: Deadline | None) -> bool:
        return self.is_cut_short and deadline is not None and not deadline.lr_factor()

    def _new_optimiser(self) -> AdamW:
        network, config = self._network, self._config
        tuned = [] if network.reader is None else list(network.reader.parameters())
        return AdamW(
            [
                p
                for part in (network.embedder, network.encoder, network.head)
                for p in part.parameters()
            ],
            weight_decay=config.weight_decay,
            pretrained=[parameter for parameter in tuned if parameter.requires_grad],
            encoder_lr_ratio=(config.encoder_learning_rate or 0) / config.learning_rate,
        )

    @torch.no_grad()
    def _restart_routing(self) -> None:
        for layer in self._network.modules():
            if isinstance(layer, ClassCapsules):
                fresh = self._random.normal(0, layer.weight_std, layer.weight.shape)
                layer.weight.copy_(torch.from_numpy(fresh))

    @torch.no_grad()
    def _with_dev_scores(self, training_loss: float) -> Epoch:
        epoch, dev = Epoch(loss=training_loss, phase=self._place.phase), self._dev
        if dev is None:
            return epoch
        self._network.eval()
        right, loss = 0, 0.0
        plan = dev.plan(_SCORED_AT_ONCE)
        for batch, (inputs, given) in zip(plan, dev.tensors(plan), strict=True):
            scores = self._network(inputs)
            targets = dev.examples.settled(given, batch, scores)
            right += self._objective.count_right(scores, targets)
            loss += float(self._objective.summed_loss(scores, targets))
        if not math.isfinite(loss):
            raise diverged(self._config)
        count = max(dev.examples.labelled_rows(), 1)
        return epoch.model_copy(update={"dev_accuracy": right / count, "dev_loss": loss / count})

    def _state(self) -> dict[str, torch.Tensor]:
        learning = {name: p for name, p in self._network.named_parameters() if p.requires_grad}
        return learning | dict(self._network.named_buffers()) | self._optimiser.state

    def _dropouts(self) -> list[PooledDropout]:
        return [layer for layer in self._network.modules() if isinstance(layer, PooledDropout)]

    def _save(self, checkpoint: Checkpoint, loss_sum: float) -> None:
        if not math.isfinite(loss_sum):
            raise diverged(self._config)
        place = self._place
        place.loss_sum, place.random = loss_sum, self._random.bit_generator.state
        place.dropouts = [layer.random_state for layer in self._dropouts()]
        tensors = self._state() | {_BEST + name: tensor for name, tensor in self._best.items()}
        arrays = {name: tensor.contiguous().numpy(force=True) for name, tensor in tensors.items()}
        checkpoint.write(arrays, place.model_dump())

    @torch.no_grad()
    def _restore(self, checkpoint: Checkpoint) -> bool:
        stored = checkpoint.read()
        # A final fit's lengths follow earlier fits, which a time limit may have changed.
        if stored is None or stored[1]["lengths"] != self._place.lengths:
            return False
        tensors = {name: torch.from_numpy(array) for name, array in stored[0].items()}
        self._place = _Place.model_validate(stored[1])
        for name, tensor in self._state().items():
            tensor.copy_(tensors[name])
        self._best = {n.removeprefix(_BEST): t for n, t in tensors.items() if n.startswith(_BEST)}
        for layer, state in zip(self._dropouts(), self._place.dropouts, strict=True):
            layer.random_state = state
        return True


def _weighted(scores: torch.Tensor, weights: Floats) -> torch.Tensor:
    """Leave the scores as they are, but multiply each row's gradient, whatever the loss."""
    fixed = scores.detach()
    return fixed + (scores - fixed) * torch.from_numpy(weights).to(scores.device)[:, None]


def diverged(config: Config) -> CapstextError:
    return CapstextError(
        "Training diverged: the loss or a weight is not finite. Nothing was saved. "
        f"Try a learning_rate below {config.learning_rate:g}."
    )
