"""Move examples to other intents in Rasa's YAML, each line as it was written."""

import re
from typing import NamedTuple

from capstext.labelling.mending.changes import CannotMend, Edits, Original
from capstext.labelling.mending.text import Splice, TextFile, text_of

_INTENT = 1  # The place of its column.
_EXAMPLES = re.compile(r"\s*(- )?\s*examples:\s*\|")


class _Block(NamedTuple):
    """The lines of a list of examples."""

    first: int
    last: int


def rewrite(original: Original, edits: Edits) -> bytes:
    if any(set(cells) != {_INTENT} for cells in edits.values()):
        raise CannotMend("only the intents of a Rasa file can be changed, not its entities")
    file = text_of(original)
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
            raise CannotMend(f"it has no list of examples for the intent {intent!r}")
        first, last = homes[intent]
        indent = " " * _depth(file.line(first))
        lines = "".join(file.newline + indent + example for example in examples)
        splices.append(Splice(file.end(last), file.end(last), lines))
    return file.with_splices(splices)


def _blocks(file: TextFile) -> list[_Block]:
    blocks = []
    for head in range(1, file.line_count):
        if not _EXAMPLES.match(file.line(head)):
            continue
        depth, lines = file.line(head).index("examples"), []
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
