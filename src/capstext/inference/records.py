"""Predictions as the dictionaries that `capstext predict` writes."""

from typing import Any

import numpy as np

from capstext.data.inputs import Record
from capstext.inference.model import Model

_DECIMALS = 6


def predict_records(model: Model, records: list[Record]) -> list[dict[str, Any]]:
    labels = model.labels
    if model.task == "classify":
        best, confidences = _best(model.predict_proba([record.text for record in records]))
        return [
            {"label": labels[number], "confidence": confidence}
            for number, confidence in zip(best, confidences, strict=True)
        ]
    sentences = [record.tokens for record in records]
    return [
        {"tokens": tokens, "tags": [labels[number] for number in best], "confidences": confidences}
        for tokens, (best, confidences) in zip(
            sentences, map(_best, model.predict_proba(sentences)), strict=True
        )
    ]


def _best(shares: Any) -> tuple[list[int], list[float]]:
    return shares.argmax(1).tolist(), shares.max(1).astype(np.float64).round(_DECIMALS).tolist()
