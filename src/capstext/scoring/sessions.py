"""Run a graph in ONNX Runtime."""

import ctypes
import os
import threading
from collections.abc import Mapping
from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from capstext.errors import CapstextError, first_line
from capstext.runtime.threads import fork_watchers
from capstext.scoring.interruption import check_for_interruption
from capstext.storage.arrays import Array
from capstext.text.bags import Floats

if TYPE_CHECKING:
    from onnxruntime import InferenceSession

# ONNX Runtime reports to Microsoft unless this is set before it starts.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")

# It marks a weight that the graph itself widens to float32, which takes less memory at the peak.
HALF_SUFFIX = ".half"
_ONLY_FATAL = 4  # any other error is raised too


class Session:
    def __init__(
        self, graph: bytes, threads: int, weights: Mapping[str, Array] | None = None
    ) -> None:
        """Load a graph. `weights` are those that it names but does not hold."""
        self._start = partial(_start, graph, threads, weights)
        self._threads = threads
        self._running: set[int] = set()  # the threads that are inside it
        session = self._start()
        self._session: InferenceSession | None = session  # a forked child may need its own
        try:
            self.input_shapes = {node.name: node.shape for node in session.get_inputs()}
            self.output_shapes = [node.shape for node in session.get_outputs()]
        except UnicodeDecodeError as error:  # it loads a graph without checking its names
            raise _failure(error) from error
        fork_watchers.add(self)

    def after_fork(self) -> None:
        if self._session and (self._running or self._threads > 1):
            # Freeing it, even at the exit, would wait for threads that the child does not have.
            ctypes.pythonapi.Py_IncRef(ctypes.py_object(self._session))
            self._session = None
            self._running = set()

    def __call__(self, inputs: Mapping[str, Array]) -> list[Floats]:
        check_for_interruption()
        if self._session is None:
            self._session = self._start()
        thread = threading.get_ident()
        self._running.add(thread)
        try:
            outputs: list[Floats] = self._session.run(None, inputs)
        except Exception as error:
            raise _failure(error) from error
        finally:
            self._running.discard(thread)
        return outputs


def _start(graph: bytes, threads: int, weights: Mapping[str, Array] | None) -> "InferenceSession":
    import onnxruntime  # native code predicts without it, and so starts sooner

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    options.enable_mem_pattern = False  # it would keep a plan for every batch shape
    options.log_severity_level = _ONLY_FATAL
    if weights:
        arrays = (
            weight.astype(np.float32) if is_widened(name, weight) else weight
            for name, weight in weights.items()
        )
        values = list(map(onnxruntime.OrtValue.ortvalue_from_numpy, arrays))
        options.add_external_initializers(list(weights), values)
    try:
        return onnxruntime.InferenceSession(
            graph, options, providers=["CPUExecutionProvider"], enable_fallback=False
        )
    except Exception as error:  # its errors share no closer base
        raise _failure(error) from error


def is_widened(name: str, weight: Array) -> bool:
    """Say whether a graph takes this weight as float32, rather than as it is saved."""
    return weight.dtype != np.int8 and not name.endswith(HALF_SUFFIX)


def _failure(error: Exception) -> CapstextError:
    return CapstextError(
        f"ONNX Runtime cannot run the model ({first_line(error)}). If memory is not short, the "
        "model is damaged: copy or train it again."
    )
