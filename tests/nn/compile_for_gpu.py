"""Compile every Triton program for an H100. It needs no GPU, but a process with no interpreter."""

import torch
import triton
from triton.backends.compiler import GPUTarget
from triton.compiler import ASTSource

from capstext.nn.kernels.gpu import launch, programs

KINDS = {"inputs": ("*fp32",) * 3, "sizes": ("i32",) * 6}


def compile_programs(positions, input_size, output_size):
    blocks = launch.block_sizes(positions, input_size, output_size)
    kinds = KINDS | dict.fromkeys(blocks, "constexpr")
    for program in (
        programs.find_normalisers,
        programs.sum_votes,
        programs.add_input_gradients,
        programs.add_earlier_gradient,
        programs.add_weight_gradient,
    ):
        signature = {name: kinds.get(name, "*fp32") for name in program.arg_names}
        source = ASTSource(program, signature, blocks)
        assert triton.compile(source, target=GPUTarget("cuda", 90, 32)).asm["cubin"]


if __name__ == "__main__":
    assert not launch.runs_on(torch.device("cpu"))
    compile_programs(1, 8, 16)
