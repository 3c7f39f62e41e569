"""Time dynamic routing, forward and backward, against the textbook form.

Run `python -m benchmarks.routing`.
"""

import contextlib
import functools
import json
import multiprocessing
import re
import resource
import statistics
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import NamedTuple

import torch

from benchmarks.reporting import megabytes_of_max_rss
from benchmarks.textbook_routing import textbook_routing
from capstext.nn import dynamic_routing, squash


class Shape(NamedTuple):
    rows: int
    positions: int | None  # None for per-pair matrices
    inputs: int
    outputs: int
    input_size: int
    output_size: int
    iterations: int


PAPER_TAGGER = Shape(128, None, 160, 17, 8, 16, 3)
OTHER_SHAPES = {
    "shared_2_classes": Shape(64, 20, 8, 2, 8, 8, 2),
    "shared_77_classes": Shape(64, 13, 8, 77, 8, 8, 2),
    "shared_77_classes_wide": Shape(64, 30, 8, 77, 16, 16, 2),
    "small_tagger": Shape(400, None, 8, 17, 8, 8, 2),
}
CPU_ROUTES = {
    "textbook": textbook_routing,
    "torch": functools.partial(dynamic_routing, backend="torch"),
    "ours": functools.partial(dynamic_routing, backend="numba"),
}
MEMORY_ROWS = 4096
GPU_ROWS = 8192


def measure(repeats: int = 15) -> dict:
    """Every figure, ready for JSON. CPU figures are for one thread; `gpu` is None without CUDA."""
    with _one_thread():
        peak = _matrix_product_flops_per_second()
        return {
            "matrix_product_gflops": peak / 1e9,
            "cpu": _on_cpu(PAPER_TAGGER, repeats, peak),
            "other_shapes": {
                name: _on_cpu(shape, repeats, peak) for name, shape in OTHER_SHAPES.items()
            },
            "memory": _memory(PAPER_TAGGER._replace(rows=MEMORY_ROWS)),
            "gpu": _on_gpu(PAPER_TAGGER._replace(rows=GPU_ROWS), repeats),
        }


def least_flops(shape: Shape) -> int:
    """The products of the cheaper algorithm if it recomputed nothing; backward is twice forward."""
    rows, positions, inputs, outputs, input_size, output_size, iterations = shape
    positions = positions or 1
    sums_and_agreements = 2 * iterations - 1
    with_votes = positions * output_size * (input_size + sums_and_agreements)
    without = input_size * (sums_and_agreements * output_size + 2 * (iterations - 1) * positions)
    return 3 * 2 * rows * inputs * outputs * min(with_votes, without)


def _on_cpu(shape, repeats, peak):
    result = _compare(CPU_ROUTES, shape, "cpu", time.thread_time, repeats)
    return {**result, "floor_ms": 1e3 * result["flops"] / peak}


def _on_gpu(shape, repeats):
    if not torch.cuda.is_available():
        return None

    def clock():
        torch.cuda.synchronize()
        return time.perf_counter()

    routes = {
        "textbook": textbook_routing,
        "compiled_textbook": torch.compile(textbook_routing),
        "torch": CPU_ROUTES["torch"],
        "ours": functools.partial(dynamic_routing, backend="triton"),
    }
    result = _compare(routes, shape, "cuda", clock, repeats)
    return {**result, "device": torch.cuda.get_device_name()}


def _compare(routes, shape, device, clock, repeats):
    """Run the routes in turn, so that a change in the machine's load touches all alike."""
    step = _training_step(shape, device)
    results = {name: step(route) for name, route in routes.items()}  # also compiles
    times = {name: [] for name in routes}
    for _ in range(repeats):
        for name, route in routes.items():
            start = clock()
            step(route)
            times[name].append(1e3 * (clock() - start))
    medians = {name: statistics.median(each) for name, each in times.items()}
    ours = medians["ours"]
    return {
        "shape": shape._asdict(),
        "milliseconds": {
            name: {"median": medians[name], "min": min(each), "max": max(each)}
            for name, each in times.items()
        },
        "speedup": {name: median / ours for name, median in medians.items() if name != "ours"},
        "relative_error": max(
            ((found - expected).norm() / expected.norm()).item()
            for found, expected in zip(results["ours"], results["textbook"], strict=True)
        ),
        "flops": least_flops(shape),
    }


def _training_step(shape, device):
    """A function that runs a route forward and backward, giving its output and gradients."""
    generator = torch.Generator().manual_seed(0)

    def normal(*sizes):
        return torch.randn(sizes, generator=generator).to(device)

    rows, positions, inputs, outputs, input_size, output_size, iterations = shape
    leading = (rows, inputs) if positions is None else (rows, positions, inputs)
    learned = {
        "u": normal(*leading, input_size).div_(input_size**0.5),
        "weight": 0.2 * normal(inputs, outputs, input_size, output_size),
    }
    mask = None
    if positions is not None:
        learned["activation"] = normal(*leading).softmax(1)
        learned["bias"] = squash(normal(outputs, output_size))
        mask = normal(rows, positions) > -1
    leaves = [tensor.requires_grad_() for tensor in learned.values()]
    probe = normal(rows, outputs, output_size)

    def step(route):
        v = route(**learned, iterations=iterations, mask=mask)
        return [v.detach(), *torch.autograd.grad((v * probe).sum(), leaves)]

    return step


def _memory(shape):
    added = {}
    for name in ("textbook", "ours"):
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
            added[name] = process.submit(_added_megabytes, name, shape).result()
    share = added["ours"] / added["textbook"]
    return {"rows": shape.rows, "added_megabytes": added, "share_of_textbook": share}


def _added_megabytes(name, shape):
    """The rise of a new process's peak memory over its first step, loading Numba included."""
    torch.set_num_threads(1)
    step = _training_step(shape, "cpu")
    before = _peak_megabytes()
    step(CPU_ROUTES[name])
    return _peak_megabytes() - before


def _peak_megabytes():
    # On Linux, getrusage would start from the parent process's peak.
    status = Path("/proc/self/status")
    if status.exists():
        return megabytes_of_max_rss(int(re.search(r"VmHWM:\s*(\d+)", status.read_text())[1]))
    return megabytes_of_max_rss(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss)


def _matrix_product_flops_per_second(size=768):
    """The best rate of a dense float32 product, which stands for what the core can do."""
    dense = torch.randn(size, size)
    # PyTorch's default, MKL, reaches only half of oneDNN's rate on some processors.
    layouts = [dense, dense.to_mkldnn()] if torch.backends.mkldnn.is_available() else [dense]
    times = []
    for matrix in layouts * 10:
        start = time.thread_time()
        torch.nn.functional.linear(matrix, matrix)
        times.append(time.thread_time() - start)
    return 2 * size**3 / min(times)


@contextlib.contextmanager
def _one_thread():
    before = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        yield
    finally:
        torch.set_num_threads(before)


if __name__ == "__main__":
    print(json.dumps(measure(), indent=2))
