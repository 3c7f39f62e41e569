"""AdamW, through torch's functional form."""

from collections.abc import Iterable

import torch
from torch.optim.adamw import adamw


class AdamW:
    """`torch.optim.AdamW` imports torch's compiler, which takes two seconds and 140 MB."""

    def __init__(self, parameters: Iterable[torch.Tensor], *, weight_decay: float) -> None:
        self._parameters = list(parameters)
        self._weight_decay = weight_decay
        self._means = [torch.zeros_like(p) for p in self._parameters]
        self._squares = [torch.zeros_like(p) for p in self._parameters]
        self._steps = [torch.zeros((), device=p.device) for p in self._parameters]

    def step(self, loss: torch.Tensor, learning_rate: float) -> None:
        gradients = torch.autograd.grad(loss, self._parameters)
        with torch.no_grad():
            adamw(
                self._parameters,
                # The fused kernel reads both in memory order, so their layouts must agree.
                [gradient.contiguous() for gradient in gradients],
                self._means,
                self._squares,
                [],
                self._steps,
                fused=True,
                amsgrad=False,
                beta1=0.9,
                beta2=0.999,
                lr=learning_rate,
                weight_decay=self._weight_decay,
                eps=1e-8,
                maximize=False,
            )
