"""AdamW, through torch's functional form."""

from collections.abc import Iterable, Sequence

import torch
from torch import Tensor
from torch.optim.adamw import adamw

_LONGEST_GRADIENT = 1.0


class AdamW:
    """`torch.optim.AdamW` imports torch's compiler, which takes two seconds and 140 MB."""

    def __init__(
        self,
        parameters: Iterable[Tensor],
        *,
        weight_decay: float,
        pretrained: Sequence[Tensor] = (),
        encoder_lr_ratio: float = 1.0,
        squares_decay: float = 0.999,
        longest_gradient: float | None = None,
    ) -> None:
        """Group the parameters. `pretrained` ones get their own rate, and clipped gradients."""
        self._parameters = [*pretrained, *parameters]
        # Each group is a slice of the parameters, with its share of the learning rate.
        self._groups = [(slice(len(pretrained), None), 1.0)]
        if pretrained:
            self._groups.append((slice(len(pretrained)), encoder_lr_ratio))
        self._weight_decay = weight_decay
        self._squares_decay = squares_decay
        self._longest_gradient = _LONGEST_GRADIENT if pretrained else longest_gradient
        self._means = [torch.zeros_like(p) for p in self._parameters]
        self._squares = [torch.zeros_like(p) for p in self._parameters]
        self._steps = [torch.zeros((), device=p.device) for p in self._parameters]

    @property
    def state(self) -> dict[str, Tensor]:
        """Return the tensors themselves, so that copying into them restores a saved state."""
        parts = {"means": self._means, "squares": self._squares, "steps": self._steps}
        return {
            f"{name}.{number}": tensor
            for name, tensors in parts.items()
            for number, tensor in enumerate(tensors)
        }

    def step(self, loss: Tensor, learning_rate: float) -> None:
        found = torch.autograd.grad(loss, self._parameters, materialize_grads=True)
        # The fused kernel reads both in memory order, so their layouts must agree.
        gradients = [gradient.contiguous() for gradient in found]
        divisor = None
        if longest := self._longest_gradient:
            # Kept for a step, they stop the allocator from giving back and refetching the heap.
            self._last_gradients = gradients
            divisor = (torch.nn.utils.get_total_norm(gradients) / longest).clamp_min(1)
        with torch.no_grad():
            for group, lr_ratio in self._groups:
                adamw(
                    self._parameters[group],
                    gradients[group],
                    self._means[group],
                    self._squares[group],
                    [],
                    self._steps[group],
                    fused=True,
                    grad_scale=divisor,
                    amsgrad=False,
                    beta1=0.9,
                    beta2=self._squares_decay,
                    lr=learning_rate * lr_ratio,
                    weight_decay=self._weight_decay,
                    eps=1e-8,
                    maximize=False,
                )
