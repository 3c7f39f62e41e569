"""Change the spans in one of brat's .ann files."""

import re

from capstext.formats.cells.objects import Mark
from capstext.formats.examples.span_offsets import Counting
from capstext.labelling.mending.changes import CannotMend, TagChange
from capstext.labelling.mending.spans import Placed, in_characters
from capstext.labelling.mending.text import BOM, LINE_END, Splice, TextFile

_SPAN = re.compile(r"(?P<id>T\d\S*)\s+(?P<label>\S+) (?P<start>\d+) (?P<end>\d+)(\s(?P<text>.*))?")


def rewrite(document: TextFile, notes: TextFile, changes: list[TagChange]) -> bytes:
    lines = ((n, _SPAN.fullmatch(notes.line(n))) for n in range(1, notes.line_count + 1))
    spans = {number: match for number, match in lines if match}
    line_starts = _line_starts(document, list(spans.values()))
    last_id = max(map(int, re.findall(r"(?m)^\ufeff?T(\d+)", notes.text)), default=0)
    splices = []
    new_lines = []
    for change in changes:
        offset = line_starts[change.row - 1]
        marks = {
            number: Mark(int(x["start"]) - offset, int(x["end"]) - offset, x["label"])
            for number, x in spans.items()
        }
        text = document.line(change.row)
        difference = in_characters(change, text, Counting())
        added = list(difference.added)
        for old in difference.removed:
            own = (n for n, x in marks.items() if x.label == old.span.label and _overlap(x, old))
            number = next(own, None)
            if number is None:
                raise CannotMend("an entity that is to change is in several fragments")
            successor = next((new for new in added if _overlap(marks[number], new)), None)
            if successor:
                added.remove(successor)
                splices.append(_changed(notes, number, spans[number], old, successor, offset))
            elif len(re.findall(rf"\b{re.escape(spans[number]['id'])}\b", notes.text)) > 1:
                raise CannotMend("an entity that is to be deleted is part of a relation")
            else:
                splices.append(Splice(notes.start(number), notes.start(number + 1), ""))
        for new in added:
            last_id += 1
            new_lines.append(f"T{last_id}\t{_spelled(new, offset)}{notes.newline}")
    if new_lines:
        is_open = notes.line(notes.line_count) != ""
        end = len(notes.text)
        splices.append(Splice(end, end, (notes.newline if is_open else "") + "".join(new_lines)))
    return notes.with_splices(splices)


def _line_starts(document: TextFile, spans: list[re.Match[str]]) -> list[int]:
    """Place the lines as the offsets do, which may not count a BOM or carriage returns."""
    bare = document.text.removeprefix(BOM)
    texts = [bare, document.text, LINE_END.sub("\n", bare), LINE_END.sub("\n", document.text)]

    def fit(text: str) -> int:
        return sum(text[int(span["start"]) : int(span["end"])] == span["text"] for span in spans)

    text = max(texts, key=fit)
    first = len(BOM) if text.startswith(BOM) else 0
    return [first, *(end.end() for end in LINE_END.finditer(text))]


def _overlap(mark: Mark, entity: Placed) -> bool:
    return mark.start < entity.end and entity.start < mark.end


def _changed(
    notes: TextFile, number: int, span: re.Match[str], old: Placed, new: Placed, offset: int
) -> Splice:
    start = notes.start(number) + span.start("label")
    if (old.start, old.end) == (new.start, new.end):
        return Splice(start, start + len(span["label"]), new.span.label)
    return Splice(start, notes.end(number), _spelled(new, offset))


def _spelled(entity: Placed, offset: int) -> str:
    return f"{entity.span.label} {offset + entity.start} {offset + entity.end}\t{entity.text}"
