"""This module writes JSON objects, one to a line."""

import json
import re
from collections.abc import Iterable, Mapping, Sequence
from operator import itemgetter
from typing import Any

# JSON allows these raw, but terminals obey some and many line readers split at others.
RISKY_IN_JSON = re.compile("[\x7f-\x9f\u2028\u2029]")

_encode = json.JSONEncoder(ensure_ascii=False).encode


def json_lines(objects: Sequence[Mapping[str, Any]]) -> str:
    """Encode objects. If they share their keys, it is done by column, which is far quicker."""
    shapes = set(map(tuple, objects))
    if len(shapes) != 1 or not (keys := shapes.pop()):
        return safe_json("".join([_encode(each) + "\n" for each in objects]))
    line = "{" + ", ".join(_encode(key).replace("%", "%%") + ": %s" for key in keys) + "}\n"
    columns = (_encoded(list(map(itemgetter(key), objects))) for key in keys)
    return safe_json("".join(map(line.__mod__, zip(*columns, strict=True))))


def _encoded(values: list[Any]) -> Iterable[str]:
    kinds = set(map(type, values)) - {type(None)}
    if kinds <= {float, int, bool}:
        return _encode(values)[1:-1].split(", ")
    if kinds == {str}:  # Labels, of which there are few.
        return map({value: _encode(value) for value in set(values)}.__getitem__, values)
    return map(_encode, values)


def safe_json(text: str) -> str:
    if text.isascii() and "\x7f" not in text:
        return text
    return RISKY_IN_JSON.sub(lambda match: f"\\u{ord(match[0]):04x}", text)
