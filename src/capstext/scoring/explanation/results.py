"""What `explain` gives."""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import repeat
from typing import Any, Literal, NamedTuple

from capstext.data.labels import Label

Method = Literal["routing", "occlusion"]


class Word(NamedTuple):
    text: str
    start: int
    end: int
    contribution: float  # to the explanation's `score`
    contrast: float  # to its `margin`


def make_words(*columns: Iterable[Any]) -> list[Word]:
    """Build words from a column per field, at twice the speed of calling `Word`."""
    return list(map(tuple.__new__, repeat(Word), zip(*columns, strict=True)))


@dataclass(frozen=True, kw_only=True)
class Explanation:
    """Why the model gave `label`, and why it did not give `against`.

    By routing, `bias` plus the contributions is `score`, and `margin_bias` plus the contrasts is
    `margin`. By occlusion, `score` is a probability, and the words' figures do not add up to it.
    """

    method: Method
    label: Label
    confidence: float
    score: float
    bias: float | None
    against: Label
    margin: float  # `score` less that of `against`
    margin_bias: float | None
    text: str
    words: list[Word]
    token: int | None = None  # for a tagger, the place in `words` of the word that was tagged

    def to_dict(self) -> dict[str, Any]:
        return vars(self) | {"words": [word._asdict() for word in self.words]}

    def _repr_html_(self) -> str:
        from capstext.scoring.explanation.display import notebook_html

        return notebook_html(self)
