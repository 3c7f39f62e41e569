"""Write JSON objects, one to a line."""

import json
import re
from collections.abc import Iterable, Mapping, Sequence
from operator import itemgetter

from capstext.data.inputs import Input
from capstext.outputs.output import Fields
from capstext.writers.rendering import Chunk, Renderer

# JSON allows these raw, but terminals obey some and many line readers split at others.
RISKY_IN_JSON = re.compile("[\x7f-\x9f\u2028\u2029]")

_encode = json.JSONEncoder(ensure_ascii=False).encode


class JsonLines(Renderer):
    def __call__(self, chunk: Chunk) -> str:
        return json_lines([_with_place(record, prediction) for record, prediction in chunk])


def _with_place(record: Input, prediction: Fields) -> Fields:
    """Add where a sentence stands in its document, if it was split from one."""
    place = record.place
    if place is None:
        return prediction
    placed = {
        **prediction,
        "start": place.start,
        "end": place.start + len(record.text),
        "spaces_before": place.spaces_before,
        "spaces_after": place.spaces_after,
    }
    if place.document:
        placed["document"] = place.document
    return placed


def json_lines(objects: Sequence[Mapping[str, object]]) -> str:
    """Encode objects. If they share their keys, it is done by column, which is far quicker."""
    shapes = set(map(tuple, objects))
    keys = shapes.pop() if len(shapes) == 1 else ()
    if not keys:
        return safe_json("".join([_encode(each) + "\n" for each in objects]))
    fields = (_encode(key).replace("%", "%%") + ": %s" for key in keys)
    template = "{" + ", ".join(fields) + "}\n"
    columns = (_encode_column(list(map(itemgetter(key), objects))) for key in keys)
    return safe_json("".join([template % values for values in zip(*columns, strict=True)]))


def _encode_column(values: list[object]) -> Iterable[str]:
    kinds = set(map(type, values)) - {type(None)}
    if kinds <= {float, int, bool}:
        return _encode(values)[1:-1].split(", ")
    if kinds == {str}:  # Labels, of which there are few.
        as_json = {value: _encode(value) for value in set(values)}
        return map(as_json.__getitem__, values)
    return map(_encode, values)


def safe_json(text: str) -> str:
    if text.isascii() and "\x7f" not in text:
        return text
    return RISKY_IN_JSON.sub(lambda match: f"\\u{ord(match[0]):04x}", text)
