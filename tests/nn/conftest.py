import importlib.util
import os
from collections import Counter
from types import SimpleNamespace

import pytest
import torch

from capstext.nn.kernels import backends, fused, plain
from capstext.nn.kernels.cpu import launch as cpu_kernel

# Triton reads this when it is imported, so it cannot wait for a fixture.
if not torch.cuda.is_available():
    os.environ["TRITON_INTERPRET"] = "1"


@pytest.fixture
def needs_triton():
    if importlib.util.find_spec("triton") is None:
        pytest.skip("Triton is not installed")


@pytest.fixture(params=["torch", "numba", "triton"])
def backend(request):
    if request.param == "triton":
        request.getfixturevalue("needs_triton")
    return request.param


@pytest.fixture
def runs(monkeypatch):
    """How often each backend has routed a forward pass during the test. The kernels still run."""
    counts = Counter()

    def watch(owner, name, backend_of):
        real = getattr(owner, name)

        def counted(*arguments):
            counts[backend_of(*arguments)] += 1
            return real(*arguments)

        monkeypatch.setattr(owner, name, counted)

    # Second derivatives also call the plain form, so only the backends' use of it is watched.
    monkeypatch.setattr(backends, "plain", SimpleNamespace(route=plain.route))
    watch(backends.plain, "route", lambda *_: "torch")
    watch(fused, "route", lambda kernel, *_: "numba" if kernel is cpu_kernel else "triton")
    return counts


@pytest.fixture
def set_threads():
    before = torch.get_num_threads()
    yield torch.set_num_threads
    torch.set_num_threads(before)
