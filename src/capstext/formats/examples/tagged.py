"""Sentences and their tags, from a treebank or a table whose columns are chosen."""

import logging
import re
from collections.abc import Container, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cache
from itertools import chain

from capstext.data.columns import open_place
from capstext.data.corpus import Corpus
from capstext.data.labels import Label
from capstext.data.read_options import ReadOptions
from capstext.errors import CapstextError
from capstext.formats.cells.labels import read_label
from capstext.formats.cells.literals import cell_list
from capstext.formats.columns.chosen import ChosenColumns
from capstext.formats.examples.rows import counted, listed_tokens, no_rows, row_text, word_sentences
from capstext.formats.examples.spans import rows_with_span_tags
from capstext.formats.tables.conllu import Sentence, Treebank
from capstext.formats.tables.table import Cells, Table, cell_text
from capstext.formats.tables.trees import read_trees
from capstext.text.trees import Tree

logger = logging.getLogger(__name__)

LONGEST_LIKELY_SENTENCE = 200
# A tag may hold a space, as B-Product Name does.
_BEFORE_SPAN_TAG = re.compile(r"\s+(?=O(?:\s|$)|[BIESLUM]-)")

# A sentence's tokens, each tag column's cells, and each token's row in the file.
_Sentence = tuple[list[str], Sequence[Cells], list[int]]


def read_tagged(
    table: Table, chosen: ChosenColumns, read_options: ReadOptions, *, keep_types: bool
) -> Corpus:
    if chosen.has_spans and chosen.row != "word":
        rows = rows_with_span_tags(table, chosen)
        from_spans = ((row.tokens, [row.tags], [row.number] * len(row.tokens)) for row in rows)
        corpus = _tagged(table.name, from_spans, read_options, keep_types=keep_types)
        return replace(
            corpus, raw_sentences=[rows[number - 1].written for number in corpus.source_rows]
        )
    sentences = (_word_rows if chosen.row == "word" else _whole_rows)(table, chosen)
    return _tagged(table.name, sentences, read_options, keep_types=keep_types)


def read_treebank(treebank: Treebank, chosen: ChosenColumns, *, with_trees: bool) -> Corpus:
    sentences = list(treebank.sentences)
    trees = read_trees(sentences, treebank.name) if with_trees else []
    parsed = {number for number, tree in enumerate(trees, 1) if tree.has_arcs}

    def with_tags(sentence: Sentence) -> _Sentence:
        tags: list[Cells] = [[word[place] for word in sentence.words] for place in chosen.tags]
        return sentence.tokens, tags, sentence.line_numbers

    names = [treebank.columns[place] for place in chosen.tags]
    read_options = ReadOptions(task="tag", parses=bool(parsed)).with_tag_columns(names)
    corpus = _tagged(
        treebank.name, map(with_tags, sentences), read_options, keep_types=False, parsed=parsed
    )
    written = [sentences[number - 1].written() for number in corpus.source_rows]
    if parsed:
        own_trees = (trees[number - 1] for number in corpus.source_rows)
        # Where a blank word was left out, the heads no longer count the words.
        trees = [
            tree if len(tree.heads) == len(words) else Tree.blank(len(words))
            for tree, words in zip(own_trees, corpus.sentences, strict=True)
        ]
        corpus = replace(corpus, trees=trees)
        logger.info(
            "%s: trees from HEAD and DEPREL, in %s.",
            treebank.name,
            counted(len(parsed), "sentence"),
        )
    return replace(corpus, raw_sentences=written, format=treebank.format)


def _word_rows(table: Table, chosen: ChosenColumns) -> Iterator[_Sentence]:
    numbers = {id(cells): number for number, cells in table.rows}
    for rows in word_sentences(table, chosen):
        tokens = [cell_text(cells[chosen.texts[0]]) for cells in rows]
        tags = [[cells[column] for cells in rows] for column in chosen.tags]
        yield tokens, tags, [numbers[id(cells)] for cells in rows]


def _whole_rows(table: Table, chosen: ChosenColumns) -> Iterator[_Sentence]:
    for number, cells in table.rows:
        if not cells:
            continue
        text = row_text(table, chosen, number, cells)
        tokens = listed_tokens(chosen, cells)
        if tokens is None:
            tokens = text.split()
        where = table.where(number)
        tags = [_listed_tags(cells[column], len(tokens), where) for column in chosen.tags]
        yield tokens, tags, [number] * len(tokens)


def _listed_tags(cell: object, words: int, where: str) -> list[object]:
    tags = cell_list(cell)
    if tags is None:
        tags = list(cell_text(cell).split())
        if len(tags) > words:
            tags = list(_BEFORE_SPAN_TAG.split(cell_text(cell)))
    tags = tags or [None] * words
    if not {list, tuple, dict}.isdisjoint(map(type, tags)):
        raise CapstextError(f"{where}: the tags are lists or objects. Give one tag per word.")
    if len(tags) != words:
        raise CapstextError(
            f"{where}: {words} words but {len(tags)} tags. "
            "A tagger needs one tag per word; write _ for a word without one."
        )
    return tags


def _joint_tag(name: str, cells: Sequence[object], open_column: int | None) -> str:
    values = [cell_text(cell) or "_" for cell in cells]
    closed = (value for place, value in enumerate(values) if place != open_column)
    spaced = [value for value in closed if len(value.split()) > 1]
    if spaced:
        raise CapstextError(
            f"{name}: the tag {spaced[0][:60]!r} holds a space, which divides the parts of a joint "
            "tag. Replace the space, or train on that column alone."
        )
    return "_" if set(values) == {"_"} else " ".join(values)


def _warn_of_case(name: str, corpus: Corpus) -> None:
    """Name a tag such as `noun` beside `NOUN`. They stay apart, since a tag set may mean both."""
    tags = {str(tag) for tag in set(chain.from_iterable(corpus.tag_lists)) - {None}}
    capitals = {tag for tag in tags if len(tag) > 2 and tag.isupper()}
    typed = (tag for tag in tags - capitals if tag.islower() or tag.istitle())
    if twin := min((tag for tag in typed if tag.upper() in capitals), default=None):
        logger.warning("%s: %r and %r are different tags.", name, twin, twin.upper())


def _tagged(
    name: str,
    sentences: Iterable[_Sentence],
    read_options: ReadOptions,
    *,
    keep_types: bool,
    parsed: Container[int] = (),
) -> Corpus:
    """Keep the sentences that have a tag, and those whose numbers are among the `parsed`."""
    corpus = Corpus("tag", [], [], read_options, place="sentence")
    untagged = blank = 0
    # In FEATS, _ says that the word has no features, and not that they are unknown.
    underscore_is_no_tag = (
        read_options.more_tag_columns or (read_options.tag_column or "").casefold() != "feats"
    )

    def read_tag(cell: object) -> Label | None:
        return (
            None
            if underscore_is_no_tag and cell_text(cell) == "_"
            else read_label(cell, keep_types)
        )

    read_string = cache(read_tag)
    open_column = open_place(read_options.tag_columns)
    for number, (tokens, columns, rows) in enumerate(sentences, 1):
        cells = columns[0]
        if len(columns) > 1:
            cells = [_joint_tag(name, parts, open_column) for parts in zip(*columns, strict=True)]
        words = [(t, c) for t, c in zip(tokens, cells, strict=True) if t.strip()]
        blank += len(tokens) - len(words)
        tags = [read_string(c) if type(c) is str else read_tag(c) for _, c in words]
        if any(tag is not None for tag in tags) or (words and number in parsed):
            corpus.sentences.append([token for token, _ in words])
            corpus.tag_lists.append(tags)
            corpus.source_rows.append(number)
            corpus.word_rows.append([n for t, n in zip(tokens, rows, strict=True) if t.strip()])
        else:
            untagged += 1
    if all(tag is None for tags in corpus.tag_lists for tag in tags):
        if untagged or corpus.inputs:
            raise CapstextError(f"{name}: no word has a tag. Choose a column with --tag-column.")
        raise no_rows(name)
    if len(corpus) == 1 and len(corpus.inputs[0]) > LONGEST_LIKELY_SENTENCE:
        logger.warning(
            "%s: all the words are one sentence. Put a blank row after each sentence, "
            "or add a column named sentence_id.",
            name,
        )
    _warn_of_case(name, corpus)
    if blank:
        logger.warning("%s: left out %s.", name, counted(blank, "blank word"))
    if untagged:
        logger.warning("%s: left out %s without tags.", name, counted(untagged, "sentence"))
    return corpus
