"""From a text's logits to its answer: section 3 of README.md."""

from collections.abc import Sequence
from types import SimpleNamespace
from typing import TypedDict

import numpy as np
from numpy.typing import NDArray

from .predict_files import Floats, Json
from .predict_rules import Rules

Label = str | int | float | bool


class Answer(TypedDict, total=False):
    """A text gets a `label`, or several `labels`. A sentence gets `tokens` and their `tags`.

    A number is a `value` from `low` to `high`. A parser adds the words' `heads`, which count
    from 1 with 0 for the root, and their `relations`.
    """

    label: Label | None
    confidence: float
    value: float
    low: float
    high: float
    labels: list[Label]
    tokens: list[str]
    tags: Sequence[Label]
    columns: dict[str, list[str]]
    confidences: list[float]
    heads: list[int]
    relations: list[str]
    arc_confidences: list[float]


class Decoder:
    """Takes a whole text's logits to its answer."""

    def __init__(self, labels: list[Label], settings: Json, rules: Rules) -> None:
        self.labels = labels
        self.boosts = np.array(settings["boosts"] or 1, np.float32)
        self._settings = settings
        self._rules = rules
        self._scale = SimpleNamespace(**settings["number"]) if "number" in settings else None

    def probabilities(self, logits: Floats | None) -> NDArray[np.floating]:
        """Return one for each label. For a number they are 0 and that number."""
        if logits is None:
            return np.array(self._settings["frequencies"], float)
        if self._scale:
            lead = np.asarray(logits[:, 1] - logits[:, 0], float)
            return np.append(0, self._rules.number_scale.from_deviations(lead, self._scale))
        return np.asarray(activated(logits, self._settings)[0])

    def best(self, probabilities: NDArray[np.floating]) -> int:
        return int(np.argmax(probabilities * self.boosts))

    def answer(self, probabilities: NDArray[np.floating], *, is_empty: bool) -> Answer:
        if self._scale:
            return self._number(probabilities[1:], self._scale)
        if self._settings["thresholds"]:
            return {"labels": [], "confidences": []} if is_empty else self._label_set(probabilities)
        best = self.best(probabilities)
        return {"label": self.labels[best], "confidence": float(probabilities[best])}

    def _label_set(self, probabilities: NDArray[np.floating]) -> Answer:
        likeliest_first = np.argsort(-probabilities, kind="stable")
        is_given = probabilities >= self._settings["thresholds"]
        if not self._settings["may_be_empty"]:
            is_given[likeliest_first[0]] = True
        given = [number for number in likeliest_first if is_given[number]]
        return {
            "labels": [self.labels[number] for number in given],
            "confidences": probabilities[given].tolist(),
        }

    def _number(self, number: NDArray[np.floating], scale: SimpleNamespace) -> Answer:
        ends = self._rules.number_scale.intervals(number, scale, self._settings["errors"])
        figures = np.append(number, ends)
        value, low, high = figures.round(self._settings["decimals"]).tolist()
        answer: Answer = {"value": value, "low": low, "high": high}
        if scale.is_rating:
            answer["label"] = round(value)
        return answer


def activated(logits: Floats, settings: Json) -> Floats:
    """Turn logits into probabilities, [rows, labels]: by the sigmoid for sets, or the softmax."""
    if settings["thresholds"]:
        return np.asarray(np.exp(-np.logaddexp(0, -logits)))
    powers = np.exp(logits - logits.max(1, keepdims=True))
    return np.asarray(powers / powers.sum(1, keepdims=True))
