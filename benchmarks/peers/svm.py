"""TF-IDF with a linear SVM."""

import pickle
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.pipeline import make_pipeline, make_union
from sklearn.svm import LinearSVC

from benchmarks.datasets import Examples
from benchmarks.peers import Model, tune_and_refit

PIPELINE_FILE = "pipeline.pickle"


@dataclass(frozen=True)
class Svm:
    pipeline: Any

    def predict(self, texts: list[str]) -> list[str]:
        return list(self.pipeline.predict(texts))

    def save(self, folder: Path) -> None:
        (folder / PIPELINE_FILE).write_bytes(pickle.dumps(self.pipeline))


def train(examples: Examples, seed: int) -> Model:
    return tune_and_refit(partial(_fit, seed=seed), (0.3, 1.0, 0.1, 3.0), examples, seed)


def _fit(examples: Examples, cost: float, seed: int) -> Svm:
    features = make_union(
        TfidfVectorizer(ngram_range=(1, 2), token_pattern=r"\w+|[^\w\s]", sublinear_tf=True),
        TfidfVectorizer(analyzer="char_wb", ngram_range=(1, 5), min_df=2, sublinear_tf=True),
    )
    pipeline = make_pipeline(features, LinearSVC(C=cost, random_state=seed))
    return Svm(pipeline.fit(examples.inputs, examples.labels))


def fit_words_only(examples: Examples) -> Svm:
    """The usual pipeline. It is faster than the tuned one, so it is the peer for speed."""
    pipeline = make_pipeline(TfidfVectorizer(ngram_range=(1, 2)), LinearSVC())
    return Svm(pipeline.fit(examples.inputs, examples.labels))


def load(folder: Path) -> Svm:
    return Svm(pickle.loads((folder / PIPELINE_FILE).read_bytes()))
