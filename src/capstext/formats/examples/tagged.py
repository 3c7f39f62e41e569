"""Sentences and their tags, from a treebank or a table whose columns are chosen."""

import logging
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cache
from typing import Any

from capstext.data.columns import open_place
from capstext.data.corpus import Corpus
from capstext.data.labels import Label
from capstext.data.read_options import ReadOptions
from capstext.errors import CapstextError
from capstext.formats.cells.labels import read_label
from capstext.formats.cells.literals import cell_list
from capstext.formats.columns.chosen import ChosenColumns
from capstext.formats.columns.tags import with_all_columns
from capstext.formats.examples.rows import counted, listed_tokens, no_rows, row_text, word_sentences
from capstext.formats.examples.spans import marked_rows
from capstext.formats.guidance import Guidance
from capstext.formats.tables.conllu import Treebank
from capstext.formats.tables.table import Table, cell_text

logger = logging.getLogger(__name__)

LONGEST_LIKELY_SENTENCE = 200

# A sentence's tokens, each tag column's cells, and each token's row in the file.
_Sentence = tuple[list[str], list[list[Any]], list[int]]


def read_tagged(
    table: Table, choice: ChosenColumns, layout: ReadOptions, *, keep_types: bool
) -> Corpus:
    if choice.has_spans and choice.row != "word":
        rows = marked_rows(table, choice)
        marked = ((row.tokens, [row.tags], [row.number] * len(row.tokens)) for row in rows)
        corpus = _tagged(table.name, marked, layout, keep_types=keep_types)
        return replace(corpus, written=[rows[number - 1].written for number in corpus.source_rows])
    sentences = (_word_rows if choice.row == "word" else _whole_rows)(table, choice)
    return _tagged(table.name, sentences, layout, keep_types=keep_types)


def read_treebank(treebank: Treebank, guidance: Guidance) -> Corpus:
    if guidance.task == "classify":
        raise CapstextError(
            f"{treebank.name} is CoNLL-U, which has a tag per word. "
            "A classifier needs a table with a label per text."
        )
    read = list(treebank.sentences)
    guidance = with_all_columns(
        guidance, treebank.name, treebank.columns, lambda n: (w[n] for s in read for w in s.words)
    )
    columns = guidance.conllu_columns(treebank)
    names = [treebank.columns[column] for column in columns]
    logger.info("%s: tags from column %s.", treebank.name, " + ".join(names))
    sentences = (
        (s.tokens, [[word[column] for word in s.words] for column in columns], s.line_numbers)
        for s in read
    )
    layout = ReadOptions(task="tag", tag_column=names[0], more_tag_columns=tuple(names[1:]))
    corpus = _tagged(treebank.name, sentences, layout, keep_types=False)
    return replace(corpus, written=[read[number - 1].written() for number in corpus.source_rows])


def _word_rows(table: Table, choice: ChosenColumns) -> Iterator[_Sentence]:
    numbers = {id(cells): number for number, cells in table.rows}
    for rows in word_sentences(table, choice):
        tokens = [cell_text(cells[choice.texts[0]]) for cells in rows]
        tags = [[cells[column] for cells in rows] for column in choice.tags]
        yield tokens, tags, [numbers[id(cells)] for cells in rows]


def _whole_rows(table: Table, choice: ChosenColumns) -> Iterator[_Sentence]:
    sentences = _sentence_rows(table, choice)
    numbers = (number for number, cells in table.rows if cells)
    for (tokens, tags), number in zip(sentences, numbers, strict=True):
        yield tokens, tags, [number] * len(tokens)


def _sentence_rows(
    table: Table, choice: ChosenColumns
) -> Iterator[tuple[list[str], list[list[Any]]]]:
    for number, cells in table.rows:
        if not cells:
            continue
        text = row_text(table, choice, number, cells)
        tokens = listed_tokens(choice, cells)
        tokens = text.split() if tokens is None else tokens
        yield (
            tokens,
            [_listed_tags(cells[c], len(tokens), table.where(number)) for c in choice.tags],
        )


def _listed_tags(cell: Any, words: int, where: str) -> list[Any]:
    tags = cell_list(cell)
    if tags is None and len(tags := cell_text(cell).split()) > words:
        tags = re.split(r"\s+(?=O(?:\s|$)|[BIESLUM]-)", cell_text(cell))  # As in B-Product Name.
    tags = tags or [None] * words
    if not {list, tuple, dict}.isdisjoint(map(type, tags)):
        raise CapstextError(f"{where}: the tags are lists or objects. Give one tag per word.")
    if len(tags) != words:
        raise CapstextError(
            f"{where}: {words} words but {len(tags)} tags. "
            "A tagger needs one tag per word; write _ for a word without one."
        )
    return tags


def _joint_tag(name: str, cells: Sequence[Any], lemma: int | None) -> str:
    values = [cell_text(cell) or "_" for cell in cells]
    if spaced := [value for n, value in enumerate(values) if n != lemma and len(value.split()) > 1]:
        raise CapstextError(
            f"{name}: the tag {spaced[0][:60]!r} holds a space, which divides the parts of a joint "
            "tag. Replace the space, or train on that column alone."
        )
    return "_" if set(values) == {"_"} else " ".join(values)


def _tagged(
    name: str,
    sentences: Iterable[_Sentence],
    layout: ReadOptions,
    *,
    keep_types: bool,
) -> Corpus:
    corpus = Corpus("tag", [], [], layout, place="sentence")
    untagged = blank = 0
    # In FEATS, _ says that the word has no features, and not that they are unknown.
    no_tag = layout.more_tag_columns or (layout.tag_column or "").casefold() != "feats"

    def read_tag(cell: Any) -> Label | None:
        return None if no_tag and cell_text(cell) == "_" else read_label(cell, keep_types)

    read_string, lemma = cache(read_tag), open_place(layout.tag_columns)
    for number, (tokens, columns, rows) in enumerate(sentences, 1):
        cells = columns[0]
        if len(columns) > 1:
            cells = [_joint_tag(name, parts, lemma) for parts in zip(*columns, strict=True)]
        words = [(t, c) for t, c in zip(tokens, cells, strict=True) if t.strip()]
        blank += len(tokens) - len(words)
        tags = [read_string(c) if type(c) is str else read_tag(c) for _, c in words]
        if any(tag is not None for tag in tags):
            corpus.inputs.append([token for token, _ in words])
            corpus.answers.append(tags)
            corpus.source_rows.append(number)
            corpus.word_rows.append([n for t, n in zip(tokens, rows, strict=True) if t.strip()])
        else:
            untagged += 1
    if not corpus.inputs:
        if untagged:
            raise CapstextError(f"{name}: no word has a tag. Choose a column with --tag-column.")
        raise no_rows(name)
    if len(corpus) == 1 and len(corpus.inputs[0]) > LONGEST_LIKELY_SENTENCE:
        logger.warning(
            "%s: all the words are one sentence. Put a blank row after each sentence, "
            "or add a column named sentence_id.",
            name,
        )
    if blank:
        logger.warning("%s: left out %s.", name, counted(blank, "blank word"))
    if untagged:
        logger.warning("%s: left out %s without tags.", name, counted(untagged, "sentence"))
    return corpus
