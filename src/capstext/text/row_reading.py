"""How a model takes a row apart, in training, in prediction and in an export."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from .bags import Floats, Integers
from .cleaning import Cleaner
from .feature_columns import FeatureColumn, encoded
from .fielded import FieldedText


@dataclass(frozen=True, kw_only=True)
class RowReading:
    fields: int
    main_field: int  # where a bare text goes
    is_symmetric: bool
    features: Sequence[FeatureColumn]
    cleaner: Cleaner | None

    def row_of(self, text: str) -> FieldedText:
        """Give a text just the model's columns. Any that it lacks are blank."""
        fields, features = [text], [""] * len(self.features)
        if isinstance(text, FieldedText):
            fields = list(text.fields)
            if len(text.features) == len(features):
                features = list(text.features)
        if len(fields) != self.fields:
            whole = "\n".join(filter(None, fields))
            fields = [whole if field == self.main_field else "" for field in range(self.fields)]
        return FieldedText.of(fields, features)

    def order_of(self, row: FieldedText) -> Sequence[int]:
        """Say in which order the fields are read. Sorting them makes a swap change nothing."""
        if self.is_symmetric:
            return sorted(range(self.fields), key=row.fields.__getitem__)
        return range(self.fields)

    def fields_of(self, text: str) -> list[str]:
        """Return the fields as they are read. Each keeps its length."""
        row = self.row_of(text)
        fields = [row.fields[field] for field in self.order_of(row)]
        return list(map(self.cleaner, fields)) if self.cleaner else fields

    def joined(self, text: str) -> str:
        return "\n".join(self.fields_of(text))

    def main_text(self, text: str) -> str:
        return self.fields_of(text)[self.main_field]

    def encoded_features(self, texts: Sequence[str]) -> list[Floats]:
        """Return [rows, width] for each feature column."""
        rows = [self.row_of(text).features for text in texts]
        columns = enumerate(self.features)
        return [encoded(column, [row[place] for row in rows]) for place, column in columns]


def field_weights(sizes: Integers) -> Floats:
    """Say how much a network's scores of each field count, from their words: [rows, fields].

    By the root of its length, a title counts for more than its words would in one long text.
    """
    roots = np.sqrt(sizes, dtype=np.float32)
    return np.asarray(roots / roots.sum(1, keepdims=True).clip(1))
