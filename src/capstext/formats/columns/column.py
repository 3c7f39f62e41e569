"""Gather the evidence for what one column holds."""

import re
from functools import cached_property
from itertools import islice, pairwise
from statistics import fmean

from capstext.formats.cells.literals import cell_list, cell_value
from capstext.formats.cells.objects import are_zeros_and_ones, labels_in, marks_in, scores_in
from capstext.formats.parsing.names import (
    ID_NAMES,
    LABEL_NAMES,
    TAG_NAMES,
    TEXT_NAMES,
    is_number,
    name_key,
    name_words,
    word_count,
)
from capstext.formats.tables.table import Cells, cell_text
from capstext.text.spans import OUTSIDE, are_span_tags

SENTENCE_NAMES = frozenset({"sentence", "sent", "sentenceid", "sentid", "sid", "satz", "utterance"})
CODE_NAMES = frozenset({"id", "idx", "index", "no", "nr", "num", "number"})
PREDICTED_NAMES = frozenset({"prediction", "predictions", "suggestion", "suggestions"})
SENTENCE_STOPS = frozenset({".", "!", "?", "。", "！", "？", "।", "؟"})
_MOMENT = re.compile(
    r"\d{1,4}[-/.]\w{1,3}[-/.]\d{1,4}[ T]\d\d?:\d\d[\d:.Z+-]*( ?[AP]M)?( [A-Z]{3}\S*)?"
)
_MONTH = "jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec"
_NO_WORDS = re.compile(
    # Numbers, dates and times, with the few words that they are written with.
    rf"(?=.*\d)(?:[\W\d_]|(?<=\d)(?:[TZ]|st|nd|rd|th)|\b(?:[AP]M|UTC|GMT)\b"
    rf"|\b(?:{_MONTH}|mon|tue|wed|thu|fri|sat|sun)[a-z]{{0,6}}\b)++"
    # Ids, such as INC-10452 and hashes.
    r"|[a-z]{1,10}[-_#]?\d[\d_-]*|(?=.*\d)[\da-f-]{8,}",
    re.IGNORECASE,
)
_CELLS_PARSED = 50


def _holds_objects(value: object) -> bool:
    if isinstance(value, list | tuple):
        return any(isinstance(item, dict | list | tuple) for item in value[:1])
    return isinstance(value, dict)


def _holds_numbers(value: object) -> bool:
    return isinstance(value, dict) and all(isinstance(n, int | float) for n in value.values())


class Column:
    """A column summarises what its name and its sampled cells say about it."""

    def __init__(self, index: int, name: str, rows: list[Cells]) -> None:
        self.index = index
        self.key = name_key(name)
        self.leaf = name_key(name.rpartition(".")[2])  # The last step of a path.
        self.name_words = set(name_words(name))
        self.last_word = next(reversed(name_words(name)), "")
        self.given = [cells[index] for cells in rows]  # The cells as the file has them,
        self.cells = list(map(cell_text, self.given))  # and as text.
        pairs = zip(self.given, self.cells, strict=True)
        filled = (cell for cell, text in pairs if text and text not in ("[]", "{}"))
        self.parsed = list(map(cell_value, islice(filled, _CELLS_PARSED)))
        self._describe_shapes()
        if self.objects and self.is_answer and (self.scores or self.key not in TEXT_NAMES):
            self.cells = [cell_text(labels_in(cell_value(cell))) for cell in self.given]

        self.values = [text for text in self.cells if text]
        self.distinct = len(set(self.values))
        self.words = fmean(map(word_count, self.values)) if self.values else 0.0  # in a cell
        self.numeric = all(map(is_number, self.values))
        self.repeats = self.distinct * 2 <= len(self.values)

        is_under_predictions = "." in name and bool(self.name_words & PREDICTED_NAMES)
        self.is_predicted = "predicted" in self.name_words or is_under_predictions
        are_moments = bool(self.values) and all(map(_MOMENT.fullmatch, self.values[:_CELLS_PARSED]))
        self.is_id = are_moments or (bool(self.name_words & ID_NAMES) and self.words < 3)
        # Where a row has too many commas, a spreadsheet puts the rest in columns without names.
        is_unnamed = bool(re.fullmatch(r"(?i)Unnamed: \d+", name)) if name else index > 1
        self.is_overflow = is_unnamed and 4 * len(self.values) < len(rows)

    def _describe_shapes(self) -> None:
        """Note whether the cells are lists, spans, scores or other objects."""
        parsed = self.parsed
        nested = [value for value in parsed if _holds_objects(value)]
        self.lists = bool(parsed) and all(isinstance(v, list | tuple) for v in parsed[:20])
        self.scores = bool(nested) and all(scores_in(value) is not None for value in parsed)
        marks = list(map(marks_in, parsed)) if nested else []
        self.spans = any(marks) and 2 * sum(each is not None for each in marks) > len(marks)
        # A text may look like an object by chance, so where objects are spelled out most must be.
        is_spelled = all(isinstance(cell, str) for cell in self.given if cell is not None)
        self.objects = not self.spans and len(nested) > (len(parsed) / 2 if is_spelled else 0)
        has_scalars = any(not isinstance(value, dict | list | tuple) for value in parsed)
        # Whether each cell could be read as labels, or as a text.
        self.is_answer = not self.spans and (has_scalars or None not in map(labels_in, nested))
        self.is_text = not any(_holds_objects(cell) for cell in self.given[:20])
        # The objects are labels as they stand, and what is inside them is no column of its own.
        self.is_whole = self.objects and (
            self.scores
            or has_scalars
            or all(isinstance(value, dict) and "choices" in value for value in nested)
            or (self.key in (*LABEL_NAMES, "cats") and all(map(_holds_numbers, nested)))
        )

    def named(self, names: frozenset[str]) -> bool:
        return bool(self.name_words & names) and not self.is_id

    def names_answers(self) -> bool:
        """Tell whether the name is a usual one for labels or tags that people gave."""
        is_named = self.named(LABEL_NAMES | TAG_NAMES) or self.leaf == "cats"
        return is_named and not self.is_predicted

    @cached_property
    def lengths(self) -> list[int]:
        """Count the items of each cell's list, or else its words."""
        pairs = zip(map(cell_list, self.given), self.cells, strict=True)
        return [len(text.split() if items is None else items) for items, text in pairs]

    def is_as_long_as(self, other: "Column") -> bool:
        """Tell whether most cells have an item for each of the other column's."""
        same = [a == b for a, b in zip(self.lengths, other.lengths, strict=True) if a]
        return sum(same) > 0.7 * len(same) > 0

    def is_mostly_numbers(self) -> bool:
        return self.numeric or sum(map(is_number, self.values)) > 0.8 * len(self.values)

    def holds_no_words(self) -> bool:
        """Tell whether the cells are dates, numbers or ids."""
        sample = self.values[:_CELLS_PARSED]
        return sum(bool(_NO_WORDS.fullmatch(value[:100])) for value in sample) > 0.8 * len(sample)

    @property
    def _first_lists(self) -> list[Cells]:
        return [value for value in self.parsed[:20] if isinstance(value, list | tuple)]

    def is_one_hot(self) -> bool:
        return self.lists and are_zeros_and_ones(self._first_lists)

    @cached_property
    def span_types(self) -> list[str] | None:
        """List the type of each word within a span, or return None if these are not such tags."""
        if not self.values or not are_span_tags(self.values):
            return None
        return [value[2:] for value in self.values if value != OUTSIDE]

    def holds_entities(self) -> bool:
        """Tell whether the cells are surely entity tags, and not words such as `I` and `e-mail`."""
        return self.span_types is not None and OUTSIDE in self.values

    def has_stops(self) -> bool:
        """Tell whether the cells are the words of running text, with its full stops."""
        stops = sum(value in SENTENCE_STOPS for value in self.values)
        return stops >= max(2, len(self.values) / 200)

    def is_aligned_with(self, text: "Column") -> bool:
        """Tell whether the cells are tags one for each word of the text."""
        if self.lists:  # A text's labels may be as many as its words, but none comes twice.
            recurs = any(len(set(map(str, value))) < len(value) for value in self._first_lists)
            return (
                recurs
                and not text.lists
                and not self.objects
                and self.is_as_long_as(text)
                and self.named(TAG_NAMES)
            )
        pairs = zip(self.cells, text.cells, strict=True)
        plausible = self.words >= 2 and not self.objects and self.named(TAG_NAMES)
        return plausible and all(len(a.split()) == len(b.split()) for a, b in pairs if a)

    def is_code_for(self, names: frozenset[str]) -> bool:
        """Tell whether the column numbers the classes, as `label_id` and `Class Index` do."""
        coded = self.name_words & names and self.name_words & CODE_NAMES
        return bool(coded) and 1 < self.distinct < len(self.values)

    def names_sentences(self) -> bool:
        return bool(self.name_words & SENTENCE_NAMES) or self.key in SENTENCE_NAMES

    def runs(self) -> int:
        """Count the stretches of equal values, empty cells aside."""
        return sum(a != b for a, b in pairwise(["", *self.values]))

    def has_long_runs(self) -> bool:
        return self.runs() * 1.5 <= len(self.cells)

    def counts_words(self) -> bool:
        """Tell whether the cells count 1, 2, 3 and start again, as the words of sentences do."""
        if not all(map(str.isdecimal, self.cells)) or self.cells.count("1") < 2:
            return False
        steps = pairwise(map(int, ["0", *self.cells]))
        return self.distinct > 1 and all(b in (1, a + 1) for a, b in steps)
