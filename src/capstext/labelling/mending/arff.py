"""Put new values into Weka's ARFF, and declare any label that is new."""

import re

from capstext.labelling.mending.changes import Edits, Original
from capstext.labelling.mending.text import Splice, TextFile, text_of

_VALUE = re.compile(r"""'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+"|[^\s,'"%](?:[^,\t%\r\n]*[^\s,%])?""")
_MISSING = "?"


def rewrite(original: Original, edits: Edits) -> bytes:
    file = text_of(original)
    splices: list[Splice] = []
    labels: dict[int, dict[str, None]] = {}
    for row, cells in edits.items():
        values = list(_VALUE.finditer(file.text, file.start(row), file.end(row)))
        for place, label in cells.items():
            old = values[place]
            text = _MISSING if label is None else _spelled(str(label), old[0])
            splices.append(Splice(*old.span(), text))
            if label is not None:
                labels.setdefault(place, {})[str(label)] = None
    for place, given in labels.items():
        splices += _declarations(file, place, list(given))
    return file.with_splices(splices)


def _declarations(file: TextFile, place: int, labels: list[str]) -> list[Splice]:
    numbers = range(1, file.line_count + 1)
    lines = [n for n in numbers if file.line(n).lstrip().lower().startswith("@attribute")]
    line = lines[place]
    nominal = re.compile(r"\{(.*)\}").search(file.text, file.start(line), file.end(line))
    if not nominal:
        return []
    declared = {value.strip("'\"") for value in _VALUE.findall(nominal[1])}
    spellings = (_spelled(label, "") for label in labels)
    added = "".join(f",{each}" for each in spellings if each.strip("'") not in declared)
    return [Splice(nominal.end(1), nominal.end(1), added)]


def _spelled(label: str, old: str) -> str:
    quote = old[0] if old.startswith(("'", '"')) else ""
    if not quote and (label == _MISSING or re.search(r"""[\s,'"%{}\\]""", label)):
        quote = "'"
    escaped = re.sub(r"""(['"\\])""", r"\\\1", label).replace("\n", r"\n").replace("\t", r"\t")
    return quote + escaped + quote
