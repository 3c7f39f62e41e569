"""This module writes predictions as the tasks that Label Studio imports as pre-annotations."""

from dataclasses import dataclass
from statistics import fmean
from typing import Any, Literal

from capstext.data.inputs import Input
from capstext.data.labels import members, whole_number
from capstext.errors import CapstextError
from capstext.formats.inputs import Inputs
from capstext.formats.spreadsheet import Prediction, distinct_names

ControlType = Literal["choices", "taxonomy", "rating"]
TAXONOMY_JOINT = " > "  # Between the steps of a path, in a label.


@dataclass(frozen=True)
class TagNames:
    """These are the `name` attributes in a project's labelling configuration."""

    control: str | None = None  # Of its <Choices> or <Labels>.
    text: str | None = None  # Of its <Text>.
    control_type: ControlType | None = None  # Which tag a classifier's control is.


def task_of(inputs: Inputs, names: TagNames, record: Input, prediction: Prediction) -> Any:
    """Return a task whose data is the input's row, with the prediction on its text."""
    hints = inputs.hints
    trained = hints.label_column or hints.tag_column or ""
    is_plain_name = trained and not trained.isdecimal() and "," not in trained
    link = {
        "from_name": names.control or (trained if is_plain_name else "label"),
        "to_name": names.text or inputs.text_tag or "text",
    }
    data = {} if inputs.row_per_word else _data(inputs, record)
    if "tokens" in prediction:
        text, values = _spans(record, prediction)
        kind, scores = "labels", prediction["confidences"]
    else:
        labels = prediction["labels"] if "labels" in prediction else members(prediction["label"])
        shown = inputs.control_types.get(link["from_name"])
        kind = names.control_type or shown or hints.control_type or "choices"
        text, values = record.text, [_value(kind, list(map(str, labels)))] if labels else []
        scores = prediction.get("confidences", [prediction.get("confidence")])
    result = [{"id": f"r{n}", **link, "type": kind, "value": v} for n, v in enumerate(values, 1)]
    score = round(fmean(scores), 6) if scores else 0.0
    return {
        "data": data | {inputs.text_column or "text": text},
        "predictions": [{"model_version": "capstext", "score": score, "result": result}],
    }


def _value(control_type: str, labels: list[str]) -> dict[str, Any]:
    if control_type == "taxonomy":
        return {"taxonomy": [label.split(TAXONOMY_JOINT) for label in labels]}
    if control_type != "rating":
        return {"choices": labels}
    if len(labels) > 1 or not (stars := whole_number(labels[0])).isdecimal():
        raise CapstextError(
            f"A Label Studio rating is one whole number, but the model gives {', '.join(labels)}. "
            "Pass --control-type choices, and name a <Choices> with --from-name."
        )
    return {"rating": int(stars)}


def _data(inputs: Inputs, record: Input) -> dict[str, Any]:
    keys = distinct_names(inputs.columns)
    cells = zip(inputs.columns, keys, record.rows[0], strict=False)
    return {key: cell for name, key, cell in cells if name}


def _spans(record: Input, prediction: Prediction) -> tuple[str, list[dict[str, Any]]]:
    """Return the text that offsets count in, and its entities or else each word with its tag."""
    if "spans" in prediction:
        text = prediction["text"]
        spans = [(span["start"], span["end"], span["label"]) for span in prediction["spans"]]
    else:
        text, offsets = record.located()
        words = zip(offsets, prediction["tags"], strict=True)
        spans = [(start, end, tag) for (start, end), tag in words if tag is not None]
    return text, [
        {"start": start, "end": end, "text": text[start:end], "labels": [str(label)]}
        for start, end, label in spans
    ]
