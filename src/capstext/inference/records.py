"""Predictions as the dictionaries that `capstext predict` writes."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import accumulate, pairwise
from typing import Any

import numpy as np

from capstext.data.inputs import Input
from capstext.errors import CapstextError
from capstext.inference.calibration import probabilities
from capstext.inference.decisions import (
    check_min_confidence,
    decide,
    decide_sets,
    labels_or_none,
    ranked,
)
from capstext.inference.inputs import blocks, sentence_length
from capstext.inference.scorer import Scorer, Scores
from capstext.storage.bundle import Manifest
from capstext.text.bags import Floats, Integers
from capstext.text.offsets import token_starts
from capstext.text.spans import spans_of

Prediction = dict[str, Any]

_DECIMALS = 6


def record_blocks(records: Iterable[Input]) -> Iterator[list[Input]]:
    return blocks(records, lambda record: len(record.text) or sentence_length(record.tokens))


@dataclass(frozen=True)
class Predictor:
    manifest: Manifest
    scorer: Scorer
    top_k: int | None = None
    min_confidence: float | None = None

    def __post_init__(self) -> None:
        check_min_confidence(self.min_confidence)
        if self.top_k and self.manifest.task == "tag":
            raise CapstextError("--top-k lists a classifier's labels, but this is a tagger.")

    def __call__(self, records: list[Input]) -> list[Prediction]:
        manifest, tagging = self.manifest, self.manifest.task == "tag"
        scores = Scores.join(self.scorer.score(r.tokens if tagging else r.text for r in records))
        shares = probabilities(scores, manifest)
        if tagging:
            return self._sentences(records, shares, scores.sizes)
        found = self._texts(shares, scores.sizes)
        if self.top_k:
            for prediction, top in zip(found, self._tops(shares), strict=True):
                prediction["top"] = top
        return found

    def _texts(self, shares: Floats, sizes: Integers) -> list[Prediction]:
        manifest = self.manifest
        if rule := manifest.multi_label:
            sets = ranked(shares, decide_sets(shares, sizes, rule, self.min_confidence))
            return [
                {"labels": [manifest.labels[n] for n in given], "confidences": _rounded(row[given])}
                for row, given in zip(shares, sets, strict=True)
            ]
        best, exact = decide(shares, sizes, manifest)
        labels = labels_or_none(best, exact, manifest, self.min_confidence)
        return [{"label": a, "confidence": b} for a, b in zip(labels, _rounded(exact), strict=True)]

    def _sentences(self, records: list[Input], shares: Floats, sizes: Integers) -> list[Prediction]:
        best, exact = decide(shares, sizes, self.manifest)
        tags = labels_or_none(best, exact, self.manifest, self.min_confidence)
        confidences, bounds = _rounded(exact), pairwise([0, *accumulate(sizes.tolist())])
        return [
            self._tagged(record, tags[a:b], confidences[a:b], best[a:b].tolist())
            for record, (a, b) in zip(records, bounds, strict=True)
        ]

    def _tops(self, shares: Floats) -> Iterator[list[Prediction]]:
        order = np.argsort(-shares, kind="stable")[:, : self.top_k]
        for row in zip(order.tolist(), _rounded(np.take_along_axis(shares, order, 1)), strict=True):
            yield [
                {"label": self.manifest.labels[number], "confidence": confidence}
                for number, confidence in zip(*row, strict=True)
            ]

    def _tagged(
        self, record: Input, tags: list[Any], confidences: list[float], best: list[int]
    ) -> Prediction:
        found: Prediction = {"tokens": record.tokens, "tags": tags, "confidences": confidences}
        if names := self.manifest.columns.joint_names:
            found["columns"] = {
                name: [tag and tag.split(" ")[place] for tag in tags]
                for place, name in enumerate(names)
            }
        if self.manifest.scheme:
            found |= _with_spans(record, [str(self.manifest.labels[n]) for n in best], found)
        return found


def _with_spans(record: Input, best_tags: list[str], words: Prediction) -> Prediction:
    """A span is left out whole if the model abstains on any of its words."""
    tokens = record.tokens
    is_raw = "".join(record.text.split()) == "".join(tokens)
    text = record.text if is_raw else " ".join(tokens)
    starts, spans = token_starts(text, tokens), []
    for label, first, after in spans_of(best_tags):
        if None not in words["tags"][first:after]:
            start, end = starts[first], starts[after - 1] + len(tokens[after - 1])
            spans.append(
                {
                    "label": label,
                    "text": text[start:end],
                    "start": start,
                    "end": end,
                    "token_start": first,
                    "token_end": after,
                    "confidence": min(words["confidences"][first:after]),
                }
            )
    return {"text": text, "spans": spans}


def _rounded(shares: Floats) -> Any:
    return shares.astype(np.float64).round(_DECIMALS).tolist()
