"""What routing computes, on every backend."""

import math

import pytest
import torch
from nn.routing_cases import (
    assert_identical,
    assert_matches_textbook,
    device_for,
    output_and_gradients,
    problem,
)

from benchmarks.textbook_routing import textbook_routing
from capstext.errors import CapstextError
from capstext.nn import dynamic_routing, margin_loss, squash
from capstext.nn.routing import routed_totals

LAYOUTS = pytest.mark.parametrize("u_shape", [(3, 2, 3), (3, 4, 2, 3)], ids=["per pair", "shared"])


def test_a_case_worked_out_on_paper(backend):
    # Two inputs, both 1, vote (1, 1) and (1, -1) for two outputs of one dimension.
    # First, all couplings are 1/2: s = (1, 0) and v = (1/2, 0), so both inputs get logits (1/2, 0).
    # Then both give c = 1 / (1 + e^-1/2) to the first output: s = (2c, 0).
    u = torch.ones(1, 2, 1, device=device_for(backend))
    weight = u.new_tensor([[1, 1], [1, -1]]).reshape(2, 2, 1, 1)
    s = 2 / (1 + math.exp(-0.5))
    for route, iterations, first in [
        (dynamic_routing, 1, 0.5),
        (routed_totals, 2, s),
        (dynamic_routing, 2, s**2 / (1 + s**2)),
    ]:
        found = route(u, weight, iterations, backend=backend).flatten().tolist()
        assert found == pytest.approx([first, 0], abs=1e-6)


@LAYOUTS
@pytest.mark.parametrize(("iterations", "extras"), [(1, True), (2, False), (3, True)])
def test_outputs_and_gradients_match_the_textbook(backend, u_shape, iterations, extras, runs):
    arguments = problem(u_shape, 3, 5, extras=extras, device=device_for(backend))
    assert_matches_textbook(arguments, backend, iterations)
    assert runs == {backend: 1}


@LAYOUTS
def test_float64_gradients(u_shape):
    arguments = problem(u_shape, 3, 2, dtype=torch.float64)
    mask = arguments.pop("mask")
    assert torch.autograd.gradcheck(
        lambda u, weight, activation, bias: dynamic_routing(u, weight, 3, mask, activation, bias),
        tuple(arguments.values()),
    )


@LAYOUTS
def test_gradients_are_finite_at_zero(backend, u_shape):
    arguments = problem(u_shape, 2, 2, extras=False, device=device_for(backend))
    arguments["u"].detach().zero_()
    v, *gradients = output_and_gradients(dynamic_routing, arguments, iterations=2, backend=backend)
    assert not v.any()
    assert all(gradient.isfinite().all() for gradient in gradients)


def test_large_logits_do_not_overflow(backend):
    arguments = problem((2, 2, 3), 3, 2, extras=False, device=device_for(backend))
    arguments["u"].detach().mul_(1000)
    expected = textbook_routing(**arguments)
    torch.testing.assert_close(dynamic_routing(**arguments, backend=backend), expected)


@LAYOUTS
def test_masked_inputs_have_no_effect_whatever_they_hold(backend, u_shape):
    arguments = problem(u_shape, 2, 2, device=device_for(backend))
    arguments["mask"][0] = False
    masked = ~arguments["mask"]
    clean = output_and_gradients(dynamic_routing, arguments, iterations=2, backend=backend)
    arguments["u"].detach()[masked] = math.nan
    arguments["activation"].detach()[masked] = math.inf
    dirty = output_and_gradients(dynamic_routing, arguments, iterations=2, backend=backend)
    assert_identical(clean, dirty)
    v, d_u, _, d_activation, _ = dirty
    assert not d_u[masked].any()
    assert not d_activation[masked].any()
    torch.testing.assert_close(v[0], squash(arguments["bias"]))


def test_masking_positions_is_the_same_as_removing_them(backend):
    u, weight = problem((2, 3, 3, 2), 2, 2, extras=False, device=device_for(backend)).values()
    mask = u.new_tensor([[1, 1, 0], [1, 1, 0]])
    torch.testing.assert_close(
        dynamic_routing(u, weight, 2, mask, backend=backend),
        dynamic_routing(u[:, :2], weight, 2, backend=backend),
    )


@LAYOUTS
def test_non_contiguous_arguments(backend, u_shape):
    arguments = problem(u_shape, 2, 3, device=device_for(backend))
    strided = {name: tensor.mT.contiguous().mT for name, tensor in arguments.items()}
    assert_matches_textbook(strided, backend, 2)


@pytest.mark.parametrize("u_shape", [(0, 2, 3), (0, 4, 2, 3), (2, 0, 2, 3)])
def test_empty_inputs(backend, u_shape):
    arguments = problem(u_shape, 3, 2, device=device_for(backend))
    v, *_ = output_and_gradients(dynamic_routing, arguments, backend=backend)
    torch.testing.assert_close(v, squash(arguments["bias"]).expand(u_shape[0], 3, 2))


def test_a_short_training_run_follows_the_textbook(backend):
    def losses(route, **options):
        arguments = problem((6, 3, 2, 4), 2, 4, device=device_for(backend))
        labels = torch.arange(6, device=device_for(backend)) % 2
        optimiser = torch.optim.SGD([t for t in arguments.values() if t.requires_grad], lr=0.5)
        for _ in range(6):
            loss = margin_loss(route(**arguments, iterations=2, **options).norm(dim=-1), labels)
            optimiser.zero_grad()
            loss.backward()
            optimiser.step()
            yield loss.item()

    found = list(losses(dynamic_routing, backend=backend))
    assert found == pytest.approx(list(losses(textbook_routing)), rel=1e-4)
    assert found[-1] < 0.8 * found[0]


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("u", torch.zeros(2, 3)),
        ("u", torch.zeros(5, 4, 2, 3, dtype=torch.long)),
        ("weight", torch.zeros(2, 3, 4, 6)),
        ("weight", torch.zeros(2, 0, 3, 6)),
        ("weight", torch.zeros(2, 3, 3, 6, device="meta")),
        ("mask", torch.ones(5, 2)),
        ("activation", torch.ones(5, 4)),
        ("bias", torch.zeros(6)),
        ("iterations", 0),
        ("iterations", 1.5),
        ("backend", "cuda"),
    ],
)
def test_wrong_arguments_are_named(name, value):
    with pytest.raises(CapstextError, match=rf"^{name}\b"):
        dynamic_routing(**{**problem((5, 4, 2, 3), 3, 6), name: value})
