"""This module streams the inputs to predict, with what it takes to write them back."""

import logging
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Literal, Self

from capstext.config import Task
from capstext.data.inputs import Input, input_blocks
from capstext.data.labels import Label
from capstext.data.read_options import ReadOptions
from capstext.data.values import are_records, as_list, is_table
from capstext.errors import CapstextError
from capstext.formats.columns.chooser import choose_columns
from capstext.formats.columns.chosen import ChosenColumns
from capstext.formats.examples.rows import listed_tokens, row_text, word_sentences
from capstext.formats.folders.parts import text_files
from capstext.formats.guidance import Guidance
from capstext.formats.raw_text import Document, raw_inputs
from capstext.formats.readers import find_format
from capstext.formats.readers.folder import FOLDER
from capstext.formats.readers.lines import PLAIN
from capstext.formats.reading import interpret, read_source
from capstext.formats.sources.decoding import Unended
from capstext.formats.sources.source import Source, archive_holding, open_several, open_source
from capstext.formats.tables.conllu import Treebank
from capstext.formats.tables.frames import check_types, read_frame
from capstext.formats.tables.table import SAMPLE_SIZE, Item, Row, Table, cell_text, is_blank
from capstext.text.offsets import WordSplitter
from capstext.text.segmenter import Segmenter, at_spaces

logger = logging.getLogger(__name__)

RULES = Segmenter()


@dataclass(kw_only=True)
class Inputs:
    """The records can be iterated once. The file closes at their end, or on leaving `with`."""

    records: Iterable[Input]
    columns: list[str]
    texts: Iterable[str] | None = None  # The records as bare texts, to be read in their place.
    path: Path | None = None
    untyped: bool = False  # Delimited text, in which numbers too are strings.
    row_per_word: bool = False
    conllu_columns: list[int] | None = None  # Of a treebank, those to write the tags in.
    text_column: str | None = None  # Its name, if one column holds the text.
    text_tag: str | None = None  # What a Label Studio project calls that text.
    control_types: dict[str, str] = field(default_factory=dict)  # As a table has them.
    parts: list[tuple[int, str]] = field(default_factory=list)  # As a table has them.
    hints: ReadOptions = field(default_factory=ReadOptions)
    files: ExitStack = field(default_factory=ExitStack)
    asked_columns: tuple[str, ...] = ()  # Those that --tag-column names, for new CoNLL-U.
    keeps_existing: bool = False  # Whether only a treebank's blank cells are to be filled.
    with_confidence: bool = False  # Whether CoNLL-U is to have each word's.

    def for_annotators(self, *, keep_existing: bool, confidence: bool) -> Self:
        """Set those last two options, and give the model the cells that are to be kept."""
        self.keeps_existing, self.with_confidence = keep_existing, confidence
        if keep_existing:
            if not (columns := self.conllu_columns):
                self.files.close()
                raise CapstextError("--keep-existing fills the blank cells of a CoNLL-U file.")
            self.records = (
                replace(each, existing=[[word[c] for c in columns] for word in each.rows])
                for each in self.records
            )
        return self

    def __iter__(self) -> Iterator[Input]:
        with self.files:
            yield from self.records

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.files.close()


def open_inputs(
    source: Path | Sequence[Path] | Literal["-"],
    *,
    task: Task,
    options: ReadOptions,
    hints: ReadOptions | None,
    pretokenized: bool,
    known_labels: Iterable[Label] = (),
    segmenter: Segmenter = RULES,
    paragraphs: bool | None = None,
    every_key: bool = False,
) -> Inputs:
    """Open a file, several, a folder or standard input.

    The model's `known_labels` tell `LABEL text` lines and column files from plain lines. Its
    `segmenter` splits raw text, whose lines are joined up to each blank one with `paragraphs`, or
    if that is None and they are hard-wrapped.

    With `every_key`, records are read to their end first, so that the columns lack no late key.
    """
    guidance = Guidance(
        options=options,
        hints=replace(hints or ReadOptions(), task=task),
        predicting=True,
        pretokenized=pretokenized,
        every_key=every_key,
        known_labels=frozenset(map(str, known_labels)),
    )
    path = None if str(source) == "-" or isinstance(source, list) else Path(str(source))
    with ExitStack() as files:
        if isinstance(source, list):
            opened = open_several(source, guidance, files)
        else:
            opened = open_source(path, guidance, files)
        may_be_raw = task == "tag" and not pretokenized
        if may_be_raw and len(opened.tree or ()) > 1 and find_format(options.input_format) is PLAIN:
            # Each file is then a document, and not a part of one list of lines.
            opened.guidance = replace(guidance, options=replace(options, input_format=FOLDER.name))
        data = read_source(opened)
        is_raw = may_be_raw and isinstance(data, Table) and data.fixed
        if paragraphs and not is_raw:
            raise _not_raw(f"{data.name} is read as {data.format}", task, pretokenized)
        if isinstance(data, Treebank):
            inputs = _from_treebank(data, guidance)
        elif is_raw:
            documents = _documents(opened, data)
            inputs = _from_documents(documents, data.name, guidance, segmenter, paragraphs)
        else:
            inputs = _from_table(data, guidance, segmenter)
            inputs.text_tag, inputs.parts = data.text_tag, data.parts
            inputs.control_types = data.control_types
            inputs.untyped = data.from_grid and data.unit == "line"
        inputs.records = _warn_if_no_text(inputs.records, data.name, lambda x: x.text or x.tokens)
        inputs.texts = inputs.texts and _warn_if_no_text(inputs.texts, data.name, bool)
        inputs.asked_columns = guidance.options.tag_columns
        path = path and (archive_holding(path) or path)
        inputs.path, inputs.hints, inputs.files = path, guidance.hints, files.pop_all()
    return inputs


def inputs_from_text(
    text: str,
    *,
    task: Task,
    pretokenized: bool,
    hints: ReadOptions | None = None,
    segmenter: Segmenter = RULES,
    paragraphs: bool | None = None,
) -> Inputs:
    """Make one record of the text for a classifier, or one per sentence for a tagger."""
    hints = replace(hints or ReadOptions(), task=task)
    guidance = Guidance(hints=hints, predicting=True, pretokenized=pretokenized)
    if task == "tag" and not pretokenized:
        *lines, last = text.split("\n")
        documents = [(None, [*lines, Unended(last)] if last or not lines else lines)]
        return _from_documents(documents, "The text", guidance, segmenter, paragraphs)
    if paragraphs:
        raise _not_raw("", task, pretokenized)
    table = Table(name="--text", columns=["text"], rows=[(1, [text])], fixed=True)
    return replace(_from_table(table, guidance, segmenter), hints=hints)


def _not_raw(cause: str, task: Task, pretokenized: bool) -> CapstextError:
    advice = f"{cause}. If it is plain text, pass --input-format text"
    cause = (
        "this is a classifier"
        if task != "tag"
        else "--pretokenized is on"
        if pretokenized
        else advice
    )
    return CapstextError(f"--paragraphs joins the lines of a tagger's raw text, but {cause}.")


def _documents(source: Source, table: Table) -> Iterator[Document]:
    if table.format != FOLDER.name:
        yield None, (cells[-1] if cells else "" for _, cells in table.rows)
        return
    for path in text_files(source):
        with source.member(path) as member:
            yield str(path), member.lines()


def _from_documents(
    documents: Iterable[Document],
    name: str,
    guidance: Guidance,
    segmenter: Segmenter,
    wrapped: bool | None,
) -> Inputs:
    records = raw_inputs(documents, name, segmenter, wrapped=wrapped)
    return Inputs(records=records, columns=["word"], row_per_word=True, hints=guidance.hints)


def given_examples(frame: Any, hints: ReadOptions) -> list[Any]:
    """List what a Python caller passed. Of a data frame or records, that is the text or tokens."""
    if not is_table(frame) and not are_records(frame := as_list(frame)):
        return list(frame)
    guidance = Guidance(hints=hints, predicting=True)
    table = interpret(read_frame(frame, named_labels=False), guidance)
    table.rows = list(table.rows)
    if not table.rows:
        return []
    choice = choose_columns(
        table, table.thinned([c for _, c in table.rows[:SAMPLE_SIZE]]), guidance
    )
    check_types(table, choice.texts)
    if choice.row == "word":
        sentences = word_sentences(table, choice)
        return [[cell_text(cells[choice.texts[0]]) for cells in rows] for rows in sentences]
    lists = (listed_tokens(choice, c) if choice.row == "sentence" else None for _, c in table.rows)
    pairs = zip(lists, table.rows, strict=True)
    return [row_text(table, choice, *row) if tokens is None else tokens for tokens, row in pairs]


def _warn_if_no_text(
    records: Iterable[Item], name: str, has_text: Callable[[Item], object]
) -> Iterator[Item]:
    rest = iter(records)
    for record in rest:
        yield record
        if has_text(record):
            yield from rest
            return
    logger.warning("%s has no text to predict: headers, comments and blanks are not texts.", name)


def _from_treebank(treebank: Treebank, guidance: Guidance) -> Inputs:
    if guidance.task == "classify":
        texts = ((" ".join(s.tokens), s.line_numbers[0]) for s in treebank.sentences)
        return Inputs(records=(Input(t, [[t]], row=row) for t, row in texts), columns=["text"])
    return Inputs(
        records=(
            Input("", list(s.words), s.tokens, s, s.line_numbers[0]) for s in treebank.sentences
        ),
        columns=treebank.columns,
        row_per_word=True,
        conllu_columns=guidance.conllu_columns(treebank),
    )


def _from_table(table: Table, guidance: Guidance, segmenter: Segmenter) -> Inputs:
    sample = [] if table.fixed else table.sample()
    if not table.fixed and not any(sample):
        return Inputs(records=(), columns=table.columns)
    choice = choose_columns(table, sample, guidance)
    inputs = _from_columns(table, choice, guidance, segmenter)
    if len(choice.texts) == 1 and not inputs.row_per_word and not choice.has_token_lists:
        inputs.text_column = table.columns[choice.texts[0]]
    if table.derived:
        own = len(table.columns) - table.derived
        inputs.columns = table.columns[:own]
        inputs.records = (replace(r, rows=[c[:own] for c in r.rows]) for r in inputs.records)
    return inputs


def _from_columns(
    table: Table, choice: ChosenColumns, guidance: Guidance, segmenter: Segmenter
) -> Inputs:
    if choice.row == "word":
        return Inputs(
            records=_from_word_rows(table, choice), columns=table.columns, row_per_word=True
        )
    rows = table.rows if table.fixed or len(table.columns) == 1 else _without_padding(table)
    records = (
        Input(row_text(table, choice, number, cells or [""]), [cells or [""]], row=number)
        for number, cells in rows
    )
    if choice.row == "text":
        texts = (row_text(table, choice, number, cells or [""]) for number, cells in rows)
        return Inputs(records=records, texts=texts, columns=table.columns)
    if not table.fixed:
        split = at_spaces if guidance.pretokenized else segmenter.whole
        return Inputs(records=_with_tokens(records, choice, split), columns=table.columns)
    sentences = ((s, s.split(), each.row) for each in records for s in each.text.split("\n"))
    words = (Input(s, [[token] for token in own], own, row=row) for s, own, row in sentences)
    return Inputs(records=words, columns=["word"], row_per_word=True)


def _from_word_rows(table: Table, choice: ChosenColumns) -> Iterator[Input]:
    unplaced: deque[Row] = deque()

    def noted(row: Row) -> Row:
        unplaced.append(row)
        return row

    for rows in word_sentences(replace(table, rows=map(noted, table.rows)), choice):
        while unplaced[0][1] is not rows[0]:
            unplaced.popleft()
        tokens = [cell_text(cells[choice.texts[0]]) for cells in rows]
        yield Input("", rows, tokens, row=unplaced[0][0])


def _without_padding(table: Table) -> Iterator[Row]:
    """Drop empty lines, and the empty rows that spreadsheets leave at the end."""
    waiting: list[Row] = []
    for row in table.rows:
        if table.from_grid and is_blank(row[1]):
            waiting += [row] if row[1] else []
        else:
            yield from waiting
            waiting.clear()
            yield row


def _with_tokens(
    records: Iterable[Input], choice: ChosenColumns, split: WordSplitter
) -> Iterator[Input]:
    for block in input_blocks(records):
        raw = []
        for record in block:
            listed = listed_tokens(choice, record.rows[0])
            record.tokens = listed or []
            raw += [record] * (listed is None)
        for record, segment in zip(raw, split([record.text for record in raw]), strict=True):
            record.tokens, record.offsets, _ = segment
        yield from block
