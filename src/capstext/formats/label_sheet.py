"""This module lays out what `suggest` gives a person to label, and reads it beside older data."""

from collections.abc import Callable, Sequence
from contextlib import ExitStack, suppress
from dataclasses import replace
from pathlib import Path

from capstext.data.corpus import Corpus
from capstext.data.entry import Entry
from capstext.data.labels import Label
from capstext.data.read_options import ReadOptions
from capstext.errors import CapstextError
from capstext.formats.labels import separator_to_write
from capstext.formats.listing import sheet_rows, unguarded
from capstext.formats.reading import read_source
from capstext.formats.request import Request
from capstext.formats.source import open_source
from capstext.formats.spreadsheet import Prediction
from capstext.formats.table import Cells

_TEXT_COLUMNS = "row", "text", "suggested", "confidence", "label"
_WORD_COLUMNS = "sentence_id", "word"
_SUFFIXES = ".csv", ".tsv", ".xlsx"


def text_rows(entries: Sequence[Entry], layout: ReadOptions) -> list[Cells]:
    """Give each text a row, whose label is left empty."""
    file = ["file"] * any("file" in entry for entry in entries)
    return sheet_rows(entries, [*file, *_TEXT_COLUMNS], separator_to_write(layout))


def word_rows(sentences: Sequence[Prediction], layout: ReadOptions) -> list[Cells]:
    """Give each word a row, with its tags filled in, as most of them will be right."""
    rows: list[Cells] = [[*_WORD_COLUMNS, *_tag_names(layout)]]
    for number, fields in enumerate(sentences, 1):
        tags = fields["columns"].values() if layout.more_tag_columns else [fields["tags"]]
        rows += [[number, *cells] for cells in zip(fields["tokens"], *tags, strict=True)]
    return rows


def read_beside(
    first: Corpus, path: Path, request: Request, read: Callable[[Path, Request], Corpus]
) -> Corpus:
    """Read a further file. The options describe the user's own files, not those of `suggest`."""
    if first.task == "tag" and "conllu" not in first.format and path.suffix.lower() == ".conllu":
        return read(path, Request(options=_general(request.options, path), hints=first.layout))
    if not (options := _sheet_options(first, path, request.options)):
        return read(path, request)
    corpus = read(path, replace(request, options=options))
    # A joint tag has a part from each of several cells.
    spellings: dict[Label, Label] = {
        label: " ".join(map(unguarded, str(label).split(" "))) for label in corpus.label_counts()
    }
    return replace(corpus, inputs=list(map(_unguarded, corpus.inputs))).respelled(spellings)


def _tag_names(layout: ReadOptions) -> list[str]:
    joint = layout.tag_columns if layout.more_tag_columns else ["tag"]
    return [f"column_{name}" if name.isdecimal() else name for name in joint]


def _sheet_options(first: Corpus, path: Path, given: ReadOptions) -> ReadOptions | None:
    """Return the options that read a sheet, or None for any other file."""
    names, options = _header(path), _general(given, path)
    if first.task == "tag":
        tags = _tag_names(first.layout)
        if names != [*_WORD_COLUMNS, *tags]:
            return None
        return replace(options, task="tag", text_columns=("word",)).with_tag_columns(tags)
    if not set(names).issuperset(_TEXT_COLUMNS):
        return None
    # A person may have added columns, to match their own file.
    return replace(
        options,
        text_columns=("text",),
        label_column=given.label_column if given.label_column in names else "label",
        weight_column=given.weight_column if given.weight_column in names else None,
    )


def _general(options: ReadOptions, path: Path) -> ReadOptions:
    """Keep the options that hold for a file of any layout."""
    encoding = options.encoding
    if encoding and path.is_file():  # It was written in UTF-8, but may have been saved otherwise.
        with suppress(OSError, UnicodeError):
            path.read_bytes().decode()
            encoding = None
    return ReadOptions(
        task=options.task, label_separator=options.label_separator, encoding=encoding
    )


def _header(path: Path) -> list[str]:
    if path.suffix.lower() in _SUFFIXES and path.is_file():  # A pipe can be read only once.
        with suppress(CapstextError), ExitStack() as files:
            request = Request(hints=ReadOptions())
            return list(read_source(open_source(path, request, files)).columns)
    return []


def _unguarded(example: str | list[str]) -> str | list[str]:
    return unguarded(example) if isinstance(example, str) else list(map(unguarded, example))
