"""Move examples to other intents in Rasa's YAML, and change the entities marked up in them."""

import json
import re
from typing import NamedTuple

from capstext.labelling.mending.changes import CannotMend, Edits, Original
from capstext.labelling.mending.text import Splice, TextFile, spliced, text_of

_TEXT, _INTENT, _ENTITIES = range(3)  # The places of the columns.
_ANNOTATION = re.compile(r"\([^()]+\)|\[(?:\{[^{}]+\},?\s*)+\]|\{[^{}]+\}")
_EXAMPLES = re.compile(r"\s*(- )?\s*examples:\s*\|")


_Entity = tuple[int, int, str]  # Its start, its end and its type.


class _Block(NamedTuple):
    """The lines of a list of examples."""

    first: int
    last: int


def rewrite(original: Original, edits: Edits) -> bytes:
    file = text_of(original)
    if any(_ENTITIES in cells for cells in edits.values()):
        return file.with_lines(
            {
                row: _with_entities(
                    file.line(row),
                    original.rows[row][_TEXT],
                    original.rows[row][_ENTITIES],
                    cells[_ENTITIES],
                )
                for row, cells in edits.items()
            }
        )
    blocks = {row: block for block in _blocks(file) for row in range(block.first, block.last + 1)}
    if not blocks.keys() >= edits.keys():
        raise CannotMend("only examples that are listed under `examples: |` can be moved")
    homes = {cells[_INTENT]: blocks[row] for row, cells in original.rows.items() if row in blocks}
    moved: dict[str, list[str]] = {}
    for row, cells in sorted(edits.items()):
        if cells[_INTENT] is None:
            raise CannotMend("an example of Rasa's cannot be without an intent")
        moved.setdefault(cells[_INTENT], []).append(file.line(row).lstrip())
    splices = [Splice(file.end(row - 1), file.end(row), "") for row in edits]
    for intent, examples in moved.items():
        if intent not in homes:
            splices.append(_new_intent(file, intent, examples))
            continue
        first, last = homes[intent]
        indent = " " * _depth(file.line(first))
        lines = "".join(file.newline + indent + example for example in examples)
        splices.append(Splice(file.end(last), file.end(last), lines))
    return file.with_splices(splices)


def _new_intent(file: TextFile, intent: str, examples: list[str]) -> Splice:
    """Add an intent above the first, which is the one place known to be between two entries."""
    numbers = range(1, file.line_count + 1)
    first = next(number for number in numbers if file.line(number).lstrip().startswith("- intent:"))
    name = intent if re.fullmatch(r"\w[\w/.-]*", intent) else json.dumps(intent, ensure_ascii=False)
    lines = [f"- intent: {name}", "  examples: |", *(f"    {example}" for example in examples)]
    indent = " " * _depth(file.line(first))
    start = file.start(first)
    return Splice(start, start, "".join(indent + line + file.newline for line in lines))


def _with_entities(line: str, text: str, before: list[_Entity], entities: list[_Entity]) -> str:
    """Mark up a line again. An entity that keeps its words keeps its value, role and group too."""
    annotations = {}
    start = position = len(line) - len(line.partition("-")[2].lstrip())
    done = 0
    for first, end, label in before:
        position += end - done + len("[]")
        annotation = _ANNOTATION.match(line, position)
        if not annotation:
            raise CannotMend("only examples that are listed under `examples: |` can be marked up")
        annotations[first, end] = annotation[0], label
        position = annotation.end()
        done = end
    splices = []
    for first, end, label in entities:
        markup, old = annotations.get((first, end), (f"({label})", label))
        name = re.compile(rf'(^\(|"entity"\s*:\s*"){re.escape(old)}').search(markup)
        if name:
            markup = spliced(markup, [Splice(name.end(1), name.end(), label)])
        splices.append(Splice(first, end, f"[{text[first:end]}]{markup}"))
    return line[:start] + spliced(text, splices) + line[len(line.rstrip()) :]


def _blocks(file: TextFile) -> list[_Block]:
    blocks = []
    for head in range(1, file.line_count):
        if not _EXAMPLES.match(file.line(head)):
            continue
        depth = file.line(head).index("examples")
        lines = []
        for number in range(head + 1, file.line_count + 1):
            if line := file.line(number).rstrip():
                if _depth(line) <= depth:
                    break
                lines.append(number)
        if lines:
            blocks.append(_Block(lines[0], lines[-1]))
    return blocks


def _depth(line: str) -> int:
    return len(line) - len(line.lstrip(" "))
