"""Reading labelled examples from a file, a data frame or Python lists."""

import logging
import os
import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from capstext.data import conllu
from capstext.data.columns import Choice, choose_columns
from capstext.data.corpus import Corpus, Label, ReadOptions, TaggedCorpus, TextCorpus
from capstext.data.rows import listed_tokens, row_text, word_sentences
from capstext.data.sources import open_source
from capstext.data.structured import as_list, read_frame
from capstext.data.table import SAMPLE_SIZE, Table, cell_list, cell_text, is_blank
from capstext.data.textfile import Request
from capstext.errors import CapstextError

logger = logging.getLogger(__name__)

NO_OPTIONS = ReadOptions()
LONGEST_LIKELY_SENTENCE = 200

_Sentence = tuple[list[str], list[list[Any]]]  # its tokens, and each tag column's cells


def read_corpus(
    source: Any,
    labels: Any = None,
    *,
    options: ReadOptions = NO_OPTIONS,
    hints: ReadOptions | None = None,
) -> Corpus:
    """Read a path, a data frame, or texts (or token lists) with their labels (or tag lists).

    `hints` is the layout of a model's training data. Its task is binding, and its columns are
    preferred where the source has them.
    """
    request = Request(options=options, hints=hints or NO_OPTIONS)
    is_frame = hasattr(source, "columns") or isinstance(source, dict)
    if labels is not None:
        if is_frame:
            raise CapstextError(
                "Pass a data frame alone and name its label_column, or pass one of its "
                "columns as the texts."
            )
        return _from_lists(as_list(source, "the texts"), as_list(labels, "the labels"), request)
    if is_frame:
        return _from_table(read_frame(source), request, keep_types=True)
    if not isinstance(source, str | os.PathLike):
        raise CapstextError(
            "The labels are missing. Pass texts and labels as two lists, a data frame, or a path."
        )
    with ExitStack() as files:
        data = open_source(Path(source).expanduser(), request, files)
        if isinstance(data, conllu.Treebank):
            return _from_treebank(data, request)
        return _from_table(data, request, keep_types=False)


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
        sentences = _sentence_rows(table, Choice("sentence", [0], 1))
        return _tagged(table.name, sentences, ReadOptions(task="tag"), keep_types=True)
    return _texts(table, Choice("text", [0], 1), ReadOptions(task="classify"), keep_types=True)


def _from_table(table: Table, request: Request, *, keep_types: bool) -> Corpus:
    table.rows = rows = list(table.rows)
    if all(is_blank(cells) for _, cells in rows):
        raise _no_rows(table.name)
    # Rows may be sorted by label, so the sample is runs of rows from all over the table.
    run = SAMPLE_SIZE // 5
    starts = range(0, len(rows), max(run, len(rows) // 10))
    sample = [cells for start in starts for _, cells in rows[start : start + run]]
    choice = choose_columns(table, sample, request)
    layout = choice.layout(table)
    if choice.row == "text":
        return _texts(table, choice, layout, keep_types=keep_types)
    sentences = (_word_rows if choice.row == "word" else _sentence_rows)(table, choice)
    return _tagged(table.name, sentences, layout, keep_types=keep_types)


def _from_treebank(treebank: conllu.Treebank, request: Request) -> TaggedCorpus:
    if request.task == "classify":
        raise CapstextError(
            f"{treebank.name} is CoNLL-U, which has a tag per word. "
            "A classifier needs a table with a label per text."
        )
    columns = request.conllu_columns(treebank.name)
    names = [conllu.COLUMNS[column] for column in columns]
    logger.info("%s: tags from column %s.", treebank.name, " + ".join(names))
    sentences = (
        (s.tokens, [[word[column] for word in s.words] for column in columns])
        for s in treebank.sentences
    )
    layout = ReadOptions(task="tag", tag_column=names[0], more_tag_columns=tuple(names[1:]))
    return _tagged(treebank.name, sentences, layout, keep_types=False)


def _word_rows(table: Table, choice: Choice) -> Iterator[_Sentence]:
    for rows in word_sentences(table, choice):
        tokens = [cell_text(cells[choice.texts[0]]) for cells in rows]
        yield tokens, [[cells[column] for cells in rows] for column in choice.tags]


def _sentence_rows(table: Table, choice: Choice) -> Iterator[_Sentence]:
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
    tags = (cell_text(cell).split() if tags is None else tags) or [None] * words
    if len(tags) != words:
        raise CapstextError(
            f"{where}: {words} words but {len(tags)} tags. "
            "A tagger needs one tag per word; write _ for a word without one."
        )
    return tags


def _joint_tag(name: str, cells: Sequence[Any]) -> str:
    values = [cell_text(cell) or "_" for cell in cells]
    if spaced := [value for value in values if len(value.split()) > 1]:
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
) -> TaggedCorpus:
    corpus = TaggedCorpus([], [], layout)
    untagged = blank = 0
    # In FEATS, _ says that the word has no features, and not that they are unknown.
    no_tag = layout.more_tag_columns or (layout.tag_column or "").casefold() != "feats"
    for tokens, columns in sentences:
        cells = columns[0]
        if len(columns) > 1:
            cells = [_joint_tag(name, parts) for parts in zip(*columns, strict=True)]
        words = [(t, c) for t, c in zip(tokens, cells, strict=True) if t.strip()]
        blank += len(tokens) - len(words)
        tags = [None if no_tag and cell_text(c) == "_" else _label(c, keep_types) for _, c in words]
        if any(tag is not None for tag in tags):
            corpus.sentences.append([token for token, _ in words])
            corpus.tags.append(tags)
        else:
            untagged += 1
    if not corpus.sentences:
        if untagged:
            raise CapstextError(f"{name}: no word has a tag. Choose a column with --tag-column.")
        raise _no_rows(name)
    if len(corpus) == 1 and len(corpus.sentences[0]) > LONGEST_LIKELY_SENTENCE:
        logger.warning(
            "%s: all the words are one sentence. Put a blank row after each sentence, "
            "or add a column named sentence_id.",
            name,
        )
    if blank:
        logger.warning("%s: left out %s.", name, _count(blank, "blank word"))
    if untagged:
        logger.warning("%s: left out %s without tags.", name, _count(untagged, "sentence"))
    return corpus


def _texts(table: Table, choice: Choice, layout: ReadOptions, *, keep_types: bool) -> TextCorpus:
    assert choice.label is not None
    texts: list[str] = []
    labels: list[Label] = []
    first_rows: dict[Label, int] = {}
    dropped: dict[str, list[int]] = {"with a blank text": [], "without a label": []}
    for number, cells in table.rows:
        if is_blank(cells) and not keep_types:
            continue
        text, cell = row_text(table, choice, number, cells), cells[choice.label]
        if (several := cell_list(cell)) is not None:
            if len(several) > 1:
                raise _multi_label(table.where(number), cell)
            cell = several[0] if several else None
        label = _label(cell, keep_types)
        if text and label is not None:
            texts.append(text)
            labels.append(label)
            first_rows.setdefault(label, number)
        else:
            dropped["without a label" if text else "with a blank text"].append(number)
    if not texts:
        raise _no_rows(table.name)
    for label, number in first_rows.items():
        # "joy,anger" is two labels if each is also a label alone; "Food, drink" is one.
        parts = re.split(r"\s*[,;|]\s*", str(label))
        if len(parts) > 1 and all(part in first_rows for part in parts):
            raise _multi_label(table.where(number), label)
    for reason, numbers in dropped.items():
        if numbers:
            rows, first = _count(len(numbers), "row"), f"{table.unit} {numbers[0]}"
            logger.warning("%s: left out %s %s (first: %s).", table.name, rows, reason, first)
    return TextCorpus(texts, _merge_spellings(table.name, labels), layout)


def _label(cell: Any, keep_types: bool) -> Label | None:
    if keep_types and isinstance(cell, int):
        return cell
    return unicodedata.normalize("NFC", cell_text(cell)) or None


def _merge_spellings(name: str, labels: list[Label]) -> list[Label]:
    """Give labels that differ only in case their most frequent spelling."""
    usual: dict[str, Label] = {}
    merged: dict[Label, Label] = {}
    for label, _ in Counter(labels).most_common():
        key = " ".join(str(label).casefold().split())
        merged[label] = usual.setdefault(key, label)
        if merged[label] != label:
            logger.info("%s: merged the label %r into %r.", name, label, merged[label])
    return [merged[label] for label in labels]


def _count(count: int, noun: str) -> str:
    return f"{count} {noun}{'' if count == 1 else 's'}"


def _no_rows(name: str) -> CapstextError:
    return CapstextError(f"{name} has no rows with both a text and a label. Add labelled examples.")


def _multi_label(where: str, labels: object) -> CapstextError:
    return CapstextError(
        f"{where}: several labels ({str(labels)[:60]}), and multi-label data is not supported. "
        "Keep one label per text. To tag words, give lists of tokens and of tags."
    )
