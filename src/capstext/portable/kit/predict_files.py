"""Read an export's settings, graphs and tokenisers."""

import json
import os
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

# ONNX Runtime reports to Microsoft unless this is set before it starts.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")

import onnxruntime

if TYPE_CHECKING:
    from tokenizers import Tokenizer


Floats = NDArray[np.float32]
Json = dict[str, Any]


def read_json(path: Path) -> Any:
    return json.loads(path.read_bytes())


def read_graph(path: Path) -> onnxruntime.InferenceSession:
    return onnxruntime.InferenceSession(path)


def read_tokenizer(path: Path) -> "Tokenizer | None":
    if not path.exists():
        return None
    from tokenizers import Tokenizer

    tokenizer = Tokenizer.from_file(str(path))
    tokenizer.no_padding()
    tokenizer.no_truncation()
    return tokenizer
