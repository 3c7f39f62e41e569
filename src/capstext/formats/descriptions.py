"""Read labels and their descriptions, from a file, a table, a dictionary or a list."""

import logging
import os
import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack
from dataclasses import replace
from itertools import pairwise
from pathlib import Path

from capstext.data.descriptions import Descriptions
from capstext.data.labels import Label, label_key
from capstext.data.read_options import ReadOptions
from capstext.data.values import are_records, as_list, is_table, plain
from capstext.errors import CapstextError
from capstext.formats.cells.formulas import unguarded
from capstext.formats.cells.labels import read_label, unnumbered
from capstext.formats.detection import detect_file
from capstext.formats.guidance import Guidance
from capstext.formats.parsing.margins import TITLE_ROWS, left_out
from capstext.formats.parsing.names import (
    ID_NAMES,
    LABEL_NAMES,
    is_number,
    name_key,
    name_words,
    word_count,
)
from capstext.formats.sources.source import open_source
from capstext.formats.tables.frames import read_frame
from capstext.formats.tables.table import Cells, Table, cell_text, is_blank
from capstext.paths import as_path

logger = logging.getLogger(__name__)

# Of the columns that a table has, the first of these holds the labels.
_LABEL_COLUMNS = ("label", "labels", "name", *sorted(LABEL_NAMES), "theme", "themes", "code")
_DESCRIPTION_WORDS = frozenset(
    {"description", "descriptions", "desc", "definition", "meaning", "explanation", "text"}
    | {"keywords", "example", "examples", "beschreibung", "descripción", "descrição"}
)
_LABEL_AND_DESCRIPTION = re.compile(r"(.{1,60}?)(?::\s+|:$| [-–—=] |\t|[,;](?=\S))(.*)")
_BULLET = re.compile(r"^[-*•]\s+")
_EMPHASIS = re.compile(r"^(\*\*|`)(.+?)\1")

_Entry = tuple[Label | None, list[str]]  # a row's label, and what the row says of it


def read_descriptions(source: object) -> Descriptions:
    """Gather what is said of each label. A label may stand on several rows."""
    if isinstance(source, str | os.PathLike):
        name, entries = os.fspath(source), _from_file(as_path(source))
    else:
        name, entries = "--descriptions", _from_python(source)
    spellings: dict[str, Label] = {}
    descriptions: dict[Label, tuple[str, ...]] = {}
    unnamed = 0
    for label, texts in entries:
        if label is None:
            unnamed += 1
            continue
        label = spellings.setdefault(label_key(label), label)
        descriptions[label] = (*descriptions.get(label, ()), *filter(None, texts))
    if not descriptions:
        raise CapstextError(
            f"{name} names no label. Give each label a row: its name in a column 'label', and if "
            "you like a few words in a column 'description'."
        )
    if unnamed:
        logger.info("%s: left out %d row(s) without a label.", name, unnamed)
    return descriptions


def _from_python(source: object) -> Iterable[_Entry]:
    if isinstance(source, Mapping) and not _is_table_of_columns(source):
        return [_given_entry(label, texts) for label, texts in source.items()]
    if not is_table(source):
        source = as_list(source, "the descriptions")
        if not are_records(source):
            pairs = (each if isinstance(each, tuple | list) else (each, None) for each in source)
            return [_given_entry(*_as_pair(pair)) for pair in pairs]
    table = read_frame(source)
    return _from_columns(table.name, table.columns, _filled_rows(table), keep_types=True)


def _is_table_of_columns(source: Mapping[object, object]) -> bool:
    return any(isinstance(source.get(name), list | tuple) for name in ("label", "labels"))


def _as_pair(items: Cells) -> tuple[object, object]:
    if len(items) != 2:
        raise CapstextError(f"Expected a label and its description, not {str(items)[:60]!r}.")
    return items[0], items[1]


def _given_entry(label: object, description: object) -> _Entry:
    label, description = plain(label), plain(description)
    if not isinstance(label, str | int | None):
        raise CapstextError(f"A label is a string or a whole number, not {str(label)[:60]!r}.")
    texts = description if isinstance(description, list | tuple) else [description]
    if not all(isinstance(text, str | None) for text in texts):
        raise CapstextError(f"The description of {label!r} is neither a text nor a list of texts.")
    return read_label(label, keep_types=True), list(map(cell_text, texts))


def _from_file(path: Path) -> Iterable[_Entry]:
    # Any other file may be a plain list, whose commas divide no cells.
    is_table_file = path.suffix.lower() in (".csv", ".tsv")
    guidance = Guidance(hints=ReadOptions(task="classify"), needs_labels=is_table_file)
    with ExitStack() as files:
        source = open_source(path, guidance, files)
        layout = detect_file(source)
        # So few rows cannot show a header by its looks, and a label would be lost to a wrong guess.
        table = replace(layout, dialect=layout.dialect.without_header()).read(source)
        if not isinstance(table, Table):
            raise CapstextError(f"{source.name} is a treebank, not a table of labels.")
        table.rows = list(table.rows)
    rows = _filled_rows(table)
    columns = table.columns
    if table.from_grid or (table.fixed and len(columns) == 1):
        columns, rows = _split_at_header(rows, len(columns))
        if not any(columns) and (count := _count_titles(table)):
            logger.warning("%s: %s", table.name, left_out(rows[0], "a title"))
            rows = rows[count:]
    elif len(rows) == 1 and not _is_header(columns):  # one JSON object, with the labels as keys
        return map(_given_entry, columns, rows[0])
    if len(columns) == 1:
        return _from_lines([cell_text(cells[0]) for cells in rows])
    return _from_columns(table.name, columns, rows, keep_types=False)


def _filled_rows(table: Table) -> list[Cells]:
    return [cells for _, cells in table.rows if not is_blank(cells)]


def _count_titles(table: Table) -> int:
    """Count the top lines of a list that alone start with `#`, end in `:`, or stand apart."""
    filled = [(n, cell_text(cells)) for n, cells in table.rows if not is_blank(cells)]
    if len(filled) < 3:
        return 0
    lines = [line.strip() for _, line in filled]
    count = sum(line.startswith("# ") for line in lines)
    if 0 < count < len(lines) and all(line.startswith("# ") for line in lines[:count]):
        return count
    gaps = [below > above + 1 for (above, _), (below, _) in pairwise(filled)]
    is_lone = sum(map(bool, _filled_rows(table)[0])) == 1
    is_described = [bool(_LABEL_AND_DESCRIPTION.fullmatch(line)) for line in lines]
    # Among bare names, the first may as well be a label.
    are_described = len(table.columns) > 1 or (all(is_described[1:]) and not is_described[0])
    stands_apart = is_lone and are_described and gaps[0] and not any(gaps[1:])
    introduces = [line for line in lines if line.endswith(":")] == lines[:1]
    if word_count(lines[0]) == 1 and lines[0].islower():  # a label, of which nothing is said
        return 0
    return int(introduces or (stands_apart and word_count(lines[0]) > 1))


def _split_at_header(rows: list[Cells], width: int) -> tuple[list[str], list[Cells]]:
    """Return the columns' names, which are empty without a header, and the rows under those."""
    is_past_titles = False
    for place, cells in enumerate(rows[:TITLE_ROWS]):
        names = list(map(cell_text, cells))
        filled = [name for name in names if name]
        # Under a title, a lone word such as `theme` is likelier to be a label.
        is_sure = place == 0 or len(filled) > 1 or name_key(filled[0]) in ("label", "labels")
        if is_past_titles:  # or the title holds the separator
            names_both = any(map(_names_labels, names)) and any(map(_names_description, names))
            is_sure = place == 1 and names_both
        if is_sure and _is_header(filled):
            # Files that were joined repeat their header.
            return names, [row for row in rows[place + 1 :] if row != cells or len(filled) == 1]
        is_past_titles |= len(filled) > 1 and not filled[0].endswith(":")  # as `Exported:,today` is
    return [""] * width, rows


def _is_header(names: list[str]) -> bool:
    if any(word_count(name) > 3 for name in names):
        return False
    return any(_names_labels(name) or _names_description(name) for name in names)


def _names_labels(name: str) -> bool:
    """Take `Category` and `Category name`, but not a label such as `Product category`."""
    return bool(words := name_words(name)) and set(words) <= set(_LABEL_COLUMNS)


def _names_description(name: str) -> bool:
    words = name_words(name)
    # As in `Label description`, but not in a label such as `Product description`.
    qualifiers = {*_LABEL_COLUMNS, "short", "long", "full"}
    return bool(words) and words[-1] in _DESCRIPTION_WORDS and qualifiers.issuperset(words[:-1])


def _from_lines(lines: list[str]) -> list[_Entry]:
    """Read a list as people type it: `refund`, or `- refund: wants money back`."""
    lines = [_BULLET.sub("", line) for line in lines]
    entries = [_entry_of(unnumbered(line)) for line in lines]
    # In `1. reminder` and `2. reminder`, or on only some lines, numbers are part of the names.
    are_distinct = len({label for label, _ in entries}) == len(entries)
    is_numbered = are_distinct and all(unnumbered(line) != line for line in lines)
    return entries if is_numbered else list(map(_entry_of, lines))


def _entry_of(line: str) -> _Entry:
    line = _EMPHASIS.sub(r"\2", line)
    match = _LABEL_AND_DESCRIPTION.fullmatch(line)
    label, description = match.groups() if match else (line, "")
    return read_label(unguarded(label), keep_types=False), [description.strip()]


def _from_columns(
    name: str, columns: list[str], rows: list[Cells], *, keep_types: bool
) -> Iterator[_Entry]:
    if not rows:
        return
    label, described = _choose_columns(name, columns, rows)
    for cells in rows:
        texts: list[str] = []
        for column in described:
            cell = cells[column]
            if name_key(columns[column]) == "examples":
                examples = cell if isinstance(cell, list) else cell_text(cell).split("\n")
                texts += map(cell_text, examples)
            else:
                texts.append(cell_text(cell))
        cell = cells[label]
        label_cell = unguarded(cell) if isinstance(cell, str) else cell
        yield read_label(label_cell, keep_types), list(map(unguarded, texts))


def _choose_columns(name: str, columns: list[str], rows: list[Cells]) -> tuple[int, list[int]]:
    """Return the column of the labels, and those that describe them."""
    keys = list(map(name_key, columns))
    places = range(len(columns))

    def values(place: int) -> list[str]:
        return [text for cells in rows if (text := cell_text(cells[place]))]

    def length(place: int) -> float:
        return sum(map(word_count, values(place))) / len(values(place))

    described = [place for place in places if _names_description(columns[place])]
    others = [place for place in places if place not in described and values(place)]
    worded = [
        place
        for place in others
        if not all(map(is_number, values(place))) and keys[place] not in ID_NAMES
    ]
    named = [keys.index(key) for key in _LABEL_COLUMNS if key in keys]
    named += [place for place in others if not LABEL_NAMES.isdisjoint(name_words(columns[place]))]
    # Without a name to go by, the label comes first, unless that column only numbers the rows.
    unnamed = worded if len(worded) + len(described) > 1 else others
    if not (named or unnamed):
        raise CapstextError(f"{name}: found no column of labels. Name one 'label'.")
    label = (named or unnamed)[0]
    rest = [place for place in worded if place != label]
    if "theme" in keys and keys.index("theme") in rest:  # the key phrases that `themes` writes
        described.insert(0, keys.index("theme"))
    return label, described or sorted(rest, key=length)[-1:]
