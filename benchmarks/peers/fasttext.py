"""fastText with word bigrams, in its default 100 dimensions or its classification recipe's 10."""

import itertools
import tempfile
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import fasttext
import regex

from benchmarks.datasets import Examples
from benchmarks.peers import Model, tune_and_refit

_PREFIX = "__label__"
# fastText only splits at spaces, so it is given words, punctuation and Chinese characters apart.
_TOKEN = regex.compile(r"\p{Han}|[^\W\p{Han}]+|\S")
_RATES_AND_EPOCHS = list(itertools.product((0.1, 0.5, 1.0), (5, 15, 50)))
_FEW_ROWS_A_LABEL = 20
_WITH_FEW_ROWS = [(1.0, 100), (1.0, 300)]  # in 50 epochs it takes too few steps


@dataclass(frozen=True)
class FastText:
    model: Any

    def predict(self, texts: list[str]) -> list[str]:
        labels, _ = self.model.predict([_tokenise(text) for text in texts])
        return [label.removeprefix(_PREFIX) for (label,) in labels]

    def save(self, folder: Path) -> None:
        self.model.save_model(str(folder / "model.bin"))


def train(examples: Examples, seed: int, dimensions: str = "100") -> Model:
    fit_one = partial(fit, dimensions=int(dimensions), seed=seed)
    has_few = len(examples) < _FEW_ROWS_A_LABEL * len(set(examples.labels))
    return tune_and_refit(fit_one, _WITH_FEW_ROWS if has_few else _RATES_AND_EPOCHS, examples, seed)


def fit(
    examples: Examples, rate_and_epochs: tuple[float, int], dimensions: int, seed: int = 1
) -> FastText:
    rate, epochs = rate_and_epochs
    pairs = zip(examples.inputs, examples.labels, strict=True)
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "train.txt")
        lines = (f"{_PREFIX}{label} {_tokenise(text)}\n" for text, label in pairs)
        path.write_text("".join(lines), encoding="utf-8")
        model = fasttext.train_supervised(
            str(path),
            dim=dimensions,
            lr=rate,
            epoch=epochs,
            wordNgrams=2,
            bucket=500_000,  # ample for these sets; the default takes 800 MB
            thread=1,
            seed=seed,
            verbose=0,
        )
    return FastText(model)


def load(folder: Path) -> FastText:
    return FastText(fasttext.load_model(str(folder / "model.bin")))


def _tokenise(text: str) -> str:
    return " ".join(_TOKEN.findall(text.lower()))
