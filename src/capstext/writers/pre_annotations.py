"""Write predictions as the tasks that Label Studio imports as pre-annotations."""

import json
import math
from dataclasses import dataclass
from statistics import fmean
from typing import Literal

from capstext.data.inputs import Input
from capstext.data.read_options import ReadOptions
from capstext.data.values import plain
from capstext.errors import CapstextError
from capstext.formats.cells.objects import TAXONOMY_JOINT
from capstext.formats.inputs import Inputs
from capstext.outputs.output import Fields
from capstext.text.cell_numbers import number_in
from capstext.text.fielded import FieldedText
from capstext.text.printable import some_of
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
        _check_names(inputs.hints, names)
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


def _check_names(hints: ReadOptions, names: TagNames) -> None:
    if hints.targets and (names.control or names.control_type):
        targets = some_of([str(target.label_column) for target in hints.targets])
        raise CapstextError(
            "--from-name and --control-type are for one tag, but the model has several targets. "
            f"Name the project's tags after them: {targets}."
        )
    if hints.numbers and not hints.targets and names.control_type and not hints.has_ratings:
        raise CapstextError(
            "The model gives decimals, which Label Studio shows in a <Number>. "
            "Leave out --control-type."
        )


def _task(inputs: Inputs, names: TagNames, record: Input, prediction: Fields) -> dict[str, object]:
    """Return a task whose data is the input's row, with the prediction on its text."""
    text, to_name = record.text, names.text or inputs.text_tag or "text"
    if isinstance(text, FieldedText):
        text = "\n".join(filter(None, text.fields))
    answers = [(target, prediction[str(target.label_column)]) for target in inputs.hints.targets]
    result: list[dict[str, object]] = []
    scores = []
    controls = set()
    for hints, answer in answers or [(inputs.hints, prediction)]:
        control = names.control or _trained_control(hints)
        if answers:  # they need names that differ, even if those are only the columns' numbers
            control = str(hints.label_column)
        controls.add(control)
        if "tokens" in answer:
            kind = "labels"
            text, values = _spans(record, answer)
        else:
            known = names.control_type or inputs.control_types.get(control) or hints.control_type
            kind, values = _of_whole_text(answer, known)
        link = {"from_name": control, "to_name": to_name, "type": kind}
        numbered = enumerate(values, len(result) + 1)
        result += [{"id": f"r{number}", **link, "value": value} for number, value in numbered]
        if not hints.numbers:
            confidences = answer.get("confidences", [answer.get("confidence")])
            scores.append(round(fmean(confidences), 6) if confidences else 0.0)
    data = {} if inputs.row_per_word else _data(inputs, record, controls)
    if inputs.text_column or not isinstance(record.text, FieldedText):
        data[inputs.text_column or "text"] = text
    else:  # one of several fields may have this name
        data.setdefault("text", text)
    score = {"score": min(scores)} if scores else {}
    return {"data": data, "predictions": [{"model_version": "capstext", **score, "result": result}]}


def _of_whole_text(answer: Fields, control_type: str | None) -> tuple[str, list[dict[str, object]]]:
    """Return the kind of control that shows an answer, and its value unless that was withheld."""
    if "value" in answer and (control_type in (None, "number") or "label" not in answer):
        return "number", [] if answer["value"] is None else [{"number": answer["value"]}]
    kind, labels = control_type or "choices", list(map(str, labels_of(answer)))
    return kind, [_value(kind, labels)] if labels else []


def _trained_control(hints: ReadOptions) -> str:
    """Name the control after the training data's column of labels, if that had a plain name."""
    column = hints.label_column or hints.tag_column
    return column if column and not column.isdecimal() and "," not in column else "label"


def _value(control_type: str, labels: list[str]) -> dict[str, object]:
    if control_type == "taxonomy":
        return {"taxonomy": [label.split(TAXONOMY_JOINT) for label in labels]}
    if control_type == "choices":
        return {"choices": labels}
    number = number_in(labels[0]) if len(labels) == 1 else None
    if control_type == "number" and number is not None:
        return {"number": plain(number)}
    if number is not None and number >= 0 and number.is_integer():
        return {"rating": int(number)}
    wanted = "one number" if control_type == "number" else "one whole number"
    raise CapstextError(
        f"A Label Studio {control_type} is {wanted}, but the model gives {', '.join(labels)}. "
        "Pass --control-type choices, and name a <Choices> with --from-name."
    )


def _data(inputs: Inputs, record: Input, controls: set[str]) -> dict[str, object]:
    """Give each cell a key that is not a control's name.

    Label Studio's CSV export would put such a cell in place of what the annotator answered.
    """
    # The tasks of a project keep their keys, since its configuration may show them.
    taken = set() if inputs.text_tag else controls - {inputs.text_column}
    keys = distinct_names([f"input_{name}" if name in taken else name for name in inputs.columns])
    cells = zip(inputs.columns, keys, record.rows[0], strict=False)
    return {key: _finite(cell) for name, key, cell in cells if name}


def _finite(value: object) -> object:
    """Put null for NaN and infinity, which Python writes but JSON lacks."""
    if isinstance(value, dict):
        return {key: _finite(each) for key, each in value.items()}
    if isinstance(value, list | tuple):
        return list(map(_finite, value))
    return None if isinstance(value, float) and not math.isfinite(value) else value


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
