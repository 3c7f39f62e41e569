"""Rasa's YAML lists examples under each intent, with entities marked up in their text."""

import json
import re
from collections.abc import Iterator
from typing import TYPE_CHECKING

from capstext.errors import CapstextError, first_line
from capstext.formats.readers.format import Format, one_dialect
from capstext.formats.sources.source import Source
from capstext.formats.tables.table import Row, Table

if TYPE_CHECKING:
    from yaml import Node

# [word](type), [word](type:value), [word]{"entity": "type"}, or a list of such objects.
_ENTITY = re.compile(
    r"\[([^\[\]]+)\](?:\(([^:()]+)(?::[^()]+)?\)|\[?(\{[^{}]+\})(?:,\s*\{[^{}]+\})*\]?)"
)


def _matches(source: Source) -> bool:
    keys = [line.rstrip() for line in source.head]
    has_intents = "nlu:" in keys and any(re.match(r"\s*- intent:", line) for line in keys)
    # The other files of a project's data folder are read too, and give no examples.
    has_sections = any(re.match("(version|nlu|stories|rules|responses):", line) for line in keys)
    return has_intents or (has_sections and source.suffix in (".yml", ".yaml"))


def _read(source: Source) -> Table:
    import yaml

    try:
        # This loader makes only strings, lists and mappings, so the intent `no` stays a word.
        document = yaml.compose("\n".join(source.lines()), yaml.BaseLoader)
    except (yaml.YAMLError, RecursionError) as error:
        mark = getattr(error, "problem_mark", None)
        where = f"{source.name}, line {mark.line + 1}" if mark else source.name
        raise CapstextError(
            f"{where}: not valid YAML ({first_line(error)}). Check it with `rasa data validate`."
        ) from None
    columns = ["text", "intent", "entities"]
    return Table(name=source.name, columns=columns, rows=_rows(_field(document, "nlu")))


def _kind(node: "Node") -> str:
    """Return scalar, sequence or mapping."""
    return getattr(node, "id", "")


def _field(node: "Node | None", name: str) -> "Node | None":
    """Return the node under a key of a mapping. Nodes know their lines, as values do not."""
    pairs = node.value if node is not None and _kind(node) == "mapping" else ()
    return next((value for key, value in pairs if key.value == name), None)


def _items(node: "Node | None") -> list["Node"]:
    """List a sequence's nodes, each once, however often an alias repeats it."""
    return list(dict.fromkeys(node.value)) if node is not None and _kind(node) == "sequence" else []


def _rows(entries: "Node | None") -> Iterator[Row]:
    last = 0
    for entry in _items(entries):
        intent, examples = _field(entry, "intent"), _field(entry, "examples")
        if intent is None or examples is None or _kind(intent) != "scalar":
            continue
        for line, example in _examples(examples):
            text, entities = _without_markup(example.strip())
            last = max(last + 1, line)
            yield last, (text, intent.value, entities)


def _examples(node: "Node") -> Iterator[tuple[int, str]]:
    if _kind(node) == "scalar":
        for number, line in enumerate(node.value.split("\n"), node.start_mark.line + 2):
            if line.lstrip().startswith("-"):
                yield number, line.lstrip()[1:]
    for item in _items(node):
        text = _field(item, "text") or item
        if _kind(text) == "scalar":
            yield text.start_mark.line + 1, text.value


def _without_markup(example: str) -> tuple[str, list[list[object]]]:
    """Return an example without its markup, and the start, end and type of each entity."""
    text = ""
    entities = []
    end = 0
    for match in _ENTITY.finditer(example):
        try:
            label = match[2] or json.loads(match[3])["entity"]
        except (ValueError, KeyError):
            continue
        text += example[end : match.start()]
        entities.append([len(text), len(text) + len(match[1]), label])
        text += match[1]
        end = match.end()
    return text + example[end:], entities


RASA = Format("rasa", (), _matches, one_dialect(_read))
