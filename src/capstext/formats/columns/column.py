"""This module gathers the evidence for what one column holds."""

from itertools import pairwise
from statistics import fmean

from capstext.formats.parsing import header
from capstext.formats.parsing.header import is_number, name_key, name_words, word_count
from capstext.formats.table import Cells, cell_list, cell_text

SENTENCE_NAMES = frozenset({"sentence", "sent", "sentenceid", "sentid", "sid", "satz", "utterance"})
CODE_NAMES = frozenset({"id", "idx", "index", "no", "nr", "num", "number"})


class Column:
    """A column summarises what its name and its sampled cells say about it."""

    def __init__(self, index: int, name: str, rows: list[Cells]) -> None:
        self.index, self.key = index, name_key(name)
        self.cells = [cell_text(cells[index]) for cells in rows]
        self.values = values = [text for text in self.cells if text]
        self.distinct = len(set(values))
        self.words = fmean(map(word_count, values)) if values else 0.0
        self.numeric = all(map(is_number, values))
        self.repeats = self.distinct * 2 <= len(values)
        self.lists = bool(values) and all(
            cell_list(cells[index]) is not None for cells in rows[:20] if cell_text(cells[index])
        )
        self.name_words = set(name_words(name))
        self.is_predicted = "predicted" in self.name_words
        self.is_id = bool(self.name_words & header.ID_NAMES) and self.words < 3

    def named(self, names: frozenset[str]) -> bool:
        return bool(self.name_words & names) and not self.is_id

    def is_aligned_with(self, text: "Column") -> bool:
        """Tell whether the cells are tags divided by spaces, one for each word of the text."""
        pairs = zip(self.cells, text.cells, strict=True)
        plausible = self.words >= 2 and not self.lists and self.named(header.TAG_NAMES)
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
