"""What a request asks of the model. Requests whose work is equal can share a batch."""

from dataclasses import dataclass
from typing import Protocol

from capstext.components.component import PredictionOptions
from capstext.data.labels import Label
from capstext.inference.explaining import explain_targets, targets_named
from capstext.inference.pipeline import Pipeline
from capstext.outputs.output import Fields
from capstext.scoring.explanation.explainer import Explainer

Text = str | list[str]  # a tagger also takes a list of tokens

_CHARACTERS_PER_WORD = 5


class Work(Protocol):
    def cost(self, text: Text) -> int:
        """Estimate how many words the model reads for this text. It is at least 1."""

    def answer(self, texts: list[Text]) -> list[Fields]:
        """Return one result for each text."""


@dataclass(frozen=True)
class Predicting:
    model: Pipeline  # each effort has its own
    top_k: int | None
    min_confidence: float | None
    max_novelty: float | None

    def cost(self, text: Text) -> int:
        return _estimated_words(text)

    def answer(self, texts: list[Text]) -> list[Fields]:
        options = PredictionOptions(self.top_k, self.min_confidence, self.max_novelty)
        self.model.check_options(options)
        return self.model.annotate(self.model.inputs(texts), options)


# Python takes 1 and True as equal, though they may be different labels. So none share a batch.
@dataclass(frozen=True, eq=False)
class Explaining:
    model: Pipeline
    against: Label | None
    token: int | None
    target: str | None  # the only one to explain, of a model's several

    @property
    def explainers(self) -> list[Explainer]:
        targets = targets_named(self.model, self.target)
        return [each.explainer for each in targets.values() or [self.model]]

    def cost(self, text: Text) -> int:
        return sum(each.words_read(_estimated_words(text)) for each in self.explainers)

    def answer(self, texts: list[Text]) -> list[Fields]:
        inputs = self.model.inputs(texts)
        if self.model.targets:
            rows = explain_targets(self.model, inputs, self.against, self.token, self.target)
            return [row.to_dict() for row in rows]
        explanations = self.model.explainer.explain(inputs, self.against, self.token)
        return [explanation.to_dict() for explanation in explanations]


def count_characters(text: Text) -> int:
    """A row is one text, which holds all its cells."""
    return len(text if isinstance(text, str) else " ".join(text))


def _estimated_words(text: Text) -> int:
    """Go by characters, since splitting takes time, and some scripts have no spaces."""
    return count_characters(text) // _CHARACTERS_PER_WORD + 1
