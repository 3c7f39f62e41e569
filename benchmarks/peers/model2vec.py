"""model2vec's classifier, on static vectors that it distils from MiniLM."""

from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from huggingface_hub import hf_hub_download
from tokenizers import Tokenizer

from benchmarks.datasets import Examples

_ENCODER = "sentence-transformers/all-MiniLM-L6-v2"
_DIMENSIONS, _HIDDEN = 256, 512  # its defaults


@dataclass(frozen=True)
class Model2Vec:
    model: Any

    def predict(self, texts: list[str]) -> list[str]:
        return list(map(str, self.model.predict(texts)))

    def save(self, folder: Path) -> None:
        self.model.save_pretrained(str(folder))


def train(examples: Examples, seed: int) -> Model2Vec:
    from model2vec.distill import distill
    from model2vec.train import StaticModelForClassification

    model = StaticModelForClassification.from_static_model(model=distill(_ENCODER, device="cpu"))
    model.fit(examples.inputs, examples.labels, device="cpu", random_seed=seed)
    return Model2Vec(model.to_pipeline())


def untrained(examples: Examples) -> Model2Vec:
    """Make one of the same sizes to time. Distilling needs an older transformers than ours."""
    from model2vec import StaticModel
    from model2vec.inference import StaticModelPipeline
    from model2vec.inference.mlp import Activation, Layer, MLPHead

    draw = partial(np.random.default_rng(0).random, dtype=np.float32)
    tokenizer = Tokenizer.from_file(hf_hub_download(_ENCODER, "tokenizer.json"))
    tokenizer.no_padding()
    vectors = StaticModel(draw((tokenizer.get_vocab_size(), _DIMENSIONS)), tokenizer)
    labels = np.unique(examples.labels)
    shapes = (_HIDDEN, _DIMENSIONS), (len(labels), _HIDDEN)
    layers = [Layer(draw(shape), draw(shape[0])) for shape in shapes]
    return Model2Vec(StaticModelPipeline(vectors, MLPHead(layers, Activation.SOFTMAX, labels)))


def load(folder: Path) -> Model2Vec:
    from model2vec.inference import StaticModelPipeline

    return Model2Vec(StaticModelPipeline.from_pretrained(folder))
