"""What every writer is given, and how its text reaches a file or the terminal."""

import sys
from typing import BinaryIO

from capstext.data.inputs import Input
from capstext.data.labels import Label, members
from capstext.outputs.output import Fields
from capstext.text.printable import printable_lines

Chunk = list[tuple[Input, Fields]]


class Renderer:
    """A renderer turns predictions into the text of one format, a chunk at a time."""

    def __call__(self, chunk: Chunk) -> str:
        raise NotImplementedError

    def end(self) -> str:
        """Return whatever follows the last chunk."""
        return ""


def labels_of(prediction: Fields) -> list[Label]:
    """List the labels that a classifier gave: none, one or several."""
    if "labels" in prediction:
        return list(prediction["labels"])
    return list(members(prediction["label"]))


def values_by_word(prediction: Fields, key: str) -> list[object]:
    """Give each word its value under a key. One value for the sentence holds for every word."""
    value = prediction.get(key)
    return value if isinstance(value, list) else [value] * len(prediction["tokens"])


def emit_text(text: str, file: BinaryIO | None, *, for_people: bool) -> None:
    # Data is UTF-8 whatever the locale; only a table follows the terminal's encoding.
    encoding = sys.stdout.encoding if for_people and file is None else None
    if (file or sys.stdout).isatty():
        text = printable_lines(text)
    file = file or sys.stdout.buffer
    file.write(text.encode(encoding or "utf-8", "backslashreplace"))
    file.flush()
