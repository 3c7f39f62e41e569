"""Write predictions as the tasks that Label Studio imports as pre-annotations."""

import json
from dataclasses import dataclass
from statistics import fmean
from typing import Literal

from capstext.data.inputs import Input
from capstext.data.labels import whole_number
from capstext.data.read_options import ReadOptions
from capstext.errors import CapstextError
from capstext.formats.cells.objects import TAXONOMY_JOINT
from capstext.formats.inputs import Inputs
from capstext.outputs.output import Fields
from capstext.writers.json_lines import safe_json
from capstext.writers.rendering import Chunk, Renderer, labels_of
from capstext.writers.spreadsheet import distinct_names

ControlType = Literal["choices", "taxonomy", "rating"]


@dataclass(frozen=True)
class TagNames:
    """These are the `name` attributes in a project's labelling configuration."""

    control: str | None = None  # Of its <Choices> or <Labels>.
    text: str | None = None  # Of its <Text>.
    control_type: ControlType | None = None  # Which tag a classifier's control is.


class TaskList(Renderer):
    """Label Studio imports one JSON array, which is written a task to a line."""

    def __init__(self, inputs: Inputs, names: TagNames) -> None:
        self._inputs = inputs
        self._names = names
        self._is_open = False

    def __call__(self, chunk: Chunk) -> str:
        pieces = []
        for record, prediction in chunk:
            task = _task(self._inputs, self._names, record, prediction)
            pieces.append(",\n" if self._is_open else "[\n")
            pieces.append(json.dumps(task, ensure_ascii=False, default=str))
            self._is_open = True
        return safe_json("".join(pieces))

    def end(self) -> str:
        return "\n]\n" if self._is_open else "[]\n"


def _task(inputs: Inputs, names: TagNames, record: Input, prediction: Fields) -> dict[str, object]:
    """Return a task whose data is the input's row, with the prediction on its text."""
    control = names.control or _trained_control(inputs.hints)
    link = {"from_name": control, "to_name": names.text or inputs.text_tag or "text"}
    if "tokens" in prediction:
        kind = "labels"
        text, values = _spans(record, prediction)
    else:
        in_input = inputs.control_types.get(control)
        kind = names.control_type or in_input or inputs.hints.control_type or "choices"
        labels = list(map(str, labels_of(prediction)))
        text = record.text
        values = [_value(kind, labels)] if labels else []
    result = [
        {"id": f"r{number}", **link, "type": kind, "value": value}
        for number, value in enumerate(values, 1)
    ]
    scores = prediction.get("confidences", [prediction.get("confidence")])
    score = round(fmean(scores), 6) if scores else 0.0
    data = {} if inputs.row_per_word else _data(inputs, record)
    return {
        "data": data | {inputs.text_column or "text": text},
        "predictions": [{"model_version": "capstext", "score": score, "result": result}],
    }


def _trained_control(hints: ReadOptions) -> str:
    """Name the control after the training data's column of labels, if that had a plain name."""
    column = hints.label_column or hints.tag_column
    return column if column and not column.isdecimal() and "," not in column else "label"


def _value(control_type: str, labels: list[str]) -> dict[str, object]:
    if control_type == "taxonomy":
        return {"taxonomy": [label.split(TAXONOMY_JOINT) for label in labels]}
    if control_type != "rating":
        return {"choices": labels}
    stars = whole_number(labels[0])
    if len(labels) > 1 or not stars.isdecimal():
        raise CapstextError(
            f"A Label Studio rating is one whole number, but the model gives {', '.join(labels)}. "
            "Pass --control-type choices, and name a <Choices> with --from-name."
        )
    return {"rating": int(stars)}


def _data(inputs: Inputs, record: Input) -> dict[str, object]:
    keys = distinct_names(inputs.columns)
    cells = zip(inputs.columns, keys, record.rows[0], strict=False)
    return {key: cell for name, key, cell in cells if name}


def _spans(record: Input, prediction: Fields) -> tuple[str, list[dict[str, object]]]:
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
