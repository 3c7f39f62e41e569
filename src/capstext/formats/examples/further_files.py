"""Read a file that comes after the first, which may be a sheet that `suggest` wrote."""

import logging
from collections.abc import Callable
from contextlib import ExitStack, suppress
from dataclasses import replace
from pathlib import Path

from capstext.data.corpus import Corpus
from capstext.data.labels import Label
from capstext.data.read_options import ReadOptions
from capstext.errors import CapstextError
from capstext.formats.cells.formulas import unguarded
from capstext.formats.detection import detect
from capstext.formats.examples.classified import UnlabelledTargetError
from capstext.formats.examples.sheet_columns import (
    LABEL,
    SUGGESTED,
    TEXT,
    cell_titles,
    cells_in,
    target_title,
)
from capstext.formats.guidance import Guidance
from capstext.formats.layout import read
from capstext.formats.parsing.names import name_key
from capstext.formats.sources.source import open_source
from capstext.text.fielded import FieldedText
from capstext.text.printable import some_of

logger = logging.getLogger(__name__)

WORD_SHEET_COLUMNS = "sentence_id", "word"
_SUFFIXES = ".csv", ".tsv", ".xlsx"


def read_beside(
    first: Corpus, path: Path, guidance: Guidance, read_file: Callable[[Path, Guidance], Corpus]
) -> Corpus:
    """Read a further file. The options describe the user's own files, not those of `suggest`."""
    if first.task == "tag" and "conllu" not in first.format and path.suffix.lower() == ".conllu":
        return read_file(
            path, Guidance(options=_general(guidance.options, path), hints=first.read_options)
        )
    options = _sheet_options(first, path, guidance.options)
    try:
        corpus = read_file(path, replace(guidance, options=options or guidance.options))
    except UnlabelledTargetError as error:  # a person may have filled in only the other targets
        logger.warning("%s", error)
        return first.select([])
    if options is None:
        return corpus
    # A joint tag has a part from each of several cells.
    spellings: dict[Label, Label] = {
        label: " ".join(map(unguarded, str(label).split(" "))) for label in corpus.label_counts()
    }
    return replace(corpus, inputs=list(map(_unguarded, corpus.inputs))).respelled(spellings)


def sheet_tag_names(options: ReadOptions) -> list[str]:
    joint = options.tag_columns if options.more_tag_columns else ["tag"]
    return [f"column_{name}" if name.isdecimal() else name for name in joint]


def _sheet_options(first: Corpus, path: Path, given: ReadOptions) -> ReadOptions | None:
    """Return the options that read a sheet, or None for any other file."""
    names = _header(path)
    options = _general(given, path)
    if first.task == "tag":
        tags = sheet_tag_names(first.read_options)
        if names != [*WORD_SHEET_COLUMNS, *tags]:
            return None
        return replace(options, task="tag", text_columns=("word",)).with_tag_columns(tags)
    cells = cells_in(names)
    if cells is None:
        return None
    fields, features = _sheet_cells(first.read_options, path, names, cells)
    # A person may have added columns, to match their own file.
    return replace(
        options,
        text_columns=fields,
        feature_columns=features,
        label_column=_sheet_label(first.read_options, path, names, given),
        other_label_columns=tuple(map(target_title, given.other_label_columns)),
        numbers=first.has_numbers or given.numbers,
        weight_column=given.weight_column if given.weight_column in names else None,
    )


def _sheet_cells(
    first: ReadOptions, path: Path, names: list[str], cells: list[str]
) -> tuple[tuple[str, ...], tuple[str, ...]]:
    """Find the first file's fields and features in a sheet, by name or else in order."""
    columns = *first.text_columns, *first.feature_columns
    titles = cell_titles(columns)
    keys = set(map(name_key, names))
    if not keys.issuperset(map(name_key, titles)):
        if len(columns) == 1 and name_key(columns[0]) in keys:  # one of the model's several
            titles = list(columns)
        elif len(cells) == len(titles):
            titles = cells
        elif cells == [TEXT]:  # of a model that read one text
            return (TEXT,), ()
        else:
            raise CapstextError(
                f"The sheet {path} has the columns {some_of(cells, 30)}, but the first file is "
                f"read from {some_of(columns, 30)}. Give --text-column and --feature-column as "
                "for the model that suggested it."
            )
    count = len(titles) - len(first.feature_columns)
    return tuple(titles[:count]), tuple(titles[count:])


def _sheet_label(first: ReadOptions, path: Path, names: list[str], given: ReadOptions) -> str:
    if given.label_column and given.label_column in names:
        return given.label_column
    if SUGGESTED not in names:  # it has a column for each target
        return target_title(first.label_column or LABEL)
    if given.other_label_columns:
        raise CapstextError(
            f"The sheet {path} has one column of labels, but there are several targets. Give it a "
            f"column named {given.label_column!r}, even if that stays blank."
        )
    return LABEL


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
            source = open_source(path, Guidance(hints=ReadOptions()), files)
            return list(read(source, detect(source, choose_columns=False)).columns)
    return []


def _unguarded(example: str | list[str]) -> str | list[str]:
    if isinstance(example, FieldedText):
        return FieldedText.of(
            *(list(map(unguarded, c)) for c in (example.fields, example.features))
        )
    return unguarded(example) if isinstance(example, str) else list(map(unguarded, example))
