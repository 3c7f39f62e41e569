"""TF-IDF with a linear SVM."""

import pickle
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.multiclass import OneVsRestClassifier
from sklearn.pipeline import make_pipeline, make_union
from sklearn.preprocessing import MultiLabelBinarizer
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


@dataclass(frozen=True)
class SetSvm(Svm):
    """One SVM for each label. A text gets its best label, and any other that passes the cut."""

    labels: Any
    cut: float

    def predict(self, texts: list[str]) -> list[Any]:
        scores = self.pipeline.decision_function(texts)
        return [list(self.labels[row >= min(self.cut, row.max())]) for row in scores]


def train(examples: Examples, seed: int) -> Model:
    if isinstance(examples.labels[0], frozenset):
        return _train_sets(examples, seed)
    return tune_and_refit(partial(fit, seed=seed), (0.3, 1.0, 0.1, 3.0), examples, seed)


def _train_sets(examples: Examples, seed: int) -> Model:
    """The cut is the one with the best micro F1 on every tenth text, which is held out."""
    held_out = examples.take(range(0, len(examples), 10))
    rest = examples.take([row for row in range(len(examples)) if row % 10])
    encoder = MultiLabelBinarizer()
    pipeline = make_pipeline(_features(), OneVsRestClassifier(LinearSVC(C=0.1, random_state=seed)))
    pipeline.fit(rest.inputs, encoder.fit_transform(rest.labels))
    return max(
        (SetSvm(pipeline, encoder.classes_, cut) for cut in (0, -0.2, -0.4, -0.6)),
        key=lambda svm: held_out.f1_scores(svm.predict(held_out.inputs), "label sets")["micro_f1"],
    )


def _features() -> Any:
    return make_union(
        TfidfVectorizer(ngram_range=(1, 2), token_pattern=r"\w+|[^\w\s]", sublinear_tf=True),
        TfidfVectorizer(analyzer="char_wb", ngram_range=(1, 5), min_df=2, sublinear_tf=True),
    )


def fit(examples: Examples, cost: float = 1.0, seed: int = 1) -> Svm:
    pipeline = make_pipeline(_features(), LinearSVC(C=cost, random_state=seed))
    return Svm(pipeline.fit(examples.inputs, examples.labels))


def fit_words_only(examples: Examples) -> Svm:
    """The usual pipeline. It is faster than the tuned one, so it is the peer for speed."""
    pipeline = make_pipeline(TfidfVectorizer(ngram_range=(1, 2)), LinearSVC())
    return Svm(pipeline.fit(examples.inputs, examples.labels))


def load(folder: Path) -> Svm:
    return Svm(pickle.loads((folder / PIPELINE_FILE).read_bytes()))
