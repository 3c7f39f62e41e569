"""What the user and the model say about a file before it is opened."""

import re
from dataclasses import dataclass, field, replace

from capstext.config import Task
from capstext.data.read_options import ReadOptions
from capstext.errors import CapstextError

# What starts no ordinary sentence line after line: 0, -1, POS, DESC:manner, card_lost.
CODE = re.compile(r"[-+]?\d+(\.\d+)?|[A-Z][A-Z\d-]+|[\w-]+[:_][\w:-]+")


@dataclass(frozen=True, kw_only=True)
class Guidance:
    """The user's `options` are binding, and the model's `hints` are preferred where they fit."""

    options: ReadOptions = field(default_factory=ReadOptions)
    hints: ReadOptions
    needs_labels: bool = True  # A file to predict may lack them. Only detection looks at this.
    keeps_unlabelled: bool = False  # Whether it is to be learned from, with any labels that it has.
    pretokenized: bool = False
    joins_lines: bool = False  # Whether --paragraphs was given, which only raw text allows.
    every_key: bool = False  # Whether the records to predict are written back, with all their keys.
    known_labels: frozenset[str] = frozenset()  # These are the model's.

    def __post_init__(self) -> None:
        if self.hints.task and self.options.wants_all_columns:  # That is, all that a model has.
            options = replace(self.options.with_tag_columns(()), parses=True)
            object.__setattr__(self, "options", options)

    @property
    def wants_trees(self) -> bool:
        return self.options.wants_all_columns or self.options.parses or self.hints.parses

    @property
    def task(self) -> Task | None:
        return self.hints.task or self.options.task or ("tag" if self.options.tag_column else None)

    @property
    def wants_numbers(self) -> bool | None:
        """Tell whether the labels are numbers to estimate, or None if they themselves must show."""
        return bool(self.hints.numbers) if self.hints.task else self.options.numbers

    @property
    def takes_raw_text(self) -> bool:
        """Tell whether plain lines are prose, which a tagger divides into sentences and words."""
        return self.task == "tag" and not self.pretokenized

    @property
    def more_tag_columns(self) -> tuple[str, ...]:
        trained = self.hints.more_tag_columns
        if not (self.options.tag_column or self.options.label_column):
            return trained
        asked = self.options.more_tag_columns
        if self.hints.task and len(asked) != len(trained):
            raise CapstextError(
                f"The model's tags come from {len(trained) + 1} column(s), not {len(asked) + 1}. "
                "Give --tag-column as many, or leave it out."
            )
        return asked

    @property
    def column_names(self) -> list[str]:
        """List every column that the options or the model name."""
        names: list[str | None] = []
        for each in self.options, self.hints:
            names += [*each.text_columns, each.label_column, each.tag_column, each.weight_column]
            names += [*each.feature_columns, *each.other_label_columns]
        return [name for name in names if name]

    @property
    def needed_columns(self) -> list[str]:
        """List the columns of text and features without which a row cannot be predicted."""
        options, hints = self.options, self.hints
        texts = options.text_columns or (hints.text_columns if hints.reads_rows else ())
        features = options.feature_columns or hints.feature_columns
        return [name for name in (*texts, *features) if not name.isdecimal()]

    def are_labels(self, values: list[str], pattern: re.Pattern[str]) -> bool:
        """Tell whether most values are the model's labels or, with none known, look like labels."""
        if self.known_labels:
            known = {label.casefold() for label in self.known_labels}
            folded = [value.strip().casefold() for value in values]
            hits = sum(value in known or value.split(":")[0] in known for value in folded)
        else:
            hits = sum(bool(pattern.fullmatch(value.strip())) for value in values)
        return hits > 0.7 * len(values)

    def refuse_weight_column(self, name: str) -> None:
        """Refuse further columns for training data in a format that has none to choose."""
        if self.options.feature_columns:
            raise CapstextError(f"{name} has no column for a feature. Leave out --feature-column.")
        if self.options.other_label_columns:
            raise CapstextError(f"{name} has one label for each text. Give --label-column once.")
        if self.options.weight_column:
            raise CapstextError(f"{name} has no column for weights. Leave out --weight-column.")

    def not_raw_text(self, cause: str) -> CapstextError:
        """Explain why --paragraphs does not apply. `cause` says how the file is read instead."""
        if self.task != "tag":
            reason = "this is a classifier"
        elif self.pretokenized:
            reason = "--pretokenized is on"
        else:
            reason = f"{cause}. If it is plain text, pass --input-format text"
        return CapstextError(f"--paragraphs joins the lines of a tagger's raw text, but {reason}.")
