"""The component that gives each sentence its dependency tree."""

from collections.abc import Iterator, Sequence

from capstext.components.component import Batch, Component, PredictionOptions
from capstext.components.kit import KitPart
from capstext.components.labeller import Labeller
from capstext.components.parser import files
from capstext.data.units import Example, by_sentence
from capstext.outputs.output import rounded
from capstext.scoring.cascade import AnyScorer
from capstext.scoring.parsing_scorer import ParsingScorer, read_block
from capstext.scoring.scorer import Scorer
from capstext.storage.component_files import ComponentFiles
from capstext.text.parsing import Parses, SentenceParser
from capstext.text.trees import Tree

# The keys of a prediction.
HEADS, RELATIONS, CONFIDENCES = "heads", "relations", "arc_confidences"

KIT_PART = KitPart(
    module="parsing",
    tables=lambda saved: saved.files[files.TABLES],
    imports=("identifiers", "trees"),
    files=files.exported_files,
)


def load(saved: ComponentFiles, labeller: Labeller) -> "Parser":
    return Parser(files.read(saved), labeller)


class Parser(Component):
    """It runs before the labeller, whose scores may take in the parser's own tags."""

    def __init__(self, parser: SentenceParser, labeller: Labeller) -> None:
        self._parser = parser
        self._labeller = labeller
        self.reads_states = labeller.scorer.transformer is not None

    def scorer_from(self, scorer: AnyScorer) -> AnyScorer:
        if not (self._parser.tag_weights and isinstance(scorer, Scorer)):
            return scorer
        return ParsingScorer(scorer, self._parser, self._labeller.manifest.calibration.network)

    def added_columns(self, options: PredictionOptions) -> tuple[str, ...]:
        return HEADS, RELATIONS, CONFIDENCES

    def annotate(self, batch: Batch) -> None:
        if not batch.inputs:  # only the tags are wanted
            return
        scorer = batch.scorer if isinstance(batch.scorer, Scorer) else self._labeller.scorer
        reading = read_block(self._parser, scorer, batch.examples)
        if isinstance(batch.scorer, ParsingScorer):
            batch.scorer = batch.scorer.having(reading)
        given = [source.given_tree for source in batch.inputs if source.given_tree]
        parses, sizes = self._parser.trees(reading, given), reading.sizes
        batch.added_columns[HEADS] = by_sentence(parses.heads.tolist(), sizes)
        batch.added_columns[RELATIONS] = by_sentence(parses.relations, sizes)
        batch.added_columns[CONFIDENCES] = by_sentence(rounded(parses.confidences), sizes)

    def parse(self, sentences: Sequence[Example], given: Sequence[Tree] = ()) -> Iterator[Parses]:
        """Parse token lists a block at a time, around any arcs that are `given` for each."""
        done = 0
        for block in self._labeller.in_blocks(sentences):
            reading = read_block(self._parser, self._labeller.scorer, block)
            yield self._parser.trees(reading, given[done : done + len(block)])
            done += len(block)
