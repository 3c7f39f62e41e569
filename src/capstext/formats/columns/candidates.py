"""Find the columns that options or a model name, and those left to choose from."""

from collections.abc import Sequence
from itertools import pairwise

from capstext.errors import CapstextError, nearest_name
from capstext.formats.columns.column import Column
from capstext.formats.guidance import Guidance
from capstext.formats.parsing.names import KNOWN_NAMES, TEXT_NAMES, name_key
from capstext.formats.tables.table import Cells, Table, is_blank
from capstext.text.printable import some_of

_COLUMNS_LISTED = 100


class Candidates:
    """A table's columns while they are being chosen."""

    def __init__(self, table: Table, sample: list[Cells], guidance: Guidance) -> None:
        self.table = table
        self.guidance = guidance
        rows = [cells for cells in sample if not is_blank(cells)]
        self.columns = [Column(index, name, rows) for index, name in enumerate(table.columns)]
        blanks = [is_blank(cells) for cells in sample]
        runs = sum(before and not blank for before, blank in pairwise([True, *blanks]))
        self.has_breaks = 1 < runs < 0.8 * len(rows)  # Blank rows divide the others into groups.
        self.is_one_run = runs == 1
        self.questions = [c for c in self.columns if table.columns[c.index] in table.questions]
        self.candidates = [c for c in self.columns if self._is_candidate(c)]
        # The columns that options name.
        options = guidance.options
        self.texts = [self._require(name, "--text-column") for name in options.text_columns]
        asked = options.tag_column or options.label_column
        self.label = self._find(asked) if asked else None
        self.more_tags: list[Column] = []
        self.other_labels = list(filter(None, map(self._find, options.other_label_columns)))
        self.features = [
            self._require(name, "--feature-column") for name in options.feature_columns
        ]
        self.weight: Column | None = None
        self.has_answers = False  # Whether one of the columns is known to hold labels or tags.

    def require_answers(self) -> None:
        """Insist on the columns of answers and weights that the options name."""
        self.has_answers = True
        options = self.guidance.options
        if options.tag_column:
            self.label = self._require(options.tag_column, "--tag-column")
        elif options.label_column:
            self.label = self._require(options.label_column, "--label-column")
        more = self.guidance.more_tag_columns
        self.more_tags = [self._require(name, "--tag-column") for name in more]
        if options.weight_column:
            self.weight = self._require(options.weight_column, "--weight-column")
            if self.weight in (*self.texts, self.label, *self.more_tags):
                raise self.error("the weights need a column of their own", "--weight-column")
        for name in options.other_label_columns:
            if self._find(name) is self.label and self.label:
                raise self.error("each target needs a column of its own", "--label-column")
        is_read = any(column in self.texts for column in (self.label, *self.other_labels))
        if is_read and (len(self.texts) > 1 or self.other_labels):
            raise self.error("a column of labels cannot also be read as text", "--text-column")
        if self.questions and not self.label:
            self.label = self._question()

    def _is_candidate(self, column: Column) -> bool:
        """Tell whether the column may be chosen when no option names it."""
        name = self.table.columns[column.index]
        if name in self.table.unused or name in self.table.questions or column.spans:
            return False
        if column.is_overflow and self.table.from_grid:
            return False
        is_text = column.is_text and column.named(TEXT_NAMES)
        is_derived = column.index >= len(self.columns) - self.table.derived
        if is_derived and column.lists and not column.named(KNOWN_NAMES):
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
        return self.only(by_task.get(self.guidance.task) or answered)

    def only(self, columns: list[Column]) -> Column:
        """Return the only column, or the one that the model learned from."""
        hinted = self.hinted(self.guidance.hints.label_column or self.guidance.hints.tag_column)
        if hinted and hinted in columns:
            return hinted
        if len(columns) == 1:
            return columns[0]
        names = ", ".join(self.table.reference(c.index) for c in columns)
        raise CapstextError(
            f"{self.table.name} has several kinds of labels: {names}. A model learns one. "
            "Choose it with --label-column, or with --tag-column for spans or tags."
        )

    def prose(self) -> list[Column]:
        return [c for c in self.free() if not c.lists and c.words >= 2 and not c.is_id]

    def free(self, *taken: Column) -> list[Column]:
        used = (
            *taken,
            self.label,
            self.weight,
            *self.more_tags,
            *self.other_labels,
            *self.features,
        )
        return [c for c in self.candidates if c not in used]

    def hinted_texts(self) -> list[Column]:
        found = [self.hinted(name) for name in self.guidance.hints.text_columns]
        columns = [c for c in found if c]
        # A column number holds only if this file has its text in the same place.
        longest = max(c.words for c in self.columns)
        return [c for c in columns if c.key or len(columns) > 1 or c.words == longest]

    def models_columns(self, names: Sequence[str], flag: str) -> list[Column]:
        """Return the columns that a model cannot do without."""
        found = [self.hinted(name) for name in names]
        if missing := [name for name, column in zip(names, found, strict=True) if not column]:
            cause = f"the model reads a column {missing[0]!r}, which is missing"
            raise self.error(cause, f"{flag}, once for each of {some_of(names, 30)}")
        return list(filter(None, found))

    def hinted(self, name: str | None, *taken: Column) -> Column | None:
        column = self._find(name) if name else None
        if column is None or column in (*taken, self.label, self.weight):
            return None
        # A number from the training file counts only where the columns have no names.
        is_same_name = name_key(name or "") in (column.key, column.leaf)
        return column if is_same_name or not column.key else None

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
        raise self.error(
            f"there is no column {name!r}", flag, nearest_name(name, self.table.columns)
        )

    def error(self, cause: str, flag: str, suggestion: str = "") -> CapstextError:
        columns = [
            f"{c.index + 1} {name!r}" if name else f"{c.index + 1} (such as {c.values[0][:30]!r})"
            for c, name in zip(self.columns, self.table.columns, strict=True)
            if name or c.values
        ]
        listed = ", ".join(columns[:_COLUMNS_LISTED])
        if len(columns) > _COLUMNS_LISTED:
            listed += ", and more"
        return CapstextError(
            f"{self.table.name}: {cause}.{suggestion} The columns are: {listed}. "
            f"Choose by name or number with {flag}."
        )
