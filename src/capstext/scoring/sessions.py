"""Run a graph in ONNX Runtime."""

import ctypes
import os
import threading
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from capstext.errors import CapstextError, first_line
from capstext.runtime.threads import fork_watchers
from capstext.scoring.interruption import check_for_interruption
from capstext.text.bags import Floats

# ONNX Runtime reports to Microsoft unless this is set before it starts.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")

# It marks a weight that the graph itself widens to float32, which takes less memory at the peak.
HALF_SUFFIX = ".half"
_ONLY_FATAL = 4  # any other error is raised too


class Session:
    def __init__(
        self, graph: bytes, threads: int, weights: Mapping[str, NDArray[Any]] | None = None
    ) -> None:
        """Load a graph. `weights` are those that it names but does not hold."""
        self._arguments, self._threads = (graph, threads, weights), threads
        self._running: set[int] = set()  # the threads that are inside it
        self._session = session = _start(graph, threads, weights)
        try:
            self.input_shapes = {each.name: each.shape for each in session.get_inputs()}
            self.output_shapes = [each.shape for each in session.get_outputs()]
        except UnicodeDecodeError as error:  # it loads a graph without checking its names
            raise _failure(error) from error
        fork_watchers.add(self)

    def after_fork(self) -> None:
        if self._session and (self._running or self._threads > 1):
            # Freeing it, even at the exit, would wait for threads that the child does not have.
            ctypes.pythonapi.Py_IncRef(ctypes.py_object(self._session))
            self._session, self._running = None, set()

    def __call__(self, inputs: Mapping[str, NDArray[Any]]) -> list[Floats]:
        check_for_interruption()
        session = self._session = self._session or _start(*self._arguments)
        self._running.add(thread := threading.get_ident())
        try:
            outputs: list[Floats] = session.run(None, inputs)
        except Exception as error:
            raise _failure(error) from error
        finally:
            self._running.discard(thread)
        return outputs


def _start(graph: bytes, threads: int, weights: Mapping[str, NDArray[Any]] | None) -> Any:
    import onnxruntime  # native code predicts without it, and so starts sooner

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    options.enable_mem_pattern = False  # it would keep a plan for every batch shape
    options.log_severity_level = _ONLY_FATAL
    if weights:
        arrays = (a.astype(np.float32) if is_widened(n, a) else a for n, a in weights.items())
        values = list(map(onnxruntime.OrtValue.ortvalue_from_numpy, arrays))
        options.add_external_initializers(list(weights), values)
    try:
        return onnxruntime.InferenceSession(
            graph, options, providers=["CPUExecutionProvider"], enable_fallback=False
        )
    except Exception as error:  # its errors share no closer base
        raise _failure(error) from error


def is_widened(name: str, weight: NDArray[Any]) -> bool:
    """Say whether a graph takes this weight as float32, rather than as it is saved."""
    return weight.dtype != np.int8 and not name.endswith(HALF_SUFFIX)


def _failure(error: Exception) -> CapstextError:
    return CapstextError(
        f"ONNX Runtime cannot run the model ({first_line(error)}). If memory is not short, the "
        "model is damaged: copy or train it again."
    )
