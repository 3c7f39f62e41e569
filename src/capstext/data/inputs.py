"""One input to predict, with what it takes to write it back."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field

from capstext.data.checks import blocks, sentence_length
from capstext.text.offsets import Bounds, located
from capstext.text.trees import Tree


@dataclass(slots=True)
class Place:
    """Where a sentence stands in a raw document, with what it takes to rebuild that."""

    start: int
    spaces_before: str = ""  # only a document's first sentence has any
    spaces_after: str = ""
    document: str | None = None  # its name, if it is one of several
    starts_document: bool = False
    starts_paragraph: bool = False


@dataclass(slots=True)
class Input:
    """A classifier reads `text`, and a tagger `tokens`."""

    text: str
    rows: list[Sequence[object]]  # the input's own cells: one row, or a row per word
    tokens: list[str] = field(default_factory=list)
    sentence: object = None  # what a treebank's reader keeps for its writer
    row: int = 0  # the line or row where it starts in its file
    offsets: Sequence[Bounds] = ()  # of the tokens in the text, if they were split from it
    place: Place | None = None
    existing: Sequence[Sequence[str]] = ()  # each word's cells for the model's columns, to keep
    given_tree: Tree | None = None  # the arcs to keep

    def located(self) -> tuple[str, Sequence[Bounds]]:
        """Return a text that holds the tokens, and their offsets in it."""
        if self.offsets:
            return self.text, self.offsets
        return located(self.text, self.tokens)


def input_blocks(inputs: Iterable[Input]) -> Iterator[list[Input]]:
    return blocks(inputs, lambda source: len(source.text) or sentence_length(source.tokens))
