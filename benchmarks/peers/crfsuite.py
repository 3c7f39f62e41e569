"""CRFsuite with affix, shape and window features."""

import itertools
import tempfile
from collections.abc import Iterable
from pathlib import Path

import pycrfsuite

from benchmarks.datasets import Examples
from benchmarks.peers import Model, tune_and_refit

_L1_AND_L2 = [(0.05, 0.01), (0.0, 0.1), (0.1, 0.1)]


class Crf:
    def __init__(self, weights: bytes) -> None:
        self._weights = weights  # the tagger does not copy them
        self._tagger = pycrfsuite.Tagger()
        self._tagger.open_inmemory(weights)

    def predict(self, sentences: list[list[str]]) -> list[list[str]]:
        return self.tag(map(features, sentences))

    def tag(self, sentences: Iterable[list[list[str]]]) -> list[list[str]]:
        """Tag sentences whose features are made already. This much is CRFsuite's own work."""
        return list(map(self._tagger.tag, sentences))

    def save(self, folder: Path) -> None:
        (folder / "model.crfsuite").write_bytes(self._weights)


def train(examples: Examples, seed: int) -> Model:
    return tune_and_refit(fit, _L1_AND_L2, examples, seed)


def fit(examples: Examples, penalties: tuple[float, float] = _L1_AND_L2[0]) -> Crf:
    l1, l2 = penalties
    settings = {"c1": l1, "c2": l2, "max_iterations": 100, "feature.possible_transitions": True}
    trainer = pycrfsuite.Trainer(params=settings, verbose=False)
    for tokens, tags in zip(examples.inputs, examples.labels, strict=True):
        trainer.append(features(tokens), tags)
    with tempfile.TemporaryDirectory() as folder:
        trainer.train(str(Path(folder, "model.crfsuite")))
        return load(Path(folder))


def load(folder: Path) -> Crf:
    return Crf((folder / "model.crfsuite").read_bytes())


def features(tokens: list[str]) -> list[list[str]]:
    words = ["<s>", "<s>", *(token.lower() for token in tokens), "</s>", "</s>"]
    shapes = ["<s>", "<s>", *map(_shape, tokens), "</s>", "</s>"]
    return [
        [
            "bias",
            f"word={word}",
            f"shape={shapes[at]}",
            *[f"prefix{size}={word[:size]}" for size in (1, 2, 3, 4)],
            *[f"suffix{size}={word[-size:]}" for size in (1, 2, 3, 4, 5)],
            *[f"word{step}={words[at + step]}" for step in (-2, -1, 1, 2)],
            *[f"ending{step}={words[at + step][-3:]}" for step in (-1, 1)],
            *[f"shape{step}={shapes[at + step]}" for step in (-1, 1)],
        ]
        for at, word in enumerate(words[2:-2], 2)
    ]


def _shape(token: str) -> str:
    kinds = (
        "X" if char.isupper() else "x" if char.isalpha() else "9" if char.isdigit() else char
        for char in token
    )
    return "".join(kind for kind, _ in itertools.groupby(kinds))
