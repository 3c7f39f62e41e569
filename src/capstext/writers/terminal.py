"""Lay predictions out as a table for a person to read."""

import sys
from collections.abc import Iterator, Mapping, Sequence

from capstext.data.read_options import ReadOptions
from capstext.number_metrics import shown
from capstext.outputs.output import Fields
from capstext.text.printable import printable
from capstext.writers.rendering import Chunk, Renderer, labels_of, values_by_word

_TEXT_LENGTH = 200
_WIDEST_WORD = 30
_NARROWEST_COLUMN = 5  # as wide as 0.123


def shortened(text: str) -> str:
    return text if len(text) <= _TEXT_LENGTH else text[:_TEXT_LENGTH] + "..."


class LabelTable(Renderer):
    """A line for each text, and under it one for each other label that --top-k lists."""

    def __init__(self, added_columns: Sequence[str]) -> None:
        self._added_widths = {key: max(len(key), _NARROWEST_COLUMN) for key in added_columns}
        self._label_width = 0  # It grows as longer labels come.

    def __call__(self, chunk: Chunk) -> str:
        names = [printable(", ".join(map(str, labels_of(each)))) or "-" for _, each in chunk]
        is_first_chunk = not self._label_width
        self._label_width = max(self._label_width, len("label"), *map(len, names))
        lines = []
        if is_first_chunk:
            titles = {key: key for key in self._added_widths}
            lines.append(self._line("label", "confidence", titles, "text"))
        for name, (record, prediction) in zip(names, chunk, strict=True):
            lines.append(self._line(name, _confidences(prediction), prediction, record.text))
            lines += self._other_labels(prediction)
        return "".join(lines)

    def _line(self, label: str, confidence: str, added: Mapping[str, object], text: str) -> str:
        cells = [label.ljust(self._label_width), confidence.rjust(len("confidence"))]
        cells += [_shown(added.get(key)).rjust(width) for key, width in self._added_widths.items()]
        cells.append(printable(shortened(text)))
        return "  ".join(cells) + "\n"

    def _other_labels(self, prediction: Fields) -> Iterator[str]:
        for other in prediction.get("top", ()):
            if other["label"] not in labels_of(prediction):
                name = "  " + printable(str(other["label"]))
                yield f"{name:<{self._label_width + 2}}{other['confidence']:10.3f}\n"


class AnswerTable(Renderer):
    """A line for each text, with its number and interval, or with the answer to each target."""

    def __init__(self, hints: ReadOptions, added_columns: Sequence[str]) -> None:
        self._targets = [str(target.label_column) for target in hints.targets]
        self._added_columns = added_columns
        self._widths: list[int] = []  # They grow as longer answers come.

    def __call__(self, chunk: Chunk) -> str:
        rows = [self._cells(record.text, prediction) for record, prediction in chunk]
        if not self._widths:
            titles = map(printable, [*(self._targets or ["value"]), *self._added_columns, "text"])
            rows.insert(0, list(titles))
            self._widths = [0] * len(rows[0])
        for row in rows:
            self._widths = list(map(max, self._widths, map(len, row)))
        return "".join("  ".join(map(str.ljust, row, self._widths)).rstrip() + "\n" for row in rows)

    def _cells(self, text: str, prediction: Fields) -> list[str]:
        answers = [prediction[name] for name in self._targets] or [prediction]
        added = [_shown(prediction.get(key)) for key in self._added_columns]
        return [*map(_in_brief, answers), *added, printable(shortened(text))]


def _in_brief(answer: Fields) -> str:
    if "value" in answer:
        if answer["value"] is None:
            return "-"
        return f"{shown(answer['value'])} ({shown(answer['low'])} to {shown(answer['high'])})"
    labels = labels_of(answer)
    others = [each for each in answer.get("top", ()) if each["label"] not in labels]
    parts = [f"{', '.join(map(str, labels)) or '-'} {_confidences(answer)}"]
    parts += [f"{each['label']} {each['confidence']:.3f}" for each in others]
    return printable("; ".join(parts))


class TagTable(Renderer):
    """A line for each word, and a blank one after each sentence."""

    def __init__(self, added_columns: Sequence[str]) -> None:
        self._added_columns = added_columns

    def __call__(self, chunk: Chunk) -> str:
        return "".join(self._sentence(prediction) for _, prediction in chunk)

    def _sentence(self, prediction: Fields) -> str:
        tags = ["-" if tag is None else printable(str(tag)) for tag in prediction["tags"]]
        columns = [
            _padded([printable(token) for token in prediction["tokens"]], _WIDEST_WORD),
            _padded(tags),
            [f"{confidence:.3f}" for confidence in prediction["confidences"]],
        ]
        for key in self._added_columns:  # This table has no header, so each cell names its key.
            values = values_by_word(prediction, key)
            columns.append(_padded([f"{key}={_shown(value)}" for value in values]))
        lines = ("  ".join(cells).rstrip() + "\n" for cells in zip(*columns, strict=True))
        return "".join(lines) + "\n"


def _padded(cells: list[str], widest: int = sys.maxsize) -> list[str]:
    width = min(widest, max(map(len, cells), default=0))
    return [cell.ljust(width) for cell in cells]


def _confidences(prediction: Fields) -> str:
    figures = prediction["confidences"] if "labels" in prediction else [prediction["confidence"]]
    return " ".join(f"{confidence:.3f}" for confidence in figures)


def _shown(value: object) -> str:
    if value is None:
        return "-"
    return f"{value:.3f}" if isinstance(value, float) else printable(str(value))
