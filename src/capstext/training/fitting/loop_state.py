"""Where a fit stands, and how that goes into a checkpoint and comes back."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import torch
from pydantic import BaseModel

from capstext.nn.dropout import PooledDropout, RandomState
from capstext.nn.networks import Network
from capstext.storage.manifest import Epoch
from capstext.training.checkpoints import Checkpoint
from capstext.training.fitting.optimiser import AdamW

_BEST = "best."  # goes before the names of the best epoch's weights


class Position(BaseModel):
    """Saved checkpoints have these keys. The last three hold states of random generators."""

    lengths: list[int]  # the most epochs of each phase
    phase: int = 1
    history: list[Epoch] = []
    step: int = 0  # those done in this epoch
    loss_sum: float = 0.0  # of those steps
    plan_random: Mapping[str, object] | None = None  # before this epoch's batches were drawn
    random: Mapping[str, object] | None = None  # when the checkpoint was written
    dropouts: list[RandomState] = []

    @property
    def phase_length(self) -> int:
        return self.lengths[self.phase - 1]

    @property
    def phase_history(self) -> list[Epoch]:
        return [epoch for epoch in self.history if epoch.phase == self.phase]

    def finish_epoch(self, epoch: Epoch) -> None:
        self.history.append(epoch)
        self.step = 0
        self.loss_sum = 0.0
        self.plan_random = None


@dataclass
class LoopState:
    """All that training changes. A fit that is given it back goes on as if it had not stopped."""

    network: Network
    optimiser: AdamW
    position: Position
    best_weights: dict[str, torch.Tensor] = field(default_factory=dict)  # of this phase

    def save(self, checkpoint: Checkpoint) -> None:
        self.position.dropouts = [layer.random_state for layer in self._dropouts()]
        tensors = self._live_tensors()
        tensors |= {_BEST + name: tensor for name, tensor in self.best_weights.items()}
        arrays = {name: tensor.contiguous().numpy(force=True) for name, tensor in tensors.items()}
        checkpoint.write(arrays, self.position)

    @torch.no_grad()
    def restore(self, checkpoint: Checkpoint) -> bool:
        """Take up the checkpoint, and say whether there was one that suits this fit."""
        stored = checkpoint.read(Position)
        if stored is None:
            return False
        arrays, position = stored
        # A final fit's lengths follow earlier fits, which a time limit may have changed.
        if position.lengths != self.position.lengths:
            return False
        self.position = position
        for name, tensor in self._live_tensors().items():
            tensor.copy_(torch.from_numpy(arrays[name]))
        self.best_weights = {
            name.removeprefix(_BEST): torch.from_numpy(array)
            for name, array in arrays.items()
            if name.startswith(_BEST)
        }
        for layer, random_state in zip(self._dropouts(), position.dropouts, strict=True):
            layer.random_state = random_state
        return True

    def _live_tensors(self) -> dict[str, torch.Tensor]:
        learning = {name: p for name, p in self.network.named_parameters() if p.requires_grad}
        return learning | dict(self.network.named_buffers()) | self.optimiser.state

    def _dropouts(self) -> list[PooledDropout]:
        return [layer for layer in self.network.modules() if isinstance(layer, PooledDropout)]
