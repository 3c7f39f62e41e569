"""Random routing problems, and their comparison with the textbook form."""

import torch

from benchmarks.textbook_routing import textbook_routing
from capstext.nn import dynamic_routing


def device_for(backend):
    return "cuda" if backend == "triton" and torch.cuda.is_available() else "cpu"


def problem(u_shape, outputs, size, *, extras=True, dtype=torch.float32, device="cpu"):
    """The tensor arguments of `dynamic_routing`; `extras` are the mask, activation and bias."""
    generator = torch.Generator().manual_seed(0)

    def normal(deviation, *shape):
        values = deviation * torch.randn(shape, generator=generator, dtype=dtype)
        return values.to(device).requires_grad_()

    *_, inputs, input_size = u_shape
    arguments = {
        "u": normal(max(input_size, 1) ** -0.5, *u_shape),
        "weight": normal(0.5, inputs, outputs, input_size, size),
    }
    if extras:
        arguments["activation"] = normal(1, *u_shape[:-1])
        arguments["bias"] = normal(0.3, outputs, size)
        arguments["mask"] = (torch.rand(u_shape[:-1], generator=generator) > 0.25).to(device)
    return arguments


def output_and_gradients(route, arguments, **options):
    v = route(**arguments, **options)
    probe = torch.arange(v.numel(), device=v.device).cos().reshape(v.shape)
    leaves = [tensor for tensor in arguments.values() if tensor.requires_grad]
    return [v.detach(), *torch.autograd.grad((v * probe).sum(), leaves)]


def assert_matches_textbook(arguments, backend, iterations=3):
    exact = {
        name: tensor.detach().double().requires_grad_() if tensor.requires_grad else tensor
        for name, tensor in arguments.items()
    }
    expected = output_and_gradients(textbook_routing, exact, iterations=iterations)
    found = output_and_gradients(dynamic_routing, arguments, iterations=iterations, backend=backend)
    for ours, theirs in zip(found, expected, strict=True):
        assert ours.shape == theirs.shape
        assert (ours - theirs).norm() <= 1e-4 * theirs.norm() + 1e-7


def assert_identical(first, second):
    assert all(torch.equal(one, other) for one, other in zip(first, second, strict=True))
