"""Labels that are described in words, and the unlabelled texts that they are to sort."""

from collections.abc import Mapping
from dataclasses import dataclass

from capstext.data.labels import Label, whole_number

# What is said of each label. With nothing, the label's name speaks for it.
Descriptions = Mapping[Label, tuple[str, ...]]


@dataclass(frozen=True)
class DescribedPile:
    descriptions: Descriptions
    texts: list[str]  # none of which has a label


def label_key(label: Label) -> str:
    """Return what a label's spellings share, in one file and another."""
    return whole_number(" ".join(str(label).casefold().split()))
