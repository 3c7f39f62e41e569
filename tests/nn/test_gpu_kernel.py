"""The Triton kernel, beyond what every backend is tested for."""

import os
import subprocess
import sys
from pathlib import Path

import pytest
import torch
from nn.routing_cases import assert_matches_textbook, device_for, problem

from capstext.nn import dynamic_routing

pytestmark = pytest.mark.usefixtures("needs_triton")
needs_cuda = pytest.mark.skipif(not torch.cuda.is_available(), reason="there is no CUDA device")


def test_several_blocks_of_rows_and_positions():
    arguments = problem((17, 5, 1, 17), 2, 3, device=device_for("triton"))
    assert_matches_textbook(arguments, "triton", 2)


def test_programs_compile_for_a_real_gpu():
    script = Path(__file__).with_name("compile_for_gpu.py")
    subprocess.run(
        [sys.executable, script], env={**os.environ, "TRITON_INTERPRET": "0"}, check=True
    )


@needs_cuda
@pytest.mark.parametrize(
    ("u_shape", "outputs", "size"),
    [((130, 160, 8), 17, 16), ((64, 30, 8, 16), 77, 16), ((5, 3, 40), 2, 70), ((1, 1, 1), 1, 1)],
)
def test_full_size_problems_on_a_gpu(u_shape, outputs, size, runs):
    assert_matches_textbook(problem(u_shape, outputs, size, device="cuda"), "triton")
    assert runs == {"triton": 1}


@needs_cuda
def test_auto_keeps_to_plain_pytorch_on_a_gpu(runs):
    dynamic_routing(**problem((32, 2, 3), 3, 4, device="cuda"))
    assert runs == {"torch": 1}
