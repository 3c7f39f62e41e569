"""What a model records of how it reads a row, and of the numbers that it answers with."""

from itertools import pairwise
from typing import Annotated, Self

from pydantic import Field, FiniteFloat, NonNegativeInt, model_validator

from capstext.config import Record
from capstext.text.cleaning import Cleaner, SentenceKey
from capstext.text.row_reading import RowReading


class Feature(Record):
    """A column that holds a category or a number."""

    name: str
    values: tuple[str, ...] = ()  # the categories that training saw, the commonest first
    knots: tuple[FiniteFloat, ...] = ()  # quantiles, if it holds numbers
    decimal_comma: bool = False

    @model_validator(mode="after")
    def _check_knots(self) -> Self:
        if any(low >= high for low, high in pairwise(self.knots)):
            raise ValueError("the knots must rise")
        return self


class Cleaning(Record):
    """What is left out of each field."""

    quotes: bool = False
    signatures: bool = False
    sentences: tuple[SentenceKey, ...] = ()

    def cleaner(self) -> Cleaner:
        return Cleaner(quotes=self.quotes, signatures=self.signatures, sentences=self.sentences)

    def left_out(self) -> list[str]:
        """Name the parts, for a person."""
        count = len(self.sentences)
        parts = {
            "quoted replies": self.quotes,
            "signatures": self.signatures,
            f"{count} recurring sentence{'s' if count > 1 else ''}": count,
        }
        return [name for name, is_on in parts.items() if is_on]


class RowRule(Record):
    """How a model reads anything more than one text as it stands."""

    fields: tuple[str, ...] = Field(default=("text",), min_length=1)  # their columns' names
    main_field: NonNegativeInt = 0  # the longest
    is_symmetric: bool = False  # whether two fields may be swapped
    features: tuple[Feature, ...] = ()
    cleaning: Cleaning | None = None
    has_votes: bool = False  # whether row votes stand in for the preset's own

    @model_validator(mode="after")
    def _check_main_field(self) -> Self:
        if self.main_field >= len(self.fields):
            raise ValueError("the main field must be one of the fields")
        return self

    @property
    def columns(self) -> tuple[str, ...]:
        return (*self.fields, *(feature.name for feature in self.features))

    def reading(self) -> RowReading:
        return RowReading(
            fields=len(self.fields),
            main_field=self.main_field,
            is_symmetric=self.is_symmetric,
            features=self.features,
            cleaner=self.cleaning.cleaner() if self.cleaning else None,
        )


class NumberScale(Record):
    """A network learns numbers in deviations from their mean, perhaps as logarithms."""

    mean: FiniteFloat
    deviation: Annotated[FiniteFloat, Field(gt=0)]
    # If it is set, what is learned is the logarithm of the number plus this.
    log_shift: Annotated[FiniteFloat, Field(ge=0)] | None = None
    # These are of the numbers themselves:
    median: FiniteFloat
    lowest: FiniteFloat
    highest: FiniteFloat
    is_rating: bool = False  # whether they are a few whole numbers
