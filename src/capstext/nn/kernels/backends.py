"""Choose the routing kernel for a call, and run it."""

import importlib.util

import torch
from torch import Tensor
from torch.autograd import forward_ad

from capstext.errors import CapstextError
from capstext.nn.kernels import fused, plain
from capstext.nn.kernels.cpu import launch as cpu_kernel
from capstext.nn.kernels.cpu.job import LANES
from capstext.nn.kernels.operands import Operands

BACKENDS = ("auto", "torch", "numba", "triton")


def route(operands: Operands, iterations: int, backend: str) -> Tensor:
    """Route with the chosen backend and return the totals [batch, J, D]."""
    if backend not in BACKENDS:
        raise CapstextError(f"backend must be one of {', '.join(BACKENDS)}, not {backend!r}.")
    if is_traced(*operands):
        if backend not in ("auto", "torch"):
            raise CapstextError(
                f"The {backend} backend cannot be compiled, exported or transformed by "
                'torch.func. Use backend="auto".'
            )
        return plain.route(operands, iterations)[0]
    if backend == "auto":
        backend = "numba" if _numba_is_faster(operands.u, iterations) else "torch"
    if backend != "torch":
        kernel = _fused_kernel(backend, operands.u)
        if operands.u.numel() > 0 and operands.weight.numel() > 0:
            return fused.route(kernel, operands, iterations)
    return plain.route(operands, iterations)[0]


def is_traced(*tensors: Tensor | None) -> bool:
    """Say whether PyTorch has to see each operation; a fused kernel would read raw memory."""
    if torch.compiler.is_compiling() or torch.jit.is_tracing():  # type: ignore[attr-defined, no-untyped-call]
        return True
    if torch._C._are_functorch_transforms_active():
        return True
    return not all(_is_ordinary(tensor) for tensor in tensors if tensor is not None)


def _is_ordinary(tensor: Tensor) -> bool:
    """Say whether it is of no tracing subclass, and carries no forward-mode gradient."""
    if type(tensor) not in (Tensor, torch.nn.Parameter):
        return False
    return forward_ad.unpack_dual(tensor).tangent is None  # type: ignore[no-untyped-call]


def _numba_is_faster(u: Tensor, iterations: int) -> bool:
    batch, positions = u.shape[:2]
    if iterations == 1:  # this is only a sum and one matrix product
        return False
    # Rows fill the vector lanes, so a few long ones leave most of each vector idle.
    few_long_rows = batch < LANES // 2 and positions >= 32 * batch
    return u.device.type == "cpu" and u.dtype != torch.float64 and not few_long_rows


def _fused_kernel(backend: str, u: Tensor) -> fused.Kernel:
    if u.dtype == torch.float64:
        raise CapstextError(
            f'The {backend} backend computes in float32. For float64, use backend="auto".'
        )
    if backend == "numba":
        if u.device.type != "cpu":
            raise CapstextError(
                f'The numba backend needs tensors on the CPU, not {u.device}. Use backend="auto".'
            )
        return cpu_kernel
    if importlib.util.find_spec("triton") is None:
        raise CapstextError('The triton backend needs Triton. Install it, or use backend="auto".')
    from capstext.nn.kernels.gpu import launch as gpu_kernel

    if not gpu_kernel.runs_on(u.device):
        raise CapstextError(
            f'The triton backend needs CUDA tensors, not {u.device}. Use backend="auto".'
        )
    return gpu_kernel
