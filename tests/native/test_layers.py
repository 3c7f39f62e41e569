"""In training, each build of the kernels gives torch's scores and gradients."""

from copy import deepcopy

import numpy as np
import pytest
import torch

from capstext import native
from capstext.config import Config
from capstext.nn.embedders import Embedder, WordInputs
from capstext.nn.encoders import ConvolutionEncoder
from capstext.nn.heads import TextCapsuleHead
from capstext.nn.networks import Network

pytestmark = pytest.mark.usefixtures("native_code")


def steps_behind(tensor):
    found, waiting = set(), [tensor.grad_fn]
    while waiting:
        step = waiting.pop()
        found.add(step.name())
        waiting += [earlier for earlier, _ in step.next_functions if earlier]
    return found


@pytest.mark.parametrize(
    ("width", "kinds", "kind_size", "labels", "dilations", "iterations"),
    [
        (64, 4, 16, 3, (1, 2), 1),
        (48, 4, 12, 16, (16, 3, 1), 1),
        (32, 8, 8, 3, (1,), 2),
        (32, 4, 4, 37, (), 3),
    ],
)
def test_scores_and_gradients_are_torchs(
    width, kinds, kind_size, labels, dilations, iterations, instructions, monkeypatch
):
    torch.manual_seed(0)
    config = Config(
        preset="fast",
        width=width,
        dilations=dilations,
        primary_capsules=kinds,
        primary_dimensions=kind_size,
        routing_iterations=iterations,
    )
    encoder = ConvolutionEncoder(width, config)
    head = TextCapsuleHead(encoder, labels, config)
    head.classes.backend = "torch"
    network = Network(Embedder(112, 0, config), encoder, head)
    mask = torch.arange(110) < torch.tensor([[110], [1], [7]])
    inputs, pulls = WordInputs(mask, torch.randn(3, 110, 112), None, None), torch.randn(3, labels)

    def results(own):  # a copy draws the same dropout
        scores = own(inputs)
        gradients = torch.autograd.grad((scores * pulls).sum(), list(own.parameters()))
        return steps_behind(scores), [scores, *gradients]

    steps, found = results(deepcopy(network))
    monkeypatch.setattr(native, "is_on", False)
    plain_steps, expected = results(network)
    assert steps - plain_steps >= {"_LinearBackward", "_RoutingBackward"}
    assert ("_ResidualBackward" in steps) == bool(dilations)
    torch.testing.assert_close(found, expected, rtol=1e-4, atol=1e-5)


@pytest.mark.parametrize("size", [-1, 3])
def test_a_text_longer_than_its_batch_is_refused(size):
    sizes, rows = np.array([size]), np.zeros((2, 16), np.float32)
    weights, normed = np.zeros((48, 16), np.float32), np.zeros((4, 16), np.float32)
    with pytest.raises(ValueError, match="layer's sizes"):
        native.core.forward_residual(
            (2, 16, 1), sizes, weights, normed, rows[0, :2], rows, rows[0], rows, rows, rows
        )
    with pytest.raises(ValueError, match="layer's sizes"):
        native.core.forward_head(
            (2, 16, 1, 4, 1, 1, 2, 0.5), sizes, rows, rows[0, :4], rows[0, :1], rows[0, :1]
        )
