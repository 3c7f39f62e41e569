"""This module chooses the task, and the columns of the text and label, or the words and tags."""

import logging
from dataclasses import replace

from capstext.errors import CapstextError
from capstext.formats.columns.candidates import Candidates
from capstext.formats.columns.chosen import ChosenColumns, RowKind
from capstext.formats.columns.column import Column
from capstext.formats.columns.texts import text_columns
from capstext.formats.columns.word_rows import word_rows
from capstext.formats.guidance import Guidance
from capstext.formats.parsing.names import LABEL_NAMES, TAG_NAMES, TEXT_NAMES, WORD_NAMES
from capstext.formats.tables.table import Cells, Table, cell_text, is_blank

logger = logging.getLogger(__name__)


def choose_columns(table: Table, sample: list[Cells], guidance: Guidance) -> ChosenColumns:
    if table.fixed:
        refuse_weight_column(table.name, guidance)
        if guidance.task == "tag" and not guidance.predicting:
            raise CapstextError(
                f"{table.name} has one label per text, not a tag per word. "
                "A tagger needs CoNLL-U, a word per row, or lists of tokens and tags."
            )
        label = None if guidance.predicting else table.columns.index("label")
        row: RowKind = "sentence" if guidance.task == "tag" else "text"
        return ChosenColumns(row, [table.columns.index("text")], label)
    given = Candidates(table, sample, guidance)
    choice = replace(_choose(given), more_tags=tuple(c.index for c in given.more_tags))
    choice = replace(choice, weight=given.weight.index if given.weight else None)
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


def refuse_weight_column(name: str, guidance: Guidance) -> None:
    """Refuse --weight-column for training data in a format that has no columns to choose."""
    if guidance.options.weight_column:
        raise CapstextError(f"{name} has no column for weights. Leave out --weight-column.")


def _choose(given: Candidates) -> ChosenColumns:
    task = given.guidance.task
    if spans := _spans(given):
        texts = given.texts or text_columns(given)
        if len(texts) > 1:
            raise given.error("spans count in one column of text", "--text-column")
        listed = texts[0].lists
        return ChosenColumns(
            "sentence", [texts[0].index], spans.index, has_spans=True, has_token_lists=listed
        )
    if task != "classify":
        tokens = given.texts or _token_lists(given)
        lists = [c for c in given.free(*tokens) if c.lists]
        if tokens and tokens[0].lists and (task or _are_tagged(given, tokens[0], lists)):
            return replace(_choice(given, "sentence", tokens[:1], lists), has_token_lists=True)
        if choice := word_rows(given):
            return choice
    texts = given.texts or text_columns(given)
    beside = [given.label] if given.label and given.label.lists else given.columns
    aligned = [c for c in beside if c not in texts and c.is_aligned_with(texts[0])]
    if task == "tag" or (task is None and aligned):
        return _choice(given, "sentence", texts, aligned or given.free(*texts))
    return _choice(given, "text", texts, given.free(*texts))


def _spans(given: Candidates) -> Column | None:
    """Return the column of spans, if they are what is to be learned."""
    task, name = given.guidance.task, given.table.name
    marked = [c for c in ([given.label] if given.label else given.columns) if c.spans]
    marked = marked if given.label else [c for c in marked if not c.is_predicted]
    if given.guidance.predicting or not marked:
        return None
    if given.label and task == "classify":
        raise CapstextError(f"{name} has spans of words. A classifier needs a label per text.")
    if given.label or task == "classify":
        return given.label
    lists, tokens = [c for c in given.free() if c.lists], _token_lists(given)
    if any(c.names_answers() and c.is_as_long_as(words) for words in tokens for c in lists):
        return None  # The words have their tags already.
    classes = [c for c in given.free() if c.values and c.names_answers() and not task]
    is_label = any(c.key in LABEL_NAMES for c in marked)
    if any(c.lists or c.scores or is_label for c in classes):
        return given.only([*classes, *marked])
    if classes:
        spans = given.table.reference(marked[0].index)
        logger.info("%s: to learn the spans in %s instead, pass --task tag.", name, spans)
        return None
    return given.only(marked)


def _token_lists(given: Candidates) -> list[Column]:
    lists = [c for c in given.free() if c.lists and not c.named(TAG_NAMES)]
    named = [c for c in lists if c.named(WORD_NAMES | TEXT_NAMES)]
    if any(c.named(TEXT_NAMES) for c in given.prose()):
        # Beside a text, lists may be anything, such as keywords or remarks on a few rows.
        lists = named = [c for c in named if sum(map(bool, c.lengths)) > 0.8 * len(c.cells)]
    return ([c for c in given.hinted_texts() if c.lists] or named or lists)[:1]


def _are_tagged(given: Candidates, tokens: Column, lists: list[Column]) -> bool:
    """Tell whether other lists are tags for these tokens, and not the labels of a text."""
    lists = [c for c in (given.label, *lists) if c and c.lists]
    if given.label and not given.label.lists and given.questions:
        return False
    return bool(lists) and (not given.prose() or any(c.is_as_long_as(tokens) for c in lists))


def _choice(
    given: Candidates, row: RowKind, texts: list[Column], free: list[Column]
) -> ChosenColumns:
    names = LABEL_NAMES if row == "text" else TAG_NAMES
    indices = [c.index for c in texts]
    if given.guidance.predicting:
        return ChosenColumns(row, indices, None)
    hints = given.guidance.hints
    hinted = given.hinted(hints.label_column or hints.tag_column, *texts)
    if hinted and not hinted.key and len(free) > 1 and hinted.distinct == len(hinted.values):
        hinted = None  # This file has its ids where the training file had its labels.
    if label := given.label or hinted:
        return ChosenColumns(row, indices, label.index)
    named = [c for c in free if c.named(names) and not c.is_predicted]
    named = named or [c for c in free if c.is_code_for(names) or (c.leaf == "cats" and c.scores)]
    filled = [c for c in free if c.values and not c.is_id]
    for candidates in (
        [c for c in named if c.key in ("label", "labels")],
        [c for c in named if c.leaf in ("label", "labels")],
        [c for c in named if row != "text" and c.key in ("tag", "tags")],
        named,
        [c for c in named if c.distinct > 1 and c.key.endswith(tuple(names))],
        *([] if named else [filled, [c for c in filled if c.distinct > 1 and c.repeats]]),
        [] if named else _outside_paths(given, filled),
        [c for c in named or filled if 1 < c.distinct < len(c.values)],
        [] if named else [c for c in filled if not c.named(TEXT_NAMES)],
    ):
        if len(candidates) == 1:
            return ChosenColumns(row, indices, candidates[0].index)
    kind = "label" if row == "text" else "tag"
    cause = "cannot tell which column holds" if filled else "found no column for"
    raise given.error(f"{cause} the {kind}s", f"--{kind}-column")


def _outside_paths(given: Candidates, filled: list[Column]) -> list[Column]:
    """Return the top-level columns that repeat, if the nested ones are each row's own data."""
    own = given.columns[: len(given.columns) - given.table.derived]
    repeating = [c for c in own if c.distinct > 1 and c.repeats and (c.objects or c in filled)]
    return repeating if given.table.derived and not any(c.objects for c in repeating) else []
