"""Guidance is what the user and the model say about a file before it is opened."""

import logging
import re
from dataclasses import dataclass, field

from capstext.config import Task
from capstext.data.read_options import ReadOptions
from capstext.errors import CapstextError
from capstext.formats.tables.conllu import Treebank, model_columns, tag_columns

logger = logging.getLogger(__name__)

# What starts no ordinary sentence line after line: 0, -1, POS, DESC:manner, card_lost.
CODE = re.compile(r"[-+]?\d+(\.\d+)?|[A-Z][A-Z\d-]+|[\w-]+[:_][\w:-]+")


@dataclass(frozen=True, kw_only=True)
class Guidance:
    """The user's `options` are binding, and the model's `hints` are preferred where they fit."""

    options: ReadOptions = field(default_factory=ReadOptions)
    hints: ReadOptions
    predicting: bool = False
    pretokenized: bool = False
    every_key: bool = False  # Whether the records to predict are written back, with all their keys.
    known_labels: frozenset[str] = frozenset()  # These are the model's.

    def __post_init__(self) -> None:
        if self.hints.task and self.options.wants_all_columns:  # That is, all that a model has.
            object.__setattr__(self, "options", self.options.with_tag_columns(()))

    @property
    def task(self) -> Task | None:
        return self.hints.task or self.options.task or ("tag" if self.options.tag_column else None)

    @property
    def more_tag_columns(self) -> tuple[str, ...]:
        if not (self.options.tag_column or self.options.label_column):
            return self.hints.more_tag_columns
        asked, trained = self.options.more_tag_columns, self.hints.more_tag_columns
        if self.hints.task and len(asked) != len(trained):
            raise CapstextError(
                f"The model's tags come from {len(trained) + 1} column(s), not {len(asked) + 1}. "
                "Give --tag-column as many, or leave it out."
            )
        return asked

    @property
    def column_names(self) -> list[str]:
        sources = self.options, self.hints
        names = ((*s.text_columns, s.label_column, s.tag_column, s.weight_column) for s in sources)
        return [name for each in names for name in each if name]

    def conllu_columns(self, treebank: Treebank) -> list[int]:
        if asked := self.options.tag_column or self.options.label_column:
            found = tag_columns(treebank.name, [asked, *self.more_tag_columns], treebank.columns)
            names = [treebank.columns[column] for column in found]
            own = [name.casefold() for name in self.hints.tag_columns]
            if own and own != names and not any(map(str.isdecimal, own)):
                logger.warning(
                    "The model's tags are %s, but --tag-column %s %s.",
                    ", ".join(own),
                    "writes them in" if self.predicting else "takes them for",
                    ", ".join(names),
                )
            return found
        return model_columns(self.hints, treebank.columns)

    def are_labels(self, values: list[str], pattern: re.Pattern[str]) -> bool:
        """Tell whether most values are the model's labels or, with none known, look like labels."""
        if known := {label.casefold() for label in self.known_labels}:
            folded = [value.strip().casefold() for value in values]
            hits = sum(not known.isdisjoint((v, v.split(":")[0])) for v in folded)
        else:
            hits = sum(bool(pattern.fullmatch(value.strip())) for value in values)
        return hits > 0.7 * len(values)
