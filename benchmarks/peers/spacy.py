"""spaCy's tagger with its default network, trained briefly: it is a peer for speed only."""

from dataclasses import dataclass
from pathlib import Path

import spacy
from spacy.tokens import Doc
from spacy.training import Example

from benchmarks.datasets import Examples

_BATCH = 16


@dataclass(frozen=True)
class SpacyTagger:
    nlp: spacy.language.Language

    def predict(self, sentences: list[list[str]]) -> list[list[str]]:
        docs = (Doc(self.nlp.vocab, words=tokens) for tokens in sentences)
        return [[token.tag_ for token in doc] for doc in self.nlp.pipe(docs)]

    def save(self, folder: Path) -> None:
        self.nlp.to_disk(folder)


def fit(examples: Examples) -> SpacyTagger:
    nlp = spacy.blank("xx")
    nlp.add_pipe("tagger")
    sentences = [
        Example.from_dict(Doc(nlp.vocab, words=tokens), {"tags": tags})
        for tokens, tags in zip(examples.inputs, examples.labels, strict=True)
    ]
    optimiser = nlp.initialize(lambda: sentences)
    for start in range(0, len(sentences), _BATCH):
        nlp.update(sentences[start : start + _BATCH], sgd=optimiser)
    return SpacyTagger(nlp)


def load(folder: Path) -> SpacyTagger:
    return SpacyTagger(spacy.load(folder))
