"""This module chooses the task, and the columns of the text and label, or the words and tags."""

import logging
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Literal

from capstext.data.read_options import ReadOptions
from capstext.errors import CapstextError
from capstext.formats.columns.column import Column
from capstext.formats.columns.tags import likeliest_tags
from capstext.formats.parsing import header
from capstext.formats.parsing.header import name_key
from capstext.formats.request import Request
from capstext.formats.table import Cells, Table, cell_text, is_blank

logger = logging.getLogger(__name__)

_COLUMNS_LISTED = 100

# A row holds a text to classify, a sentence to tag, or one word of a sentence.
RowKind = Literal["text", "sentence", "word"]


@dataclass(frozen=True)
class Choice:
    row: RowKind
    texts: list[int]
    label: int | None  # Or the tag. None when predicting.
    sentence_ids: tuple[int, ...] = ()  # A sentence ends where any of these columns changes.
    word_number: int | None = None  # A sentence starts where this column is 1.
    more_tags: tuple[int, ...] = ()
    weight: int | None = None
    has_spans: bool = False  # The tags are given as spans,
    has_token_lists: bool = False  # which count in words if these are lists, or else in characters.
    ends_at_stops: bool = False  # Nothing but its punctuation says where a sentence ends.

    @property
    def tags(self) -> tuple[int, ...]:
        return () if self.label is None else (self.label, *self.more_tags)

    def layout(self, table: Table) -> ReadOptions:
        texts = tuple(map(table.reference, self.texts))
        label = None if self.label is None else table.reference(self.label)
        if self.row == "text":
            return ReadOptions(task="classify", text_columns=texts, label_column=label)
        more = tuple(map(table.reference, self.more_tags))
        if self.row == "word" and label == str(len(table.columns)) and not more:
            label = None  # The default, the last column, has another number in a wider file.
        return ReadOptions(task="tag", text_columns=texts, tag_column=label, more_tag_columns=more)


def choose_columns(table: Table, sample: list[Cells], request: Request) -> Choice:
    if table.fixed:
        refuse_weight_column(table.name, request)
        if request.task == "tag" and not request.predicting:
            raise CapstextError(
                f"{table.name} has one label per text, not a tag per word. "
                "A tagger needs CoNLL-U, a word per row, or lists of tokens and tags."
            )
        label = None if request.predicting else table.columns.index("label")
        row: RowKind = "sentence" if request.task == "tag" else "text"
        return Choice(row, [table.columns.index("text")], label)
    chooser = _Chooser(table, sample, request)
    choice = replace(chooser.choose(), more_tags=tuple(c.index for c in chooser.more_tags))
    choice = replace(choice, weight=chooser.weight.index if chooser.weight else None)
    kinds = ("text", "labels") if choice.row == "text" else ("words", "tags")
    parts = [f"{kinds[0]} from column {' + '.join(map(table.reference, choice.texts))}"]
    if choice.label is not None:
        parts.append(f"{kinds[1]} from column {' + '.join(map(table.reference, choice.tags))}")
    logger.info("%s: %s.", table.name, ", ".join(parts))
    if choice.ends_at_stops:
        logger.info(
            "%s has no blank lines or sentence ids, so sentences end at . ! and ?", table.name
        )
    first = next((cell_text(cells[0]) for cells in sample if not is_blank(cells)), "")
    if table.columns == [""] and choice.row != "word" and len(first.split()) < 4:
        advice = "If it is the header, give it as --text-column."
        logger.info("%s: %r is read as a text. %s", table.name, first[:40], advice)
    return choice


def refuse_weight_column(name: str, request: Request) -> None:
    """Refuse --weight-column for training data in a format that has no columns to choose."""
    if request.options.weight_column:
        raise CapstextError(f"{name} has no column for weights. Leave out --weight-column.")


class _Chooser:
    def __init__(self, table: Table, sample: list[Cells], request: Request) -> None:
        self.table, self.request = table, request
        rows = [cells for cells in sample if not is_blank(cells)]
        self.columns = [Column(index, name, rows) for index, name in enumerate(table.columns)]
        blanks = [is_blank(cells) for cells in sample]
        runs = sum(before and not blank for before, blank in pairwise([True, *blanks]))
        self.has_breaks, self.is_one_run = 1 < runs < 0.8 * len(rows), runs == 1
        self.questions = [c for c in self.columns if table.columns[c.index] in table.questions]
        self.candidates = [c for c in self.columns if self._is_candidate(c)]
        options = request.options
        self.texts = [self._require(name, "--text-column") for name in options.text_columns]
        asked = options.tag_column or options.label_column
        flag = "--tag-column" if options.tag_column else "--label-column"
        # A file to predict need not have its labels.
        self.label = self._find(asked) if asked else None
        if asked and not request.predicting:
            self.label = self._require(asked, flag)
        more = () if request.predicting else request.more_tag_columns
        self.more_tags = [self._require(name, "--tag-column") for name in more]
        weight = options.weight_column
        self.weight = self._require(weight, "--weight-column") if weight else None
        if self.weight and self.weight in (*self.texts, self.label, *self.more_tags):
            raise self._error("the weights need a column of their own", "--weight-column")
        if self.questions and not self.label and not request.predicting:
            self.label = self._question()

    def _is_candidate(self, column: Column) -> bool:
        """Tell whether the column may be chosen when no option names it."""
        name = self.table.columns[column.index]
        if name in self.table.unused or name in self.table.questions or column.spans:
            return False
        if column.is_overflow and self.table.from_grid:
            return False
        is_text = column.is_text and column.named(header.TEXT_NAMES)
        is_derived = column.index >= len(self.columns) - self.table.derived
        if is_derived and column.lists and not column.named(header.KNOWN_NAMES):
            return False
        is_answer = column.is_whole or (column.is_answer and column.names_answers())
        return not column.objects or is_text or is_answer

    def _question(self) -> Column:
        """Return the one column of people's answers that fits the task."""
        answered = [c for c in self.questions if c.parsed] or self.questions
        words = [c for c in self.columns if c.key == "tokens" and c.lists]
        by_task: dict[str | None, list[Column]] = {"classify": [], "tag": []}
        for column in answered:
            is_tags = column.spans or (column.lists and any(map(column.is_as_long_as, words)))
            by_task["tag" if is_tags else "classify"].append(column)
        return self._only(by_task.get(self.request.task) or answered)

    def _only(self, columns: list[Column]) -> Column:
        """Return the only column, or the one that the model learned from."""
        hinted = self._hinted(self.request.hints.label_column or self.request.hints.tag_column)
        if len(columns) == 1 or hinted in columns:
            return hinted if hinted and hinted in columns else columns[0]
        names = ", ".join(self.table.reference(c.index) for c in columns)
        raise CapstextError(
            f"{self.table.name} has several kinds of labels: {names}. A model learns one. "
            "Choose it with --label-column, or with --tag-column for spans or tags."
        )

    def choose(self) -> Choice:
        task = self.request.task
        if spans := self._spans():
            texts = self.texts or self._text_columns()
            if len(texts) > 1:
                raise self._error("spans count in one column of text", "--text-column")
            listed = texts[0].lists
            return Choice(
                "sentence", [texts[0].index], spans.index, has_spans=True, has_token_lists=listed
            )
        if task != "classify":
            tokens = self.texts or self._token_lists()
            lists = [c for c in self._free(*tokens) if c.lists]
            if tokens and tokens[0].lists and (task or self._are_tagged(tokens[0], lists)):
                return replace(self._choice("sentence", tokens[:1], lists), has_token_lists=True)
            if choice := self._word_rows():
                return choice
        texts = self.texts or self._text_columns()
        beside = [self.label] if self.label and self.label.lists else self.columns
        aligned = [c for c in beside if c not in texts and c.is_aligned_with(texts[0])]
        if task == "tag" or (task is None and aligned):
            return self._choice("sentence", texts, aligned or self._free(*texts))
        return self._choice("text", texts, self._free(*texts))

    def _spans(self) -> Column | None:
        """Return the column of spans, if they are what is to be learned."""
        task, name = self.request.task, self.table.name
        marked = [c for c in ([self.label] if self.label else self.columns) if c.spans]
        marked = marked if self.label else [c for c in marked if not c.is_predicted]
        if self.request.predicting or not marked:
            return None
        if self.label and task == "classify":
            raise CapstextError(f"{name} has spans of words. A classifier needs a label per text.")
        if self.label or task == "classify":
            return self.label
        lists, tokens = [c for c in self._free() if c.lists], self._token_lists()
        if any(c.names_answers() and c.is_as_long_as(words) for words in tokens for c in lists):
            return None  # The words have their tags already.
        classes = [c for c in self._free() if c.values and c.names_answers() and not task]
        is_label = any(c.key in header.LABEL_NAMES for c in marked)
        if any(c.lists or c.scores or is_label for c in classes):
            return self._only([*classes, *marked])
        if classes:
            spans = self.table.reference(marked[0].index)
            logger.info("%s: to learn the spans in %s instead, pass --task tag.", name, spans)
            return None
        return self._only(marked)

    def _prose(self) -> list[Column]:
        return [c for c in self._free() if not c.lists and c.words >= 2 and not c.is_id]

    def _token_lists(self) -> list[Column]:
        lists = [c for c in self._free() if c.lists and not c.named(header.TAG_NAMES)]
        named = [c for c in lists if c.named(header.WORD_NAMES | header.TEXT_NAMES)]
        if any(c.named(header.TEXT_NAMES) for c in self._prose()):
            # Beside a text, lists may be anything, such as keywords or remarks on a few rows.
            lists = named = [c for c in named if sum(map(bool, c.lengths)) > 0.8 * len(c.cells)]
        return ([c for c in self._hinted_texts() if c.lists] or named or lists)[:1]

    def _are_tagged(self, tokens: Column, lists: list[Column]) -> bool:
        """Tell whether other lists are tags for these tokens, and not the labels of a text."""
        lists = [c for c in (self.label, *lists) if c and c.lists]
        if self.label and not self.label.lists and self.questions:
            return False
        return bool(lists) and (not self._prose() or any(c.is_as_long_as(tokens) for c in lists))

    def _word_rows(self) -> Choice | None:
        filled = [c for c in self._free() if c.values and not c.lists]
        named = [c for c in filled if c.named(header.WORD_NAMES) and not c.numeric]
        rest = [c for c in filled if c not in named + self.texts]
        sentence = self._sentence_ids(rest, beside_words=bool(named))
        others = [c for c in filled if c not in sentence]
        unnamed = [c for c in others if not c.is_mostly_numbers() and not c.is_id]
        unnamed = [c for c in unnamed if not c.named(header.LABEL_NAMES | header.TAG_NAMES)]
        unnamed = [c for c in unnamed if not c.holds_entities()] or unnamed
        hinted = [self._hinted(name) for name in self.request.hints.text_columns]
        hinted_words = [c for c in named + unnamed if c in hinted]
        word = next(iter(self.texts or hinted_words or named or unnamed), None)
        if word is None or word.words >= 1.5:
            return None
        others = [c for c in others if c is not word and not c.is_id]
        if not named and not self.texts and any(c.words >= 2 for c in others):
            return None
        tags = [c for c in others if c.named(header.TAG_NAMES)]
        tagged = any(c.key != "label" for c in tags)
        is_running = (
            self.is_one_run
            and not sentence
            and word.has_stops()
            and not word.named(header.TEXT_NAMES)
        )
        if not (sentence or self.has_breaks or is_running):
            # Without sentence boundaries, these may as well be one-word texts to classify.
            headless = not any(self.table.columns)
            if self.request.predicting and not (named or (headless and others)):
                return None
            if (
                not self.request.task
                and not (named and tagged)
                and not any(c.span_types and c.distinct > 2 and all(c.span_types) for c in others)
            ):
                return None
        elif not self.request.task and word.named(header.TEXT_NAMES) and not (sentence or tagged):
            return None
        tag = self.label or self._hinted(self.request.hints.tag_column, word)
        tag = tag or likeliest_tags(others)
        if tag is None and not self.request.predicting:
            raise self._error("found no column of tags", "--tag-column")
        numbers = (c.index for c in filled if c.is_id and c is not tag and c.counts_words())
        ids, number = tuple(c.index for c in sentence), next(numbers, None)
        choice = Choice("word", [word.index], tag.index if tag else None, ids, number)
        return replace(choice, ends_at_stops=is_running and number is None)

    def _sentence_ids(self, columns: list[Column], *, beside_words: bool) -> list[Column]:
        """Return the columns whose value stays the same, or is empty, through each sentence."""

        def groups(column: Column) -> bool:
            if column.runs() != column.distinct or not column.has_long_runs():
                return False
            first = column.index == 0 and len(self.columns) > 2 and not self.has_breaks
            coded = column.numeric or (beside_words and not column.named(header.TAG_NAMES))
            return column.names_sentences() or column.is_id or (first and coded)

        found = [
            c for c in columns if groups(c) or (c.names_sentences() and (c.numeric or c.is_id))
        ]
        return [c for c in found if c.has_long_runs()] or found[:1]

    def _text_columns(self) -> list[Column]:
        if hinted := self._hinted_texts():
            if len(hinted) < len(trained := self.request.hints.text_columns):
                lack = f"{self.table.name} lacks some of the model's text columns"
                advice = "Name its own with --text-column, once for each."
                logger.warning("%s (%s). %s", lack, ", ".join(trained), advice)
            return hinted
        free = self._free()
        if any(c.named(header.TEXT_NAMES) or c.words >= 4 for c in self._prose()):
            free = [c for c in free if not c.lists or (c.named(header.TEXT_NAMES) and c.words >= 2)]
        named = [c for c in free if c.named(header.TEXT_NAMES) and not c.named(header.LABEL_NAMES)]
        named = (
            [c for c in named if c.key == "text"] or [c for c in named if c.leaf == "text"] or named
        )
        if len(named) == 1:
            plainly = named[0].key == "text" and not (named[0].numeric or named[0].repeats)
            if plainly or named[0].words >= 2 or all(c.words < 3 for c in free):
                return named
        filled = [c for c in free if c.values and not c.named(header.LABEL_NAMES)]
        wordy = [c for c in filled if not c.numeric and not c.is_id]
        # Beside a column of varied words, a few phrases that repeat are the labels.
        varied = any(not c.repeats and not any(map(str.isdigit, c.values[0])) for c in wordy)
        pair = sum(bool(c.values) and not c.is_id for c in free) == 2
        if varied and pair and not (self.label or self.request.predicting):
            wordy = [c for c in wordy if c in named or not c.repeats or c.words >= 6]
        prose = [c for c in wordy if c.words >= 2]
        longest = max((c.words for c in wordy), default=0)
        most = max((c.distinct for c in wordy), default=0)
        for candidates in (
            [c for c in named if c in prose],
            prose,
            # Labels, names and dates may have several words, but they are short or they repeat.
            [c for c in prose if c.words >= 4 or c.words * 2 > longest],
            [c for c in prose or wordy if c.distinct == most or not c.repeats],
            free,
        ):
            if len(candidates) == 1:
                return candidates
        raise self._error("cannot tell which column holds the text", "--text-column")

    def _choice(self, row: RowKind, texts: list[Column], free: list[Column]) -> Choice:
        names = header.LABEL_NAMES if row == "text" else header.TAG_NAMES
        indices = [c.index for c in texts]
        if self.request.predicting:
            return Choice(row, indices, None)
        hints = self.request.hints
        hinted = self._hinted(hints.label_column or hints.tag_column, *texts)
        if hinted and not hinted.key and len(free) > 1 and hinted.distinct == len(hinted.values):
            hinted = None  # This file has its ids where the training file had its labels.
        if label := self.label or hinted:
            return Choice(row, indices, label.index)
        named = [c for c in free if c.named(names) and not c.is_predicted]
        named = named or [
            c for c in free if c.is_code_for(names) or (c.leaf == "cats" and c.scores)
        ]
        filled = [c for c in free if c.values and not c.is_id]
        for candidates in (
            [c for c in named if c.key in ("label", "labels")],
            [c for c in named if c.leaf in ("label", "labels")],
            [c for c in named if row != "text" and c.key in ("tag", "tags")],
            named,
            [c for c in named if c.distinct > 1 and c.key.endswith(tuple(names))],
            *([] if named else [filled, [c for c in filled if c.distinct > 1 and c.repeats]]),
            [] if named else self._outside_paths(filled),
            [c for c in named or filled if 1 < c.distinct < len(c.values)],
            [] if named else [c for c in filled if not c.named(header.TEXT_NAMES)],
        ):
            if len(candidates) == 1:
                return Choice(row, indices, candidates[0].index)
        kind = "label" if row == "text" else "tag"
        cause = "cannot tell which column holds" if filled else "found no column for"
        raise self._error(f"{cause} the {kind}s", f"--{kind}-column")

    def _outside_paths(self, filled: list[Column]) -> list[Column]:
        """Return the top-level columns that repeat, if the nested ones are each row's own data."""
        own = self.columns[: len(self.columns) - self.table.derived]
        repeating = [c for c in own if c.distinct > 1 and c.repeats and (c.objects or c in filled)]
        return repeating if self.table.derived and not any(c.objects for c in repeating) else []

    def _free(self, *taken: Column) -> list[Column]:
        used = (*taken, self.label, self.weight, *self.more_tags)
        return [c for c in self.candidates if c not in used]

    def _hinted_texts(self) -> list[Column]:
        found = [self._hinted(name) for name in self.request.hints.text_columns]
        columns = [c for c in found if c]
        # A column number holds only if this file has its text in the same place.
        longest = max(c.words for c in self.columns)
        return [c for c in columns if c.key or len(columns) > 1 or c.words == longest]

    def _hinted(self, name: str | None, *taken: Column) -> Column | None:
        column = self._find(name) if name else None
        if column is None or column in (*taken, self.label, self.weight):
            return None
        return (
            column if name_key(name or "") in (column.key, column.leaf) or not column.key else None
        )

    def _find(self, name: str) -> Column | None:
        if name in self.table.columns:
            return self.columns[self.table.columns.index(name)]
        by_name = (c for c in self.columns if c.key and c.key == name_key(name))
        by_number = (c for c in self.columns if str(c.index + 1) == name.strip())
        by_leaf = [c for c in self.columns if c.key and c.leaf == name_key(name)]
        return next(by_name, None) or next(by_number, by_leaf[0] if len(by_leaf) == 1 else None)

    def _require(self, name: str, flag: str) -> Column:
        if column := self._find(name):
            return column
        raise self._error(f"there is no column {name!r}", flag)

    def _error(self, cause: str, flag: str) -> CapstextError:
        columns = [
            f"{c.index + 1} {name!r}" if name else f"{c.index + 1} (such as {c.values[0][:30]!r})"
            for c, name in zip(self.columns, self.table.columns, strict=True)
            if name or c.values
        ]
        listed = ", ".join(columns[:_COLUMNS_LISTED]) + ", and more" * (
            len(columns) > _COLUMNS_LISTED
        )
        return CapstextError(
            f"{self.table.name}: {cause}. The columns are: {listed}. "
            f"Choose by name or number with {flag}."
        )
