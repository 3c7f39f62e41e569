import importlib.util
import os

import pytest
import torch

from capstext.nn.kernels.backends import kernel_runs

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
def runs():
    """How often each backend has run during the test."""
    kernel_runs.clear()
    return kernel_runs


@pytest.fixture
def set_threads():
    before = torch.get_num_threads()
    yield torch.set_num_threads
    torch.set_num_threads(before)
