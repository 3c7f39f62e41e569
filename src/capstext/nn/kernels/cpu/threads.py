"""Run a C function on several threads: PyTorch's own, where they can be reached.

PyTorch's OpenMP threads spin for a while after each operation, so a second pool would compete
with them for the cores just when it is needed.
"""

import ctypes
import functools
import os
import threading
from collections.abc import Callable

import torch

_forked = False


def run_on_threads(function: Callable[[int], None], argument: int, threads: int) -> None:
    """Call a ctypes function at least once and on up to `threads` threads, and wait for all."""
    if threads <= 1:
        function(argument)
        return
    parallel = None if _forked else _openmp_parallel()
    if parallel is not None:
        # A smaller team than PyTorch's would make OpenMP end its spare threads and start new ones.
        parallel(function, argument, torch.get_num_threads(), 0)
    else:
        others = [threading.Thread(target=function, args=(argument,)) for _ in range(threads - 1)]
        try:
            for thread in others:
                thread.start()
            function(argument)
        finally:
            # They write to the caller's memory, which an interrupt would otherwise free.
            for thread in others:
                if thread.is_alive():
                    thread.join()


@functools.cache
def _openmp_parallel() -> Callable[..., None] | None:
    """Return the entry to the OpenMP runtime that PyTorch is linked with, if it has one."""
    try:
        parallel = ctypes.CDLL(torch._C.__file__).GOMP_parallel
    except (AttributeError, OSError):
        return None
    parallel.argtypes = [ctypes.c_void_p, ctypes.c_void_p, ctypes.c_uint, ctypes.c_uint]
    parallel.restype = None
    return parallel


def _note_fork() -> None:
    # A forked child would wait for ever for the parent's OpenMP threads.
    global _forked
    _forked = True


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_note_fork)
