"""Find the column that holds the texts."""

import logging

from capstext.formats.columns.candidates import Candidates
from capstext.formats.columns.column import Column
from capstext.formats.parsing.names import LABEL_NAMES, TEXT_NAMES

logger = logging.getLogger(__name__)


def text_columns(given: Candidates) -> list[Column]:
    hints = given.guidance.hints
    is_bare = len(given.columns) == 1 and not given.hinted_texts()  # a list of texts
    if hints.reads_rows and len(hints.text_columns) > 1 and not is_bare:
        return _models_fields(given)
    if hinted := given.hinted_texts():
        trained = given.guidance.hints.text_columns
        if len(hinted) < len(trained):
            lack = f"{given.table.name} lacks some of the model's text columns"
            advice = "Name its own with --text-column, once for each."
            logger.warning("%s (%s). %s", lack, ", ".join(trained), advice)
        return hinted
    free = given.free()
    if any(c.named(TEXT_NAMES) or c.words >= 4 for c in given.prose()):
        free = [c for c in free if not c.lists or (c.named(TEXT_NAMES) and c.words >= 2)]
    named = [c for c in free if c.named(TEXT_NAMES) and not c.named(LABEL_NAMES)]
    named = [c for c in named if c.key == "text"] or [c for c in named if c.leaf == "text"] or named
    if len(named) == 1:
        plainly = named[0].key == "text" and not (named[0].numeric or named[0].repeats)
        if plainly or named[0].words >= 2 or all(c.words < 3 for c in free):
            return named
    filled = [c for c in free if c.values and not c.named(LABEL_NAMES)]
    wordy = [c for c in filled if not c.numeric and not c.is_id]
    # Beside a column of varied words, a few phrases that repeat are the labels.
    varied = any(not c.repeats and not any(map(str.isdigit, c.values[0])) for c in wordy)
    pair = sum(bool(c.values) and not c.is_id for c in free) == 2
    if varied and pair and given.has_answers and not given.label:
        wordy = [c for c in wordy if c in named or not c.repeats or c.words >= 6]
    prose = [c for c in wordy if c.words >= 2]
    longest = max((c.words for c in wordy), default=0)
    most = max((c.distinct for c in wordy), default=0)
    # The first shortlist with a single column decides.
    for candidates in (
        [c for c in named if c in prose],
        prose,
        # Labels, names and dates may have several words, but they are short or they repeat.
        [c for c in prose if c.words >= 4 or c.words * 2 > longest],
        [c for c in prose or wordy if c.distinct == most or not c.repeats],
        free,
    ):
        if len(candidates) == 1:
            _check_holds_text(given, candidates[0])
            return candidates
    raise given.error("cannot tell which column holds the text", "--text-column")


def _models_fields(given: Candidates) -> list[Column]:
    """Find a model's several fields by name, or by order where either file has no header."""
    names = given.guidance.hints.text_columns
    if all(map(str.isdecimal, names)) or not any(c.key for c in given.columns):
        prose = [c for c in given.prose() if not c.holds_no_words()]
        if len(prose) == len(names):
            return prose
        if len(given.columns) == len(names) + len(given.guidance.hints.feature_columns):
            return given.columns[: len(names)]
    return given.models_columns(names, "--text-column")


def _check_holds_text(given: Candidates, column: Column) -> None:
    """Refuse a column that is the text only for want of another."""
    if column.named(TEXT_NAMES) or len(given.columns) == 1:
        return
    has_few_values = column.distinct * 5 <= len(column.values)
    is_category = bool(column.key) and column.words < 2 and has_few_values
    if column.holds_no_words() or is_category:
        raise given.error("found no column of text", "--text-column")
