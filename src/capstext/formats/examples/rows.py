"""Take texts, tokens and sentences from rows, once the columns are chosen."""

import re
from collections.abc import Iterator

from capstext.errors import CapstextError, NoLabelsError
from capstext.formats.cells.literals import cell_list
from capstext.formats.columns.chosen import ChosenColumns
from capstext.formats.columns.column import SENTENCE_STOPS
from capstext.formats.tables.table import Cells, Table, cell_text, is_blank
from capstext.text.fielded import FieldedText
from capstext.text.limits import MAX_TEXT_BYTES, check_size

_CLOSERS = frozenset({")", "]", "”", "’", "''", "」", "』", "）", "-RRB-"})
_LIKE_THOUSANDS = re.compile(r"-?[1-9][0-9]{0,2}\.[0-9]{3}")


def row_text(table: Table, chosen: ChosenColumns, number: int, cells: Cells) -> str:
    if len(chosen.texts) == 1 and not chosen.features:
        cell = cells[chosen.texts[0]]
        text = cell.strip() if type(cell) is str else cell_text(cell)
    else:
        text = FieldedText.of(
            [cell_text(cells[column]) for column in chosen.texts],
            [feature_text(cells[column]) for column in chosen.features],
        )
    if len(text) * 4 > MAX_TEXT_BYTES:  # Spares short texts the cost of naming their place.
        check_size(text, table.where(number))
    return text


def feature_text(cell: object) -> str:
    """Write a feature's cell. A model of decimal commas would read the float 1.234 as 1,234."""
    text = cell_text(cell)
    return f"{text}0" if isinstance(cell, float) and _LIKE_THOUSANDS.fullmatch(text) else text


def listed_tokens(chosen: ChosenColumns, cells: Cells) -> list[str] | None:
    """Return the row's tokens, if it has them as a list."""
    tokens = cell_list(cells[chosen.texts[0]])
    return None if tokens is None else ["" if token is None else str(token) for token in tokens]


def word_sentences(table: Table, chosen: ChosenColumns) -> Iterator[list[Cells]]:
    """Group rows of one word each into sentences."""
    groups = _word_groups(table, chosen)
    if not chosen.ends_at_stops:
        return groups
    return (sentence for rows in groups for sentence in _cut_at_stops(rows, chosen))


def _cut_at_stops(rows: list[Cells], chosen: ChosenColumns) -> Iterator[list[Cells]]:
    """End a sentence after a full stop or the like, and any quotes and brackets that it closes."""
    start = 0
    has_stopped = False
    is_quoting = False
    for place, cells in enumerate(rows):
        word = cell_text(cells[chosen.texts[0]])
        closes = word in _CLOSERS or (word == '"' and is_quoting)
        in_span = any(
            cell_text(cells[column])[:2] in ("I-", "E-", "L-", "M-") for column in chosen.tags
        )
        was_outside = not place or all(cell_text(rows[place - 1][c]) == "O" for c in chosen.tags)
        if has_stopped and not closes and word not in SENTENCE_STOPS:
            if was_outside or not in_span:
                yield rows[start:place]
                start = place
            has_stopped = False
        if word in SENTENCE_STOPS:
            has_stopped = True
        elif word == '"':
            is_quoting = not is_quoting
    yield rows[start:]


def _word_groups(table: Table, chosen: ChosenColumns) -> Iterator[list[Cells]]:
    """Group the rows by sentence ids or else blank rows, and by word numbers."""
    sentence: list[Cells] = []
    current = [""] * len(chosen.sentence_ids)
    for number, cells in table.rows:
        blank = is_blank(cells)
        word = "" if blank else row_text(table, chosen, number, cells)
        if blank or not chosen.sentence_ids:
            ends = not chosen.sentence_ids and (blank or word == "-DOCSTART-")
        else:
            # Some files give the id on a sentence's first word only.
            known = zip(chosen.sentence_ids, current, strict=True)
            identifier = [cell_text(cells[column]) or before for column, before in known]
            ends = identifier != current
            current = identifier
        if chosen.word_number is not None and not blank:
            ends = ends or cell_text(cells[chosen.word_number]) == "1"
        if ends and sentence:
            yield sentence
            sentence = []
        if not blank and word != "-DOCSTART-":
            sentence.append(cells)
    if sentence:
        yield sentence


def counted(count: int, noun: str) -> str:
    return f"{count} {noun}{'' if count == 1 else 's'}"


def no_rows(name: str) -> CapstextError:
    return NoLabelsError(f"{name} has no rows with both a text and a label. Add labelled examples.")


def no_texts(name: str) -> CapstextError:
    return CapstextError(f"{name} holds no text: headers, comments and blanks are not texts.")
