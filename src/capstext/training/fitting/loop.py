"""The training loop, which every preset, architecture and task shares."""

import math
from collections.abc import Callable, Iterator, Sequence
from copy import deepcopy

import numpy as np
import torch

from capstext.config import Config
from capstext.families import family_of
from capstext.nn.capsules import ClassCapsules
from capstext.nn.embedders import WordInputs
from capstext.nn.networks import Network
from capstext.storage.manifest import Epoch, Manifest
from capstext.text.bags import Floats, Integers
from capstext.training.checkpoints import Checkpoint
from capstext.training.fitting.batches import Batches
from capstext.training.fitting.loop_state import LoopState, Position
from capstext.training.fitting.networks import diverged
from capstext.training.fitting.optimiser import AdamW
from capstext.training.fitting.probes import accuracy_and_loss, beats_commonest_answer
from capstext.training.objectives import objective_of
from capstext.training.progress import Progress
from capstext.training.schedule import Deadline, judge_last_epoch

_SAMPLED_TEXTS = 128
# Past a time limit, a model that is of no use yet gets at most this many rounds of this many steps.
_EXTRA_ROUNDS = 10
_EXTRA_STEPS = 10

_Batch = tuple[Integers, WordInputs, torch.Tensor]  # its windows, their inputs and their targets


class Loop:
    """Trains in one phase or more, and restarts the routing matrices in between.

    All that is random comes from one generator, so the order of the draws is part of the result.
    """

    def __init__(
        self,
        network: Network,
        manifest: Manifest,
        train: Batches,
        dev: Batches | None,
        phase_lengths: Sequence[int],
        temperature: float = 1.0,
    ) -> None:
        self.is_cut_short = False  # by a time limit; the learning rate then winds down
        self._network = network
        self._config = manifest.config
        self._objective = objective_of(manifest)
        self._has_row_votes = manifest.has_row_votes
        self._family = family_of(manifest.config.preset, manifest.task)
        self._train = train
        self._dev = dev
        self._temperature = temperature
        self._labelled_rows = train.examples.labelled_rows()
        self._random = np.random.default_rng(manifest.config.seed)
        optimiser = _new_optimiser(network, manifest.config)
        self._state = LoopState(network, optimiser, Position(lengths=list(phase_lengths)))
        self._epochs_when_first_timed: float | None = None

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
        """Train to the end, and return the history."""
        if checkpoint and self._state.restore(checkpoint):
            progress.resumed(len(self._state.position.history))
        position = self._state.position
        while True:
            is_phase_over = False
            while not is_phase_over:
                loss = self._run_epoch(progress, checkpoint, deadline)
                is_phase_over = self._end_epoch(loss) or self._is_out_of_time(deadline)
                progress.after(position.history)
                if after_epoch:
                    after_epoch(self._network)
            if self._state.best_weights:
                self._network.load_state_dict(self._state.best_weights)
            if self.is_cut_short or position.phase == len(position.lengths):
                break
            self._start_next_phase()
        if self.is_cut_short:
            self._catch_up()
        progress.finish(len(position.history), is_cut_short=self.is_cut_short)
        return tuple(position.history)

    def _run_epoch(
        self, progress: Progress, checkpoint: Checkpoint | None, deadline: Deadline | None
    ) -> float:
        """Train for one epoch, or for the rest of a resumed one, and return the mean loss."""
        config, position = self._config, self._state.position
        plan = self._plan_epoch()
        epoch = len(position.phase_history)
        steps_in_phase = position.phase_length * len(plan)
        loss_sum = torch.tensor(position.loss_sum)
        for batch in self._batches(plan[position.step :]):
            step = epoch * len(plan) + position.step
            rate = config.learning_rate * self._family.lr_factor(config, step, steps_in_phase)
            if deadline and self.is_cut_short:
                rate *= deadline.lr_factor()
            loss_sum = loss_sum + self._step(batch, rate, len(plan))
            position.step += 1
            share_of_epoch = position.step / len(plan)
            progress.during(len(position.history) + share_of_epoch)
            # The last checkpoint is from before any winding down, where a later run can go on.
            if not self.is_cut_short:
                self.is_cut_short = self._must_wind_down(deadline, epoch + share_of_epoch)
                if checkpoint and (self.is_cut_short or checkpoint.is_due()):
                    position.loss_sum = self._finite(float(loss_sum))
                    position.random = self._random.bit_generator.state
                    self._state.save(checkpoint)
            if self._is_out_of_time(deadline):
                break
        return self._finite(float(loss_sum)) / position.step

    def _step(self, batch: _Batch, rate: float, steps_per_epoch: int) -> torch.Tensor:
        """Learn from one batch, and return its loss."""
        windows, inputs, targets = batch
        examples = self._train.examples
        scores = self._network(inputs) / self._temperature
        targets = examples.complete_partial_tags(targets, windows, scores, self._random)
        if examples.weights is not None:
            scores = _with_weighted_gradients(scores, examples.row_weights(windows))
        # Dividing by a typical batch, not by this one, weighs all words of a tagger equally.
        typical_rows = self._labelled_rows / steps_per_epoch
        loss = self._objective.summed_loss(scores, targets) / typical_rows
        self._state.optimiser.step(loss, rate)
        return loss.detach()

    def _batches(self, plan: list[Integers]) -> Iterator[_Batch]:
        """Put the network in training mode, and make each batch when it is needed."""
        config = self._config
        self._network.train()
        tensors = self._train.tensors(plan, self._random, config.word_dropout, config.excerpt_words)
        for windows, (inputs, targets) in zip(plan, tensors, strict=True):
            yield windows, inputs, targets

    def _plan_epoch(self) -> list[Integers]:
        """List this epoch's batches. A resumed epoch draws the same ones again."""
        position, generator = self._state.position, self._random.bit_generator
        if position.plan_random is None:
            position.plan_random = generator.state
        generator.state = position.plan_random
        plan = self._draw_plan()
        if position.step:
            assert position.random
            generator.state = position.random
        return plan

    def _draw_plan(self) -> list[Integers]:
        assert self._config.batch_size
        windows: float = self._config.batch_size
        if self._family.batch_size_counts_words:
            windows /= self._train.examples.targets.sizes.mean()
        return self._train.plan(windows, self._random, self._config.excerpt_words)

    def _end_epoch(self, loss: float) -> bool:
        """Score and record the epoch, and say whether its phase is over."""
        config, position = self._config, self._state.position
        epoch = Epoch(loss=loss, phase=position.phase)
        is_out_of_patience = False
        if self._dev:
            accuracy, dev_loss = accuracy_and_loss(self._network, self._dev, self._objective)
            scores = {"dev_accuracy": accuracy, "dev_loss": self._finite(dev_loss)}
            epoch = epoch.model_copy(update=scores)
        if self._dev and config.patience:
            rows = len(self._train.examples.targets.ids)
            is_best, epochs_without_gain = judge_last_epoch(
                [*position.phase_history, epoch],
                grace=self._family.grace_epochs(config, rows, position.phase_length),
                by_loss=self._family.stops_by_loss,
            )
            is_best = is_best or config.keep_last_epoch
            epoch = epoch.model_copy(update={"best": is_best})
            is_out_of_patience = epochs_without_gain == config.patience
            if is_best:
                self._state.best_weights = deepcopy(self._network.state_dict())
        position.finish_epoch(epoch)
        return is_out_of_patience or len(position.phase_history) == position.phase_length

    def _start_next_phase(self) -> None:
        self._state.position.phase += 1
        self._restart_routing()
        self._state.optimiser = _new_optimiser(self._network, self._config)
        self._state.best_weights = {}

    @torch.no_grad()
    def _restart_routing(self) -> None:
        for layer in self._network.modules():
            if isinstance(layer, ClassCapsules):
                fresh = self._random.normal(0, layer.weight_std, layer.weight.shape)
                layer.weight.copy_(torch.from_numpy(fresh))

    def _must_wind_down(self, deadline: Deadline | None, epochs_of_phase: float) -> bool:
        """Say whether the epochs that are left would overrun, at the pace so far."""
        if deadline is None:
            return False
        position = self._state.position
        done = sum(position.lengths[: position.phase - 1]) + epochs_of_phase
        if self._epochs_when_first_timed is None:
            self._epochs_when_first_timed = done
        left = sum(position.lengths) - done
        return left > 0 and deadline.is_too_near(done - self._epochs_when_first_timed, left)

    def _is_out_of_time(self, deadline: Deadline | None) -> bool:
        return self.is_cut_short and deadline is not None and deadline.has_passed()

    def _catch_up(self) -> None:
        """Go past a time limit while the model is of no use."""
        config = self._config
        # Votes are of use without any training.
        if config.ngram_votes or config.linear_votes or self._has_row_votes:
            return
        for _ in range(_EXTRA_ROUNDS):
            if beats_commonest_answer(self._network, self._train, self._objective, self._random):
                return
            plan = self._draw_plan()
            repeated = plan * _EXTRA_STEPS  # an epoch may have fewer steps than a round
            for batch in self._batches(repeated[:_EXTRA_STEPS]):
                self._step(batch, config.learning_rate / 2, len(plan))

    def _finite(self, loss: float) -> float:
        if not math.isfinite(loss):
            raise diverged(self._config)
        return loss


def _new_optimiser(network: Network, config: Config) -> AdamW:
    own_parts = network.embedder, network.encoder, network.head
    pretrained = [] if network.reader is None else list(network.reader.parameters())
    return AdamW(
        [parameter for part in own_parts for parameter in part.parameters()],
        weight_decay=config.weight_decay,
        pretrained=[parameter for parameter in pretrained if parameter.requires_grad],
        encoder_lr_ratio=(config.encoder_learning_rate or 0) / config.learning_rate,
    )


def _with_weighted_gradients(scores: torch.Tensor, weights: Floats) -> torch.Tensor:
    """Leave the scores, [rows, labels], as they are, but multiply each row's gradient."""
    fixed = scores.detach()
    return fixed + (scores - fixed) * torch.from_numpy(weights).to(scores.device)[:, None]
