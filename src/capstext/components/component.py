"""What a component may do, and the batch of inputs on which all of them work in turn."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from capstext.data.corpus import Corpus
from capstext.data.inputs import Input
from capstext.data.units import Example
from capstext.outputs.scores import Checks, Decisions, Scores
from capstext.scoring.cascade import AnyScorer

# An input's cell in an added column. A tagger's component may give a value for each word.
Cell = str | float | None | Sequence[str | float | None]


class PredictionOptions(NamedTuple):
    top_k: int | None = None
    min_confidence: float | None = None
    max_novelty: float | None = None

    @property
    def rereads_texts(self) -> bool:
        """Say whether a later component will want a transformer's states of the same texts."""
        return self.max_novelty is not None


NO_OPTIONS = PredictionOptions()


@dataclass(slots=True)
class Batch:
    """Each component reads what earlier ones wrote here, and adds its own."""

    examples: list[Example]
    inputs: Sequence[Input]  # where the examples came from; empty if only answers are wanted
    options: PredictionOptions
    scorer: AnyScorer
    decisions: Decisions = field(init=False)  # the labeller writes them
    added_columns: dict[str, Sequence[Cell]] = field(default_factory=dict)  # each [examples]
    # The examples that are to get no answer after all, once every component has run.
    withheld: set[int] = field(default_factory=set)


class Component:
    """A part of a model. Threads may share it. It overrides only what it has to add."""

    reads_states = False  # whether it asks the batch's scorer for a transformer's states

    def scorer_from(self, scorer: AnyScorer) -> AnyScorer:
        """Return what is to score the inputs, if this component has a part in that."""
        return scorer

    def annotate(self, batch: Batch) -> None:
        """Add this component's answers to the batch."""

    def added_columns(self, options: PredictionOptions) -> tuple[str, ...]:
        """Name the columns that `annotate` adds, for a table's header."""
        return ()

    def evaluate(self, gold: Corpus, scores: Scores) -> Checks:
        """Say where this component is right, given the network's scores of the labelled data."""
        return {}
