"""This module reads labelled examples from a file, a data frame or Python lists."""

import os
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from capstext.data.corpus import Corpus
from capstext.data.read_options import ReadOptions
from capstext.errors import CapstextError
from capstext.formats import conllu
from capstext.formats.classified import read_texts
from capstext.formats.columns.choice import Choice, choose_columns, refuse_weight_column
from capstext.formats.columns.indicators import with_indicators_as_labels
from capstext.formats.frames import as_list, read_frame
from capstext.formats.readers import detect_format
from capstext.formats.request import Request
from capstext.formats.rows import no_rows
from capstext.formats.source import open_source
from capstext.formats.table import SAMPLE_SIZE, Cells, Table, cell_text, is_blank
from capstext.formats.tagged import read_tagged, read_treebank
from capstext.formats.weights import example_rows, with_column_weights, with_weights

NO_OPTIONS = ReadOptions()


def read_corpus(
    source: Any,
    labels: Any = None,
    *,
    options: ReadOptions = NO_OPTIONS,
    hints: ReadOptions | None = None,
    weights: Any = None,
) -> Corpus:
    """Read a path, a data frame, or texts (or token lists) with their labels (or tag lists).

    `hints` is the layout of a model's training data. Its task is binding, and its columns are
    preferred where the source has them. `weights` has a number for each example given.
    """
    request = Request(options=options, hints=hints or NO_OPTIONS)
    if weights is not None:
        if options.weight_column:
            raise CapstextError("Pass weights or weight_column, not both.")
        weights = as_list(weights, "the weights")
    is_frame = hasattr(source, "columns") or isinstance(source, dict)
    if labels is not None:
        if is_frame:
            raise CapstextError(
                "Pass a data frame alone and name its label_column, or pass one of its "
                "columns as the texts."
            )
        refuse_weight_column("A list of texts", request)
        texts = as_list(source, "the texts")
        corpus = _from_lists(texts, as_list(labels, "the labels"), request)
        return (
            corpus if weights is None else with_weights(corpus, weights, range(1, len(texts) + 1))
        )
    if is_frame:
        return _from_table(read_frame(source), request, weights, keep_types=True)
    if not isinstance(source, str | os.PathLike):
        raise CapstextError(
            "The labels are missing. Pass texts and labels as two lists, a data frame, or a path."
        )
    with ExitStack() as files:
        opened = open_source(Path(source).expanduser(), request, files)
        data = detect_format(opened).read(opened)
        if isinstance(data, conllu.Treebank):
            refuse_weight_column(data.name, request)
            sentences = list(data.sentences)
            corpus = read_treebank(conllu.Treebank(data.name, iter(sentences)), request)
            numbers = range(1, len(sentences) + 1)
            return corpus if weights is None else with_weights(corpus, weights, numbers)
        return _from_table(data, request, weights, keep_types=False)


def _from_lists(texts: list[Any], labels: list[Any], request: Request) -> Corpus:
    if len(texts) != len(labels):
        raise CapstextError(
            f"There are {len(texts)} texts but {len(labels)} labels. Give one label per text."
        )
    rows = list(enumerate(zip(texts, labels, strict=True), 1))
    table = Table(name="the data", columns=["", ""], rows=rows, unit="item")
    tokenized = any(isinstance(text, list | tuple) for text in texts)
    tag_lists = any(isinstance(label, list | tuple) for label in labels)
    # An array of one column, such as frame[["text"]].values, holds whole texts and not tokens.
    if all(isinstance(text, list) and len(text) == 1 for text in texts):
        tokenized = not any(" " in cell_text(text) for text in texts)
    if request.task == "tag" or (request.task is None and tokenized and tag_lists):
        layout = ReadOptions(task="tag")
        return read_tagged(table, Choice("sentence", [0], 1), layout, keep_types=True)
    layout = ReadOptions(task="classify")
    return read_texts(table, Choice("text", [0], 1), layout, request, keep_types=True)


def _from_table(table: Table, request: Request, weights: Any, *, keep_types: bool) -> Corpus:
    table.rows = rows = list(table.rows)
    if all(is_blank(cells) for _, cells in rows):
        raise no_rows(table.name)
    table, request = with_indicators_as_labels(table, _sample(table), request) or (table, request)
    choice = choose_columns(table, _sample(table), request)
    layout = choice.layout(table)
    if choice.row == "text":
        corpus = read_texts(table, choice, layout, request, keep_types=keep_types)
    else:
        corpus = read_tagged(table, choice, layout, keep_types=keep_types)
    if weights is None and choice.weight is None:
        return corpus
    firsts = example_rows(table, choice, keep_blank=keep_types)
    if choice.weight is not None:
        return with_column_weights(corpus, table, choice.weight, firsts)
    return with_weights(corpus, weights, [number for number, _ in firsts])


def _sample(table: Table) -> list[Cells]:
    """Return runs of rows from all over the table, since it may be sorted by label."""
    rows, run = list(table.rows), SAMPLE_SIZE // 5
    starts = range(0, len(rows), max(run, len(rows) // 10))
    return [cells for start in starts for _, cells in rows[start : start + run]]
