"""Stream the inputs to predict, with what it takes to write them back."""

import logging
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Literal, NamedTuple, Self

from capstext.config import Task
from capstext.data.inputs import Input, input_blocks
from capstext.data.labels import Label
from capstext.data.read_options import ReadOptions
from capstext.data.values import are_records, as_list, is_table
from capstext.errors import CapstextError
from capstext.formats.columns.chooser import choose_input_columns
from capstext.formats.columns.chosen import ChosenColumns
from capstext.formats.detection import arrange, detect
from capstext.formats.examples.rows import listed_tokens, row_text, word_sentences
from capstext.formats.folders.parts import text_files
from capstext.formats.guidance import Guidance
from capstext.formats.layout import Layout, read
from capstext.formats.raw_text import Document, raw_inputs
from capstext.formats.readers import find_format
from capstext.formats.readers.folder import FOLDER
from capstext.formats.readers.lines import PLAIN
from capstext.formats.sources.decoding import Unended
from capstext.formats.sources.source import Source, archive_holding, open_several, open_source
from capstext.formats.tables.conllu import Sentence, Treebank
from capstext.formats.tables.frames import check_types, read_frame
from capstext.formats.tables.table import Cells, Item, Row, Table, cell_text, is_blank
from capstext.formats.tables.trees import tree_to_complete
from capstext.text.fielded import FieldedText
from capstext.text.limits import check_size
from capstext.text.offsets import WordSplitter
from capstext.text.segmenter import Segmenter, at_spaces

logger = logging.getLogger(__name__)

RULES = Segmenter()
_NO_OPTIONS = ReadOptions()


@dataclass(kw_only=True)
class Inputs:
    """The records can be iterated once. The file closes at their end, or on leaving `with`."""

    records: Iterable[Input]
    columns: list[str]
    texts: Iterable[str] | None = None  # The records as bare texts, to be read in their place.
    path: Path | None = None
    name: str = "The input"  # For messages.
    untyped: bool = False  # Delimited text, in which numbers too are strings.
    row_per_word: bool = False
    conllu_columns: list[int] | None = None  # Of a treebank, those to write the tags in.
    text_column: str | None = None  # Its name, if one column holds the text.
    text_tag: str | None = None  # What a Label Studio project calls that text.
    control_types: dict[str, str] = field(default_factory=dict)  # As a table has them.
    parts: list[tuple[int, str]] = field(default_factory=list)  # As a table has them.
    hints: ReadOptions = field(default_factory=ReadOptions)
    files: ExitStack = field(default_factory=ExitStack)
    share_read: Callable[[], float | None] | None = None  # Of the file, as far as that is known.
    asked_columns: tuple[str, ...] = ()  # Those that --tag-column names, for new CoNLL-U.
    keeps_existing: bool = False  # Whether only a treebank's blank cells are to be filled.
    with_confidence: bool = False  # Whether CoNLL-U is to have each word's.
    first_id: str | None = None  # The sent_id that CoNLL-U is to count on from.

    def for_annotators(
        self, *, keep_existing: bool, confidence: bool, first_id: str | None = None
    ) -> Self:
        """Set those last three options, and give the model the cells that are to be kept."""
        self.keeps_existing = keep_existing
        self.with_confidence = confidence
        self.first_id = first_id
        if keep_existing:
            columns = self.conllu_columns
            if not columns:
                self.files.close()
                raise CapstextError("--keep-existing fills the blank cells of a CoNLL-U file.")
            self.records = (self._with_existing(each, columns) for each in self.records)
        return self

    def _with_existing(self, record: Input, columns: list[int]) -> Input:
        record = replace(record, existing=[[str(word[c]) for c in columns] for word in record.rows])
        if self.hints.parses and isinstance(record.sentence, Sentence):
            record.given_tree = tree_to_complete(record.sentence, self.name)
        return record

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
        needs_labels=False,
        pretokenized=pretokenized,
        joins_lines=bool(paragraphs),
        every_key=every_key,
        known_labels=frozenset(map(str, known_labels)),
    )
    path = None if str(source) == "-" or isinstance(source, list) else Path(str(source))
    with ExitStack() as files:
        if isinstance(source, list):
            opened = open_several(source, guidance, files)
        else:
            opened = open_source(path, guidance, files)
        has_documents = len(opened.tree or ()) > 1 and find_format(options.input_format) is PLAIN
        if guidance.takes_raw_text and has_documents:
            # Each file is then a document, and not a part of one list of lines.
            opened.guidance = replace(guidance, options=replace(options, input_format=FOLDER.name))
        inputs = _read_inputs(opened, detect(opened), segmenter, paragraphs)
        inputs.asked_columns = guidance.options.tag_columns
        inputs.hints = guidance.hints
        inputs.share_read = opened.share_read
        if path:
            inputs.path = archive_holding(path) or path
        inputs.files = files.pop_all()
    return inputs


def _read_inputs(
    source: Source, layout: Layout, segmenter: Segmenter, paragraphs: bool | None
) -> Inputs:
    data = read(source, layout)
    guidance = source.guidance
    if isinstance(data, Treebank):
        inputs = _from_treebank(data, layout.columns)
    elif data.fixed and guidance.takes_raw_text:
        documents = _documents(source, data)
        inputs = _from_documents(documents, data.name, guidance, segmenter, paragraphs)
    else:
        inputs = _from_table(data, layout.columns, guidance, segmenter)
        inputs.text_tag = data.text_tag
        inputs.parts = data.parts
        inputs.control_types = data.control_types
        inputs.untyped = data.from_grid and data.unit == "line"
    inputs.name = data.name
    inputs.records = _warn_if_no_text(inputs.records, data.name, lambda x: x.text or x.tokens)
    if inputs.texts:
        inputs.texts = _warn_if_no_text(inputs.texts, data.name, bool)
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
    guidance = Guidance(hints=hints, needs_labels=False, pretokenized=pretokenized)
    if guidance.takes_raw_text:
        *lines, last = text.split("\n")
        documents = [(None, [*lines, Unended(last)] if last or not lines else lines)]
        return _from_documents(documents, "The text", guidance, segmenter, paragraphs)
    if paragraphs:
        raise guidance.not_raw_text("")
    table = Table(name="--text", columns=["text"], rows=[(1, [text])], fixed=True)
    chosen = choose_input_columns(table, guidance)
    return replace(_from_table(table, chosen, guidance, segmenter), hints=hints)


def inputs_from_record(record: Mapping[str, str], hints: ReadOptions) -> Inputs:
    """Make one input of a row that has just the model's columns, in its order."""
    cells = [cell.strip() for cell in record.values()]
    fields = len(cells) - len(hints.feature_columns)
    text = FieldedText.of(cells[:fields], cells[fields:])
    check_size(text, "The text")
    return Inputs(records=[Input(text, [cells], row=1)], columns=list(record), hints=hints)


def _documents(source: Source, table: Table) -> Iterator[Document]:
    if table.format != FOLDER.name:
        yield None, (_as_line(cells) for _, cells in table.rows)
        return
    for path in text_files(source):
        with source.member(path) as member:
            yield str(path), member.lines()


def _as_line(cells: Cells) -> str:
    """Return the text of a format with one on each line, where it is the last cell."""
    text = cells[-1] if cells else ""
    assert isinstance(text, str)
    return text


def _from_documents(
    documents: Iterable[Document],
    name: str,
    guidance: Guidance,
    segmenter: Segmenter,
    wrapped: bool | None,
) -> Inputs:
    records = raw_inputs(documents, name, segmenter, wrapped=wrapped)
    return Inputs(records=records, columns=["word"], row_per_word=True, hints=guidance.hints)


class FrameExamples(NamedTuple):
    examples: list[object]  # texts or token lists
    rows: list[list[int]]  # the frame's rows that each stands in, from 1
    row_per_word: bool = False


def given_examples(
    frame: object, hints: ReadOptions, options: ReadOptions = _NO_OPTIONS
) -> list[object]:
    """List what a Python caller passed. Of a data frame or records, that is the text or tokens."""
    if not is_table(frame):
        frame = as_list(frame)
        if not are_records(frame):
            return frame
    return frame_examples(frame, hints, options).examples


def frame_examples(
    frame: object, hints: ReadOptions, options: ReadOptions = _NO_OPTIONS
) -> FrameExamples:
    """Take the text or tokens out of a data frame or records."""
    guidance = Guidance(options=options, hints=hints, needs_labels=False)
    found = arrange(read_frame(frame, named_labels=False), guidance)
    table = found.data
    chosen = found.columns
    assert isinstance(table, Table)
    if chosen is None:
        return FrameExamples([], [])
    table.rows = list(table.rows)
    check_types(table, chosen.texts)
    if chosen.row == "word":
        numbers = {id(cells): number for number, cells in table.rows}
        sentences = list(word_sentences(table, chosen))
        return FrameExamples(
            [[cell_text(cells[chosen.texts[0]]) for cells in rows] for rows in sentences],
            [[numbers[id(cells)] for cells in rows] for rows in sentences],
            row_per_word=True,
        )
    examples: list[object] = []
    for number, cells in table.rows:
        tokens = listed_tokens(chosen, cells) if chosen.row == "sentence" else None
        examples.append(row_text(table, chosen, number, cells) if tokens is None else tokens)
    return FrameExamples(examples, [[number] for number, _ in table.rows])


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


def _from_treebank(treebank: Treebank, chosen: ChosenColumns | None) -> Inputs:
    """Give a tagger each sentence with its lines, and a classifier the words as a text."""

    def as_words(sentence: Sentence) -> Input:
        row = sentence.line_numbers[0]
        return Input("", list(sentence.words), sentence.tokens, sentence=sentence, row=row)

    def as_text(sentence: Sentence) -> Input:
        text = " ".join(sentence.tokens)
        return Input(text, [[text]], row=sentence.line_numbers[0])

    if not chosen or not chosen.tags:
        return Inputs(records=map(as_text, treebank.sentences), columns=["text"])
    return Inputs(
        records=map(as_words, treebank.sentences),
        columns=treebank.columns,
        row_per_word=True,
        conllu_columns=list(chosen.tags),
    )


def _from_table(
    table: Table, chosen: ChosenColumns | None, guidance: Guidance, segmenter: Segmenter
) -> Inputs:
    if chosen is None:
        return Inputs(records=(), columns=table.columns)
    inputs = _from_columns(table, chosen, guidance, segmenter)
    if len(chosen.texts) == 1 and not inputs.row_per_word and not chosen.has_token_lists:
        inputs.text_column = table.columns[chosen.texts[0]]
    if table.derived:
        own = len(table.columns) - table.derived
        inputs.columns = table.columns[:own]
        inputs.records = (replace(r, rows=[c[:own] for c in r.rows]) for r in inputs.records)
    return inputs


def _from_columns(
    table: Table, chosen: ChosenColumns, guidance: Guidance, segmenter: Segmenter
) -> Inputs:
    if chosen.row == "word":
        return Inputs(
            records=_from_word_rows(table, chosen), columns=table.columns, row_per_word=True
        )
    rows = table.rows if table.fixed or len(table.columns) == 1 else _without_padding(table)
    records = (
        Input(row_text(table, chosen, number, cells or [""]), [cells or [""]], row=number)
        for number, cells in rows
    )
    if chosen.row == "text":
        texts = (row_text(table, chosen, number, cells or [""]) for number, cells in rows)
        return Inputs(records=records, texts=texts, columns=table.columns)
    if not table.fixed:
        split = at_spaces if guidance.pretokenized else segmenter.whole
        return Inputs(records=_with_tokens(records, chosen, split), columns=table.columns)
    return Inputs(records=_lines_at_spaces(records), columns=["word"], row_per_word=True)


def _lines_at_spaces(records: Iterable[Input]) -> Iterator[Input]:
    """Make a sentence of each line, whose words are already divided by spaces."""
    for record in records:
        for line in record.text.split("\n"):
            tokens = line.split()
            yield Input(line, [[token] for token in tokens], tokens, row=record.row)


def _from_word_rows(table: Table, chosen: ChosenColumns) -> Iterator[Input]:
    unplaced: deque[Row] = deque()  # The rows read so far, which still have their numbers.

    def noted(row: Row) -> Row:
        unplaced.append(row)
        return row

    for rows in word_sentences(replace(table, rows=map(noted, table.rows)), chosen):
        while unplaced[0][1] is not rows[0]:
            unplaced.popleft()
        tokens = [cell_text(cells[chosen.texts[0]]) for cells in rows]
        yield Input("", rows, tokens, row=unplaced[0][0])


def _without_padding(table: Table) -> Iterator[Row]:
    """Drop empty lines, and the empty rows that spreadsheets leave at the end."""
    waiting: list[Row] = []
    for row in table.rows:
        if table.from_grid and is_blank(row[1]):
            if row[1]:
                waiting.append(row)
        else:
            yield from waiting
            waiting.clear()
            yield row


def _with_tokens(
    records: Iterable[Input], chosen: ChosenColumns, split: WordSplitter
) -> Iterator[Input]:
    for block in input_blocks(records):
        raw = []
        for record in block:
            listed = listed_tokens(chosen, record.rows[0])
            record.tokens = listed or []
            if listed is None:
                raw.append(record)
        for record, segment in zip(raw, split([record.text for record in raw]), strict=True):
            record.tokens, record.offsets, _ = segment
        yield from block
