"""Read a file that comes after the first, which may be a sheet that `suggest` wrote."""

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
from capstext.formats.guidance import Guidance
from capstext.formats.layout import read
from capstext.formats.sources.source import open_source

TEXT_SHEET_COLUMNS = "row", "text", "suggested", "confidence", "label"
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
    if options is None:
        return read_file(path, guidance)
    corpus = read_file(path, replace(guidance, options=options))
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
    if not set(names).issuperset(TEXT_SHEET_COLUMNS):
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
            source = open_source(path, Guidance(hints=ReadOptions()), files)
            return list(read(source, detect(source, choose_columns=False)).columns)
    return []


def _unguarded(example: str | list[str]) -> str | list[str]:
    return unguarded(example) if isinstance(example, str) else list(map(unguarded, example))
