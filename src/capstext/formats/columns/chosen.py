"""What a table's rows are, and which of its columns are read."""

from dataclasses import KW_ONLY, dataclass, field
from typing import Literal

from capstext.data.corpus import UnusedColumns
from capstext.data.read_options import ReadOptions
from capstext.formats.tables.table import Table

# A row holds a text to classify, a sentence to tag, or one word of a sentence.
RowKind = Literal["text", "sentence", "word"]


@dataclass(frozen=True)
class ChosenColumns:
    row: RowKind
    texts: list[int]
    label: int | None  # Or the tag. None if a table to predict is not searched for it.
    _: KW_ONLY
    sentence_ids: tuple[int, ...] = ()  # A sentence ends where any of these columns changes.
    word_number: int | None = None  # A sentence starts where this column is 1.
    more_tags: tuple[int, ...] = ()
    features: tuple[int, ...] = ()
    weight: int | None = None
    unused: UnusedColumns = field(default_factory=UnusedColumns)
    has_spans: bool = False  # The tags are given as spans,
    has_token_lists: bool = False  # which count in words if these are lists, or else in characters.
    ends_at_stops: bool = False  # Nothing but its punctuation says where a sentence ends.
    is_task_guessed: bool = False  # Neither an option nor a model has said what the task is.

    @property
    def tags(self) -> tuple[int, ...]:
        return () if self.label is None else (self.label, *self.more_tags)

    def as_options(self, table: Table) -> ReadOptions:
        """Return the options that name these columns, which a model saves to guide other files."""
        texts = tuple(map(table.reference, self.texts))
        label = None if self.label is None else table.reference(self.label)
        if self.row == "text":
            control = table.control_types.get(label) if label else None
            return ReadOptions(
                task="classify",
                text_columns=texts,
                feature_columns=tuple(map(table.reference, self.features)),
                label_column=label,
                control_type=control,
            )
        more = tuple(map(table.reference, self.more_tags))
        if self.row == "word" and label == str(len(table.columns)) and not more:
            label = None  # The default, the last column, has another number in a wider file.
        return ReadOptions(task="tag", text_columns=texts, tag_column=label, more_tag_columns=more)
