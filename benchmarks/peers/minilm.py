"""MiniLM in int8 under ONNX Runtime, with logistic regression on its sentence vectors."""

import pickle
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime
from huggingface_hub import hf_hub_download
from numpy.typing import NDArray
from sklearn.linear_model import LogisticRegression
from tokenizers import Tokenizer

from benchmarks.datasets import Examples

_REPOSITORY = "Xenova/all-MiniLM-L6-v2"
_BATCH = 16


def one_thread_session(model: str | bytes) -> Any:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    return onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])


class MiniLm:
    def __init__(self, classifier: Any) -> None:
        self._classifier = classifier
        self._tokenizer = Tokenizer.from_file(hf_hub_download(_REPOSITORY, "tokenizer.json"))
        self._tokenizer.enable_padding()  # to the batch's longest text, not to a fixed length
        self._session = one_thread_session(
            hf_hub_download(_REPOSITORY, "onnx/model_quantized.onnx")
        )

    def predict(self, texts: list[str]) -> list[str]:
        return list(self._classifier.predict(self.embed(texts)))

    def embed(self, texts: list[str]) -> NDArray[np.float32]:
        by_length = np.argsort([len(text) for text in texts])
        means = []
        for start in range(0, len(texts), _BATCH):
            batch = [texts[row] for row in by_length[start : start + _BATCH]]
            encodings = self._tokenizer.encode_batch(batch)
            ids = np.array([encoding.ids for encoding in encodings])
            mask = np.array([encoding.attention_mask for encoding in encodings])
            feed = {"input_ids": ids, "attention_mask": mask, "token_type_ids": np.zeros_like(ids)}
            states = self._session.run(None, feed)[0]
            weights = (mask / mask.sum(axis=1, keepdims=True)).astype(np.float32)
            means.append((weights[:, None] @ states)[:, 0])
        return np.concatenate(means)[np.argsort(by_length)]

    def save(self, folder: Path) -> None:
        (folder / "classifier.pickle").write_bytes(pickle.dumps(self._classifier))


def fit(examples: Examples) -> MiniLm:
    classifier = LogisticRegression(max_iter=1000)
    model = MiniLm(classifier)
    classifier.fit(model.embed(examples.inputs), examples.labels)
    return model


def load(folder: Path) -> MiniLm:
    return MiniLm(pickle.loads((folder / "classifier.pickle").read_bytes()))
