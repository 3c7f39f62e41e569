"""A sentence encoder as sentence-transformers' int8 ONNX back end runs it, under a linear head.

That back end needs Optimum, which pins an older transformers than capstext takes. So its two steps,
torch's export and ONNX Runtime's dynamic quantisation, are done here, and the graph run directly.
"""

import pickle
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime
from numpy.typing import NDArray
from sklearn.linear_model import LogisticRegression
from tokenizers import Tokenizer

from benchmarks.datasets import Examples
from benchmarks.peers import ENCODERS

_BATCH = 16  # of texts in order of length, so that little is padding


def one_thread_session(model: str | bytes) -> Any:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    return onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])


@dataclass(frozen=True)
class Saved:
    graph: bytes
    tokenizer_json: str
    prefix: str
    head: Any


class Int8Encoder:
    def __init__(self, saved: Saved) -> None:
        self._saved = saved
        self._session = one_thread_session(saved.graph)
        self._tokenizer = Tokenizer.from_str(saved.tokenizer_json)
        self._tokenizer.no_padding()

    def predict(self, texts: list[str]) -> list[str]:
        return list(self._saved.head.predict(self.embed(texts)))

    def embed(self, texts: list[str]) -> NDArray[np.float32]:
        encodings = self._tokenizer.encode_batch([self._saved.prefix + text for text in texts])
        lengths = np.array([len(encoding) for encoding in encodings])
        by_length = lengths.argsort()
        means = []
        for start in range(0, len(texts), _BATCH):
            batch = by_length[start : start + _BATCH]
            mask = np.arange(lengths[batch].max()) < lengths[batch, None]
            ids = np.zeros(mask.shape, np.int64)
            ids[mask] = np.concatenate([encodings[row].ids for row in batch])
            states = self._session.run(None, {"ids": ids, "mask": mask.astype(np.int64)})[0]
            weights = (mask / lengths[batch, None]).astype(np.float32)
            means.append((weights[:, None] @ states)[:, 0])
        return np.concatenate(means)[by_length.argsort()]

    def save(self, folder: Path) -> None:
        (folder / "model.pickle").write_bytes(pickle.dumps(self._saved))


def fit(examples: Examples, encoder: str) -> Int8Encoder:
    from transformers import AutoTokenizer

    name, prefix = ENCODERS[encoder]
    tokenizer = AutoTokenizer.from_pretrained(name).backend_tokenizer
    head = LogisticRegression(max_iter=1000)
    model = Int8Encoder(Saved(_int8_graph(name), tokenizer.to_str(), prefix, head))
    head.fit(model.embed(examples.inputs), examples.labels)
    return model


def load(folder: Path) -> Int8Encoder:
    return Int8Encoder(pickle.loads((folder / "model.pickle").read_bytes()))


def _int8_graph(name: str) -> bytes:
    import torch
    from onnxruntime.quantization import quantize_dynamic
    from transformers import AutoModel

    class States(torch.nn.Module):
        def __init__(self) -> None:
            super().__init__()
            self.encoder = AutoModel.from_pretrained(name, attn_implementation="eager")

        def forward(self, ids: torch.Tensor, mask: torch.Tensor) -> torch.Tensor:
            penalty = (mask[:, None, None] - 1.0) * 10_000
            return self.encoder(ids, attention_mask=penalty).last_hidden_state

    sample, axes = torch.ones(2, 5, dtype=torch.long), {0: "texts", 1: "pieces"}
    with tempfile.TemporaryDirectory() as folder:
        floats, integers = Path(folder, "float32.onnx"), Path(folder, "int8.onnx")
        torch.onnx.export(
            States().eval(),
            (sample, sample.clone()),
            floats,
            input_names=["ids", "mask"],
            dynamic_axes={"ids": axes, "mask": axes},
            opset_version=17,
            dynamo=False,
        )
        quantize_dynamic(floats, integers, per_channel=True)
        return integers.read_bytes()
