"""Labels that are described in words, and the unlabelled texts that they are to sort."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

from capstext.data.labels import Label

# What is said of each label. With nothing, the label's name speaks for it.
Descriptions = Mapping[Label, tuple[str, ...]]
# The network gets stand-ins from the pile for a label that has fewer labelled rows than this.
ENOUGH_ROWS = 10


@dataclass(frozen=True)
class DescribedPile:
    descriptions: Descriptions
    texts: list[str]  # none of which has a label


class LabelShare(NamedTuple):
    """The texts of a pile that a model gives one label."""

    label: Label
    texts: int
    examples: list[str]
