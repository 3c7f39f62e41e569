"""How the targets of one model bear on each other."""

from pydantic import NonNegativeInt

from capstext.config import Record


class Link(Record):
    """A target that follows from another, and perhaps a feature, needs no network of its own."""

    source: str
    feature: NonNegativeInt | None = None  # its place among the model's
    # Each entry is the source's label, the feature's value, this target's label, and how many
    # training rows have those three. One value more than the feature's own stands for any other.
    counts: tuple[tuple[NonNegativeInt, NonNegativeInt, NonNegativeInt, NonNegativeInt], ...]


class Parent(Record):
    name: str
    children: tuple[tuple[NonNegativeInt, ...], ...]  # the labels that each of the parent's allows


class Target(Record):
    name: str  # of its column
    link: Link | None = None
    parent: Parent | None = None
