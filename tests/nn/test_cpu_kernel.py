"""The Numba kernel: the edges of its blocks, threads, processes and its cache."""

import ctypes
import multiprocessing
import os
import shutil
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
import torch
from hypothesis import example, given
from hypothesis import strategies as st
from nn.routing_cases import (
    assert_identical,
    assert_matches_textbook,
    output_and_gradients,
    problem,
)

import capstext
from capstext.nn import dynamic_routing
from capstext.nn.kernels.cpu import launch, threads
from capstext.nn.routing import routed_totals

SIZES = st.sampled_from([1, 2, 7, 8, 9, 16, 17, 24, 33])
ROOT = Path(__file__).parents[2]


@pytest.fixture
def new_memory_holds_nan():
    torch.use_deterministic_algorithms(True)
    yield
    torch.use_deterministic_algorithms(False)


def test_any_shape_matches_the_textbook(new_memory_holds_nan):
    @given(
        SIZES,
        st.integers(1, 6),
        st.integers(1, 9),
        SIZES,
        SIZES,
        SIZES,
        st.integers(1, 4),
        st.booleans(),
    )
    @example(20, 1, 160, 17, 8, 16, 3, False)
    @example(64, 13, 8, 77, 16, 16, 2, True)
    def check(batch, positions, inputs, outputs, input_size, size, iterations, extras):
        arguments = problem((batch, positions, inputs, input_size), outputs, size, extras=extras)
        assert_matches_textbook(arguments, "numba", iterations)

    check()


@pytest.mark.parametrize("u_shape", [(70, 3, 4), (70, 5, 3, 4)])
@pytest.mark.parametrize("count", [1, 2, 3])
def test_follows_the_thread_count_deterministically(u_shape, count, set_threads, monkeypatch):
    asked = set()

    def spy(function, argument, count):
        asked.add(count)
        threads.run_on_threads(function, argument, count)

    monkeypatch.setattr(launch, "run_on_threads", spy)
    arguments = problem(u_shape, 3, 4)
    set_threads(count)
    assert_matches_textbook(arguments, "numba")
    assert_identical(*(output_and_gradients(dynamic_routing, arguments) for _ in range(2)))
    assert asked == {count}


@pytest.mark.parametrize("openmp", [True, False])
def test_work_reaches_several_threads(openmp, set_threads, monkeypatch):
    if not openmp:
        monkeypatch.setattr(threads, "_openmp_parallel", lambda: None)
    set_threads(2)
    seen = set()
    note = ctypes.CFUNCTYPE(None, ctypes.c_void_p)(lambda _: seen.add(threading.get_native_id()))
    threads.run_on_threads(note, 0, 2)
    assert len(seen) == 2


def test_a_row_does_not_depend_on_its_batch():
    u, weight = problem((37, 5, 3, 4), 3, 4, extras=False).values()
    u.detach()[19] = torch.nan
    together = dynamic_routing(u, weight, backend="numba")
    assert together[19].isnan().all()
    assert torch.equal(together[20:21], dynamic_routing(u[20:21], weight, backend="numba"))


def test_several_python_threads_at_once():
    problems = [problem((40 + n, 1 + n % 3, 3, 4), 3, 4) for n in range(12)]
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda arguments: assert_matches_textbook(arguments, "numba"), problems))


def routed_rows():
    u, weight = problem((40, 3, 4), 3, 4, extras=False).values()
    # Without the last squash, whose square root PyTorch would give to the parent's threads.
    return routed_totals(u, weight, backend="numba").tolist()


@pytest.mark.skipif(sys.platform != "linux", reason="forking is only safe on Linux")
def test_a_forked_child_does_not_wait_for_the_parents_threads(set_threads):
    set_threads(2)
    expected = routed_rows()
    fork = multiprocessing.get_context("fork")
    child = fork.Process(target=lambda: sys.exit(routed_rows() != expected))
    child.start()
    child.join(30)
    child.kill()
    assert child.exitcode == 0


def run_python(code, source, **environment):
    paths = os.pathsep.join(map(str, [source, ROOT, ROOT / "tests"]))
    subprocess.run(
        [sys.executable, "-c", code],
        env={**os.environ, "PYTHONPATH": paths, **environment},
        check=True,
    )


def test_a_new_process_imports_numba_late_and_finds_the_cached_code():
    routed_rows()
    code = """
import sys, torch
from capstext.nn import dynamic_routing
u, weight = torch.ones(20, 2, 3), torch.ones(2, 2, 3, 2)
expected = dynamic_routing(u, weight, backend="torch")
assert "numba" not in sys.modules and "triton" not in sys.modules
assert torch.allclose(dynamic_routing(u, weight), expected)
from capstext.nn.kernels.cpu.worker import compiled_worker
assert compiled_worker(True).cache_hits == 1
"""
    run_python(code, Path(capstext.__file__).parents[1])


def test_narrow_vectors_with_nowhere_to_cache(tmp_path):
    package = tmp_path / "capstext"
    shutil.copytree(
        Path(capstext.__file__).parent, package, ignore=shutil.ignore_patterns("__pycache__")
    )
    # A file in the folder's place stops even the superuser from writing there.
    blocked = package / "nn" / "kernels" / "cpu" / "__pycache__"
    blocked.touch()
    code = """
from capstext.nn.kernels.cpu.job import LANES
from nn.routing_cases import assert_matches_textbook, problem
assert LANES == 8
assert_matches_textbook(problem((19, 5, 3, 8), 5, 17), "numba")
"""
    caches = dict.fromkeys(["HOME", "XDG_CACHE_HOME", "NUMBA_CACHE_DIR"], str(blocked))
    run_python(code, tmp_path, ATEN_CPU_CAPABILITY="default", **caches)
