"""model2vec's classifier, on static vectors that it distils from MiniLM."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
from model2vec.distill import distill
from model2vec.train import StaticModelForClassification

from benchmarks.datasets import Examples


@dataclass(frozen=True)
class Model2Vec:
    model: Any

    def predict(self, texts: list[str]) -> list[str]:
        return list(map(str, self.model.predict(texts)))

    def save(self, folder: Path) -> None:
        torch.save(self.model.state_dict(), folder / "weights.pt")


def train(examples: Examples, seed: int) -> Model2Vec:
    vectors = distill("sentence-transformers/all-MiniLM-L6-v2", device="cpu")
    model = StaticModelForClassification.from_static_model(model=vectors)
    return Model2Vec(model.fit(examples.inputs, examples.labels, device="cpu", random_seed=seed))
