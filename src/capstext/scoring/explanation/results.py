"""What `explain` gives."""

from collections.abc import Sequence
from dataclasses import dataclass
from heapq import nlargest
from html import escape
from typing import Any, Literal

from capstext.data.labels import Label
from capstext.scoring.explanation.display import shaded_html
from capstext.scoring.explanation.words import AnyWord
from capstext.text.printable import printable

Method = Literal["routing", "occlusion"]

_WORDS_IN_A_REPR = 3


@dataclass(frozen=True, kw_only=True)
class Explanation:
    """Why the model gave `label`, and why it did not give `against`.

    By routing, `bias` plus the contributions is `score`, and `margin_bias` plus the contrasts is
    `margin`. By occlusion, `score` is a probability, and the words' figures do not add up to it.
    For a number, `label` and `score` are that number, and `against` is the usual one.

    Attributes:
        method: "routing" or "occlusion".
        label: The predicted label or tag.
        confidence: Its probability.
        score: What the words' contributions are measured against.
        bias: The part of `score` that is owed to no word. None by occlusion.
        against: The label that `label` is contrasted with.
        margin: `score` less that of `against`.
        margin_bias: The part of `margin` that is owed to no word. None by occlusion.
        text: The input.
        words: Each word's `text`, its `start` and `end` in the input, its `contribution` to
            `score`, and its `contrast`, which is to `margin`. In a row of several columns, each
            also has its `field`, and a feature's cell is one more word.
        token: For a tagger, the place in `words` of the word that was tagged.

    Examples:
        >>> import capstext
        >>> model = capstext.load("messages")
        >>> (explanation,) = model.explain(["I forgot my password"])
        >>> max(explanation.words, key=lambda word: word.contribution).text
        'password'
        >>> explanation.to_dict()["label"]
        'account'
    """

    method: Method
    label: Label | float
    confidence: float
    score: float
    bias: float | None
    against: Label | float
    margin: float
    margin_bias: float | None
    text: str
    words: Sequence[AnyWord]
    token: int | None = None

    def __getitem__(self, field: str) -> Any:
        return vars(self)[field]

    def __repr__(self) -> str:
        tagged = "" if self.token is None else f" of {self.words[self.token].text[:40]!r}"
        strongest = nlargest(_WORDS_IN_A_REPR, self.words, key=lambda word: abs(word.contrast))
        words = ", ".join(f"{word.text[:40]!r} {word.contrast:+.2f}" for word in strongest)
        return (
            f"<capstext explanation{tagged}: {self.label!r} ({self.confidence:.0%}) rather than "
            f"{self.against!r}, by {words or 'no word'}>"
        )

    def to_dict(self) -> dict[str, Any]:
        return vars(self) | {"words": [word._asdict() for word in self.words]}

    def _repr_html_(self) -> str:
        label = escape(printable(str(self.label)))
        against = escape(printable(str(self.against)))
        titles = {
            "contribution": f"<b><bdi>{label}</bdi></b> ({self.confidence:.0%})",
            "contrast": f"rather than <bdi>{against}</bdi>",
        }
        lines = ""
        for field, title in titles.items():
            words = shaded_html(self.words, field, self.method, self.token)
            lines += f'<div>{title}</div><div dir="auto">{words}</div>'
        style = "display:grid;grid-template-columns:max-content auto;gap:.3em 1em;margin:.5em 0"
        # The classes keep MathJax 2 and 3 from reading $x$ as a formula.
        return f'<div class="tex2jax_ignore mathjax_ignore" style="{style}">{lines}</div>'


class Explanations(list[Explanation]):
    """A list that a notebook shows as shaded text."""

    _MAX_SHOWN = 50

    def _repr_html_(self) -> str:
        html = "".join(explanation._repr_html_() for explanation in self[: self._MAX_SHOWN])
        if len(self) > self._MAX_SHOWN:
            html += f"<p>and {len(self) - self._MAX_SHOWN:,} more</p>"
        return html
