"""What the measures share: the data, and trained models that are kept between runs."""

import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import capstext
from benchmarks.datasets import SETS, Examples
from benchmarks.peers import Model, crfsuite, fasttext, int8_encoder, model2vec, spacy, svm
from benchmarks.speed.floor import flops_per_word


@dataclass(frozen=True)
class System:
    fit: Callable[[Examples], Model]
    load: Callable[[Path], Any]


def _fit_capstext(examples: Examples) -> Model:
    return capstext.train(
        examples.inputs, examples.labels, preset="fast", seed=1, set={"epochs": 2}
    )


def _fit_student(examples: Examples) -> Model:
    """Its variations give it a student's vocabulary, whichever teacher labels them."""
    settings = {"epochs": 1, "refit": False}
    teacher = capstext.train(examples.inputs, examples.labels, preset="fast", seed=1, set=settings)
    return capstext.train(
        examples.inputs, examples.labels, preset="fast", seed=1, teacher=teacher, set=settings
    )


def _fit_invented_labels(count: int, examples: Examples) -> Model:
    """Only their number bears on the speed."""
    texts = [f"{text} {copy}" for copy in "abc" for text in examples.inputs]
    labels = [row % count for row in range(len(texts))]
    return capstext.train(texts, labels, preset="fast", seed=1, set={"epochs": 1, "holdout": 0})


def _fit_few_shot(examples: Examples) -> Model:
    few, settings = examples.first_of_each(1), {"epochs": 1, "holdout": 0}
    return capstext.train(few.inputs * 2, few.labels * 2, preset="few-shot", seed=1, set=settings)


def _fit_fasttext(dimensions: int, examples: Examples) -> Model:
    return fasttext.fit(examples, (0.5, 5), dimensions)


def _fit_default(examples: Examples) -> Model:
    """Its training is whole, since that decides how many texts each part answers."""
    return capstext.train(examples.inputs, examples.labels, seed=1)


def _fit_encoder(encoder: str, examples: Examples) -> Model:
    return int8_encoder.fit(examples.first_of_each(1), encoder)


# Training is brief, because its length does not change the speed of prediction.
SYSTEMS = {
    "capstext": System(_fit_capstext, capstext.load),
    "default": System(_fit_default, capstext.load),
    "student": System(_fit_student, capstext.load),
    "few-shot": System(_fit_few_shot, capstext.load),
    "10-labels": System(partial(_fit_invented_labels, 10), capstext.load),
    "1000-labels": System(partial(_fit_invented_labels, 1000), capstext.load),
    "fastText-10": System(partial(_fit_fasttext, 10), fasttext.load),
    "fastText-100": System(partial(_fit_fasttext, 100), fasttext.load),
    "MiniLM": System(partial(_fit_encoder, "minilm"), int8_encoder.load),
    "e5-small": System(partial(_fit_encoder, "e5-small"), int8_encoder.load),
    "e5-base": System(partial(_fit_encoder, "e5-base"), int8_encoder.load),
    "model2vec": System(model2vec.untrained, model2vec.load),
    "SVM": System(svm.fit, svm.load),
    "TF-IDF": System(svm.fit_words_only, svm.load),
    "CRFsuite": System(crfsuite.fit, crfsuite.load),
    "spaCy": System(spacy.fit, spacy.load),
}


@dataclass(frozen=True)
class Workbench:
    data: Path
    work: Path
    repeats: int
    flops_per_second: float
    earlier_source: Path | None = None

    @property
    def long_repeats(self) -> int:
        """Say how often to take a measure that lasts many seconds."""
        return max(self.repeats // 3, 1)

    def training_part(self, data_set: str) -> Examples:
        return SETS[data_set].read(self.data / SETS[data_set].train)

    def folder(self, system: str, data_set: str) -> Path:
        """Where the trained model is, training it first if need be."""
        folder = self.work / f"{system}-{data_set}"
        if not folder.exists():
            with tempfile.TemporaryDirectory(dir=self.work) as scratch:
                unfinished = Path(scratch, "model")
                unfinished.mkdir()
                SYSTEMS[system].fit(self.training_part(data_set)).save(unfinished)
                unfinished.rename(folder)
        return folder

    def load(self, system: str, data_set: str) -> Any:
        """A new model object, with empty caches."""
        return SYSTEMS[system].load(self.folder(system, data_set))

    def floor_seconds(self, data_set: str, texts: list[Any]) -> float:
        """The time that the arithmetic alone takes, for texts or token lists."""
        words = sum(len(text.split() if isinstance(text, str) else text) for text in texts)
        return words * flops_per_word(self.folder("capstext", data_set)) / self.flops_per_second
