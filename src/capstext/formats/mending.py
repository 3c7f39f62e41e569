"""This module writes a copy of labelled data, in which some labels are corrected."""

import codecs
import csv
import io
import json
import logging
import re
from collections.abc import Sequence
from contextlib import ExitStack
from copy import deepcopy
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple, Self

from capstext.data.corpus import Corpus
from capstext.data.labels import Answer, members, whole_number
from capstext.data.read_options import ReadOptions
from capstext.errors import CapstextError
from capstext.formats.corrections import Correction
from capstext.formats.labels import as_set, read_answer, separator_to_write
from capstext.formats.listing import Listing
from capstext.formats.parsing.literals import cell_list
from capstext.formats.reading import read_source
from capstext.formats.request import Request
from capstext.formats.source import Source, open_source
from capstext.formats.table import Cells, Table, cell_text

logger = logging.getLogger(__name__)

_TABLE_SUFFIXES = ".csv", ".tsv", ".xlsx", ".jsonl"
_WORD_LINES = "conllu", "word-columns"
_DELIMITED = "csv", "tsv", "declared-separator"
_TABLES = *_DELIMITED, "excel", "jsonl", "json", "parquet"
_BOMS = codecs.BOM_UTF8, codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE


class _Style(NamedTuple):
    """How a text file is written, which its copy follows so that it opens as the original does."""

    bom: bool = False
    newline: str = "\n"
    separator: str | None = None  # It is None unless the file is delimited.

    @classmethod
    def of(cls, source: Source, format: str) -> Self:
        start, separator = source.signature, "," if format in _DELIMITED else None
        if separator and source.tree is None and source.dialect.separator == ";":
            separator = ";"
        return cls(start.startswith(_BOMS), "\r\n" if b"\r" in start else "\n", separator)


def write_mended(
    path: Path, options: ReadOptions, corpus: Corpus, corrections: list[Correction], to: Listing
) -> None:
    """Keep all that the data holds besides, wherever its labels stand in cells of their own."""
    assert to.out
    out, suffix = to.out, to.out.suffix.lower()
    listing = Listing("jsonl" if suffix == ".jsonl" else "csv", out, to.bom)
    request = Request(options=options, hints=corpus.layout)
    with ExitStack() as files:
        source = open_source(path, request, files)
        data = None if corpus.files else read_source(source)
        style = _Style.of(source, corpus.format)
        listing = replace(listing, bom=to.bom or (style.bom and suffix != ".jsonl"))
        columns = _label_columns(data.columns, corpus) if data else []
        if columns and corpus.format in _WORD_LINES and suffix not in (".csv", ".xlsx", ".jsonl"):
            lines = list(open_source(path, request, files).lines())
            if _mend_lines(lines, columns, corpus, corrections):
                listing.write_text("".join(line + style.newline for line in lines))
                return
        if suffix not in _TABLE_SUFFIXES:
            raise CapstextError(
                f"Cannot write this data to {out}. End the name in one of "
                f"{', '.join(_TABLE_SUFFIXES)}."
            )
        if columns and isinstance(data, Table) and corpus.format in _TABLES:
            own = len(data.columns) - data.derived
            rows = {number: list(cells)[:own] for number, cells in data.rows}
            if max(columns) < own and _mend_rows(rows, columns, corpus, corrections):
                _write_table(listing, data.columns[:own], list(rows.values()), style)
                return
    logger.warning("%s holds only the texts and their labels, not the rest of %s.", out, path)
    answers = deepcopy(corpus.answers)
    for example, token, _, new in corrections:
        (answers if token is None else answers[example])[example if token is None else token] = new
    names = ["tokens", "tags"] if corpus.word_rows else ["text", "label"]
    listed: list[Any] = [list(each) if isinstance(each, tuple) else each for each in answers]
    if len(labels := corpus.layout.label_set) == 1:  # such lists would read as a single class
        listed = [None if each is None else {labels[0]: int(bool(each))} for each in answers]
    _write_table(listing, names, list(zip(corpus.inputs, listed, strict=True)), _Style())


def _label_columns(columns: list[str], corpus: Corpus) -> list[int]:
    """Find the columns that were read, or return none if the labels were made from others."""
    layout = corpus.layout
    first = layout.label_column or layout.tag_column or str(len(columns))
    numbers = {str(place + 1): place for place in range(len(columns))}
    numbers |= {name: place for place, name in enumerate(columns) if columns.count(name) == 1}
    names = [first, *layout.more_tag_columns]
    names = [name for name in names if not corpus.lemmas or name.casefold() != "lemma"]
    return [numbers[name] for name in names] if numbers.keys() >= set(names) else []


def _mend_lines(
    lines: list[str], columns: list[int], corpus: Corpus, corrections: list[Correction]
) -> bool:
    """Change tags in lines of one word each, and nothing else, not even the spacing."""
    for correction in corrections:
        place = corpus.where(correction.example, correction.token)[1] - 1
        line = lines[place].rstrip()
        pieces = re.split(r"(\t+)" if "\t" in line else r"(?<=\S)( +)", line)
        cells = pieces[::2]
        if not _mend_cells(cells, columns, corpus, correction):
            return False
        pieces[::2] = cells
        lines[place] = "".join(pieces)
    return True


def _mend_rows(
    rows: dict[int, list[Any]], columns: list[int], corpus: Corpus, corrections: list[Correction]
) -> bool:
    places = (corpus.where(each.example, each.token)[1] for each in corrections)
    pairs = zip(places, corrections, strict=True)
    return all(_mend_cells(rows[place], columns, corpus, each) for place, each in pairs)


def _mend_cells(cells: list[Any], columns: list[int], corpus: Corpus, change: Correction) -> bool:
    """Put the new answer in a row, unless its cells do not plainly hold the old one."""
    if max(columns) >= len(cells):
        return False
    if change.token is None:
        return _mend_label(cells, columns[0], corpus, change)
    tags = ["_"] * len(columns) if change.new is None else str(change.new).split(" ")
    if len(columns) > 1 and len(tags) != len(columns):
        raise CapstextError(
            f"The tag {change.new!r} needs {len(columns)} parts, one for each column."
        )
    if " ".join(cell_text(cells[column]) or "_" for column in columns) == str(change.old or "_"):
        for column, tag in zip(
            columns, tags if len(columns) > 1 else [" ".join(tags)], strict=True
        ):
            cells[column] = tag
        return True
    sentence = corpus.answers[change.example]
    listed = cell_list(cell := cells[columns[0]])
    own = cell_text(cell).split() if listed is None else list(listed)
    if len(columns) > 1 or len(own) != len(sentence) or str(own[change.token]) != change.old:
        return False
    own[change.token] = " ".join(tags)
    cells[columns[0]] = " ".join(own) if listed is None else own
    return True


def _mend_label(cells: list[Any], column: int, corpus: Corpus, change: Correction) -> bool:
    cell, separator = cells[column], separator_to_write(corpus.layout)
    found = read_answer(cell, keep_types=False) or ()
    if _keys(as_set(found, separator if corpus.is_multi_label else None)) != _keys(change.old):
        return False
    labels = list(members(change.new))
    if change.new is None:
        cells[column] = None
    elif isinstance(found, tuple) or not labels:
        cells[column] = labels
    else:
        cells[column] = _typed_like(cell, separator.join(map(str, labels)))
    return True


def _typed_like(cell: Any, label: str) -> Any:
    """Keep a column of whole numbers, or of true and false, as that."""
    if type(cell) is bool:
        return {"true": True, "false": False}.get(label.casefold(), label)
    return int(label) if type(cell) is int and re.fullmatch(r"0|-?[1-9][0-9]*", label) else label


def _keys(answer: Answer | None) -> set[str]:
    return {whole_number(" ".join(str(label).casefold().split())) for label in members(answer)}


def _write_table(listing: Listing, names: list[str], rows: Sequence[Cells], style: _Style) -> None:
    assert listing.out
    suffix, grid = listing.out.suffix.lower(), [names, *rows] if any(names) else rows
    if listing.format == "jsonl":
        keys = [name or f"column_{number}" for number, name in enumerate(names, 1)]
        listing.write_json(dict(zip(keys, cells, strict=False)) for cells in rows if cells)
    elif style.separator and suffix != ".xlsx":
        # These cells were in such a file already. Guarding them as formulas would change the texts.
        spelled = ([_spelled(cell) for cell in cells] for cells in grid)
        text, separator = io.StringIO(), "\t" if suffix == ".tsv" else style.separator
        csv.writer(text, delimiter=separator, lineterminator=style.newline).writerows(spelled)
        listing.write_text(text.getvalue())
    else:
        listing.write_sheet(grid, "data")


def _spelled(cell: Any) -> Any:
    return json.dumps(cell, ensure_ascii=False) if isinstance(cell, list) else cell
