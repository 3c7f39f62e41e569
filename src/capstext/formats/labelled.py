"""This module reads labelled examples from files, a data frame, records or Python lists."""

import os
from bisect import bisect_left
from contextlib import ExitStack
from dataclasses import replace
from typing import Any

from capstext.data.corpus import Corpus
from capstext.data.read_options import ReadOptions
from capstext.data.values import are_records, as_list, is_table
from capstext.errors import CapstextError
from capstext.formats.cells.objects import marks_in
from capstext.formats.columns.chooser import choose_columns, refuse_weight_column
from capstext.formats.columns.chosen import ChosenColumns
from capstext.formats.columns.indicators import with_indicators_as_labels
from capstext.formats.columns.repeated import with_repeats_joined
from capstext.formats.columns.tags import with_all_columns
from capstext.formats.examples.classified import read_texts
from capstext.formats.examples.further_files import read_beside
from capstext.formats.examples.joined import joined
from capstext.formats.examples.rows import no_rows
from capstext.formats.examples.tagged import read_tagged, read_treebank
from capstext.formats.examples.weights import example_rows, with_column_weights, with_weights
from capstext.formats.guidance import Guidance
from capstext.formats.reading import interpret, read_source
from capstext.formats.sources.source import archive_holding, open_source
from capstext.formats.tables.conllu import Treebank
from capstext.formats.tables.frames import check_types, read_frame, read_labels, read_values
from capstext.formats.tables.table import SAMPLE_SIZE, Cells, Table, cell_text, is_blank
from capstext.paths import as_path

NO_OPTIONS = ReadOptions()


def read_corpus(
    source: Any,
    labels: Any = None,
    *,
    options: ReadOptions = NO_OPTIONS,
    hints: ReadOptions | None = None,
    weights: Any = None,
) -> Corpus:
    """Read paths, a data frame, records, or texts (or token lists) with their labels (or tags).

    `hints` is the layout of a model's training data. Its task is binding, and its columns are
    preferred where the source has them. `weights` has a number for each example given.
    """
    guidance = Guidance(options=options, hints=hints or NO_OPTIONS)
    if weights is not None:
        if options.weight_column:
            raise CapstextError("Pass weights or weight_column, not both.")
        weights = read_values(weights, "the weights")
    if labels is not None:
        return _from_lists(source, labels, guidance, weights)
    if _is_path(source):
        return _from_file(source, guidance, weights)
    if not is_table(source):
        source = as_list(source, "the data")
        if _are_paths(source):
            return _from_files(source, guidance, weights)
        if not are_records(source):
            raise CapstextError(
                "The labels are missing. Pass texts and labels as two lists, a data frame, "
                "records, or paths of files that exist."
            )
    return _from_table(interpret(read_frame(source), guidance), guidance, weights, keep_types=True)


def as_pair(data: Any) -> tuple[Any, Any]:
    """Split an (inputs, labels) pair. Any other data, two paths too, holds its own labels."""
    is_pair = isinstance(data, tuple | list) and len(data) == 2
    if is_pair and not (_is_path(data[0]) or are_records(list(data))):
        return data[0], data[1]
    return data, None


def _is_path(source: Any) -> bool:
    return isinstance(source, str | os.PathLike)


def _are_paths(items: list[Any]) -> bool:
    """Tell paths from texts whose labels were forgotten."""
    if not all(map(_is_path, items)):
        return False
    places = map(as_path, items[:20])
    has_file = any(os.path.lexists(path) or archive_holding(path) for path in places if path.name)
    return has_file or any(isinstance(item, os.PathLike) for item in items)


def _from_file(path: Any, guidance: Guidance, weights: Any = None) -> Corpus:
    with ExitStack() as files:
        data = read_source(open_source(as_path(path), guidance, files))
        if isinstance(data, Table):
            return _from_table(data, guidance, weights, keep_types=False)
        refuse_weight_column(data.name, guidance)
        return _from_treebank(data, guidance, weights)


def _from_treebank(treebank: Treebank, guidance: Guidance, weights: Any) -> Corpus:
    if weights is None:
        return replace(read_treebank(treebank, guidance), format=treebank.format)
    sentences = list(treebank.sentences)
    corpus = _from_treebank(replace(treebank, sentences=iter(sentences)), guidance, None)
    return with_weights(corpus, weights, range(1, len(sentences) + 1))


def _from_files(paths: list[Any], guidance: Guidance, weights: Any) -> Corpus:
    if len(paths) == 1:
        return _from_file(paths[0], guidance, weights)
    if weights is not None:
        raise CapstextError("With several files, give the weights in a column of each.")
    if len({as_path(path).resolve() for path in paths}) < len(paths):
        raise CapstextError("One file is named twice. Name each once.")
    corpora = [_from_file(paths[0], guidance, None)]
    if guidance.options.wants_all_columns:
        guidance = replace(
            guidance, options=guidance.options.with_tag_columns(corpora[0].layout.tag_columns)
        )
    if not guidance.hints.task:
        # Only the names are a guide: another file may have another task's shape, or other places.
        first = corpora[0].layout
        named = replace(
            NO_OPTIONS, label_column=first.label_column, text_columns=first.text_columns
        )
        is_by_name = first.task == "classify" and not (first.label_column or "").isdecimal()
        hints = named if is_by_name else guidance.hints
        # A few new rows are too few to show their separator, unless the labels are known.
        guidance = replace(guidance, hints=replace(hints, label_set=first.label_set))
    corpora += [read_beside(corpora[0], as_path(p), guidance, _from_file) for p in paths[1:]]
    return joined(dict(zip(map(os.fspath, paths), corpora, strict=True)))


def _from_lists(inputs: Any, answers: Any, guidance: Guidance, weights: Any) -> Corpus:
    if is_table(inputs):
        raise CapstextError(
            "Pass a data frame alone and name its label_column, or pass one of its "
            "columns as the texts."
        )
    refuse_weight_column("A list of texts", guidance)
    texts, labels = read_values(inputs, "the texts"), read_labels(answers)
    if len(texts) != len(labels):
        raise CapstextError(
            f"There are {len(texts)} texts but {len(labels)} labels. Give one label per text."
        )
    rows = list(enumerate(zip(texts, labels, strict=True), 1))
    table = Table(name="the data", columns=["", ""], rows=rows, unit="item")
    check_types(table, [0], [1])
    tokenized = any(isinstance(text, list | tuple) for text in texts)
    tag_lists = any(isinstance(label, list | tuple) for label in labels)
    # An array of one column, such as frame[["text"]].values, holds whole texts and not tokens.
    if all(isinstance(text, list) and len(text) == 1 for text in texts):
        tokenized = not any(" " in cell_text(text) for text in texts)
    spans = any(marks_in(label) for label in labels[:SAMPLE_SIZE])
    if guidance.task == "tag" or (guidance.task is None and (spans or (tokenized and tag_lists))):
        choice = ChosenColumns("sentence", [0], 1, has_spans=spans, has_token_lists=tokenized)
        corpus = read_tagged(table, choice, ReadOptions(task="tag"), keep_types=True)
    else:
        layout = ReadOptions(task="classify")
        corpus = read_texts(table, ChosenColumns("text", [0], 1), layout, guidance, keep_types=True)
    return corpus if weights is None else with_weights(corpus, weights, range(1, len(texts) + 1))


def _from_table(table: Table, guidance: Guidance, weights: Any, *, keep_types: bool) -> Corpus:
    table.rows = rows = list(table.rows)
    if all(is_blank(cells) for _, cells in rows):
        raise no_rows(table.name)
    guidance = with_all_columns(
        guidance, table.name, table.columns, lambda n: (cell_text(c[n]) for _, c in rows if c)
    )
    table = with_repeats_joined(table, guidance)
    table, guidance = with_indicators_as_labels(table, _sample(table), guidance) or (
        table,
        guidance,
    )
    choice = choose_columns(table, _sample(table), guidance)
    layout = choice.layout(table)
    if keep_types:
        check_types(table, choice.texts, choice.tags)
    if choice.row == "text":
        corpus = read_texts(table, choice, layout, guidance, keep_types=keep_types)
    else:
        corpus = read_tagged(table, choice, layout, keep_types=keep_types)
    corpus = replace(corpus, format=table.format, label_codes=table.label_codes)
    corpus = _with_files(corpus, table)
    if weights is None and choice.weight is None:
        return corpus
    firsts = example_rows(table, choice, keep_blank=keep_types)
    if choice.weight is not None:
        return with_column_weights(corpus, table, choice.weight, firsts)
    return with_weights(corpus, weights, [number for number, _ in firsts])


def _with_files(corpus: Corpus, table: Table) -> Corpus:
    """Say which file each example is in, if the table was joined from several."""
    parts = table.parts
    if table.unit == "file":
        parts = [(number - 1, cells[0]) for number, cells in table.rows]
    if not parts:
        return corpus
    firsts = [rows[0] for rows in corpus.word_rows] or corpus.source_rows
    files = [parts[bisect_left(parts, (row, "")) - 1][::-1] for row in firsts]
    pairs = zip(corpus.word_rows, files, strict=False)
    own = [[row - before for row in rows] for rows, (_, before) in pairs]
    return replace(corpus, files=files, word_rows=own)


def _sample(table: Table) -> list[Cells]:
    """Return runs of rows from all over the table, since it may be sorted by label."""
    rows, run = list(table.rows), SAMPLE_SIZE // 5
    starts = range(0, len(rows), max(run, len(rows) // 10))
    return table.thinned([cells for start in starts for _, cells in rows[start : start + run]])
