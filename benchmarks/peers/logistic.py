"""A frozen sentence encoder under logistic regression, as people write it in ten lines."""

import pickle
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from sentence_transformers import SentenceTransformer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, StratifiedKFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from benchmarks.datasets import Examples
from benchmarks.peers import ENCODERS


@dataclass(frozen=True)
class Logistic:
    encoder: Any
    prefix: str
    head: Any

    def embed(self, texts: list[str]) -> Any:
        return self.encoder.encode(
            [self.prefix + text for text in texts], normalize_embeddings=True
        )

    def predict(self, texts: list[str]) -> list[str]:
        return list(self.head.predict(self.embed(texts)))

    def save(self, folder: Path) -> None:
        self.encoder.save(str(folder))
        (folder / "head.pickle").write_bytes(pickle.dumps(self.head))


def train(examples: Examples, seed: int, encoder: str) -> Logistic:
    """Centre the vectors, and choose the penalty by cross-validation."""
    name, prefix = ENCODERS[encoder]
    head = GridSearchCV(
        make_pipeline(StandardScaler(with_std=False), LogisticRegression(max_iter=500)),
        {"logisticregression__C": [100, 10, 1000]},
        cv=StratifiedKFold(5, shuffle=True, random_state=seed),
    )
    model = Logistic(SentenceTransformer(name, device="cpu"), prefix, head)
    head.fit(model.embed(examples.inputs), examples.labels)
    return model
