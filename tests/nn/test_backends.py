"""Which kernel runs, and that "auto" fits in with the rest of PyTorch."""

import sys

import pytest
import torch
from nn.routing_cases import output_and_gradients, problem

from benchmarks.textbook_routing import textbook_routing
from capstext.errors import CapstextError
from capstext.nn import ClassCapsules, dynamic_routing


@pytest.mark.parametrize(
    ("u_shape", "options", "expected"),
    [
        ((32, 2, 3), {}, "numba"),
        ((32, 200, 2, 3), {}, "numba"),
        ((32, 2, 3), {"dtype": torch.bfloat16}, "numba"),
        ((1, 200, 2, 3), {}, "torch"),
        ((32, 2, 3), {"dtype": torch.float64}, "torch"),
        ((32, 2, 3), {"device": "meta"}, "torch"),
    ],
)
def test_auto_picks_by_device_dtype_and_shape(u_shape, options, expected, runs):
    arguments = problem(u_shape, 3, 4, **options)
    assert dynamic_routing(**arguments).dtype == arguments["u"].dtype
    assert runs == {expected: 1}


def test_the_layer_passes_its_backend_on(runs):
    ClassCapsules(2, 3, 4, backend="torch")(torch.ones(32, 2, 3))
    assert runs == {"torch": 1}


@pytest.mark.parametrize(
    ("name", "options", "message"),
    [
        ("numba", {"dtype": torch.float64}, "float32"),
        ("triton", {"dtype": torch.float64}, "float32"),
        ("numba", {"device": "meta"}, "CPU"),
    ],
)
def test_an_unusable_backend_is_refused(name, options, message):
    with pytest.raises(CapstextError, match=message):
        dynamic_routing(**problem((2, 2, 3), 3, 4, **options), backend=name)


def test_missing_triton_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "triton", None)
    with pytest.raises(CapstextError, match="needs Triton"):
        dynamic_routing(**problem((2, 2, 3), 3, 4), backend="triton")


@pytest.mark.parametrize("name", ["auto", "torch"])
def test_autocast(name):
    arguments = problem((8, 4, 2, 3), 3, 4)
    expected = output_and_gradients(textbook_routing, arguments)
    with torch.autocast("cpu"):
        arguments["u"] = arguments["u"].bfloat16()
        found = output_and_gradients(dynamic_routing, arguments, backend=name)
    for ours, theirs in zip(found, expected, strict=True):
        assert (ours - theirs).norm() < 0.05 * theirs.norm()


def test_compile_and_export():
    layer = ClassCapsules(2, 3, 4, bias=True, iterations=2)
    inputs = (torch.randn(8, 5, 2, 3), torch.rand(8, 5) > 0.3)
    compiled = torch.compile(layer, backend="eager", fullgraph=True)
    torch.testing.assert_close(compiled(*inputs), layer(*inputs))
    free = {0: torch.export.Dim.DYNAMIC, 1: torch.export.Dim.DYNAMIC}
    exported = torch.export.export(layer, inputs, dynamic_shapes=(free, free)).module()
    others = (torch.randn(3, 7, 2, 3), torch.rand(3, 7) > 0.3)
    torch.testing.assert_close(exported(*others), layer(*others))


def test_function_transforms():
    u, weight = problem((8, 2, 3), 3, 4, extras=False).values()
    expected = torch.func.jacrev(textbook_routing)(u, weight)
    torch.testing.assert_close(torch.func.jacrev(dynamic_routing)(u, weight), expected)
    vectorised = torch.autograd.functional.jacobian(dynamic_routing, (u, weight), vectorize=True)
    torch.testing.assert_close(vectorised[0], expected)
    with pytest.raises(CapstextError, match=r"torch\.func"):
        torch.func.jacrev(lambda u: dynamic_routing(u, weight, backend="numba"))(u)


def test_second_derivatives(runs):
    u, weight = problem((8, 2, 3), 3, 4, extras=False).values()

    def penalty_gradient(route):
        v = route(u, weight, activation=u.norm(dim=-1))
        (slope,) = torch.autograd.grad(v.sum(), u, create_graph=True)
        return torch.autograd.grad(slope.square().sum(), weight)

    torch.testing.assert_close(
        penalty_gradient(dynamic_routing), penalty_gradient(textbook_routing)
    )
    assert runs == {"numba": 1}
