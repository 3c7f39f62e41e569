"""Train a parser once, and score it on the way.

A second fit would double the longest part of a run. So the parser first learns from the rows of the
first scoring fit, is tried on that fit's held-out rows, and then goes on with all the rows.
"""

import logging
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray

from capstext.components.parser import files
from capstext.components.parser.files import ParserTables
from capstext.components.parser.scores import TreeScores
from capstext.config import Config
from capstext.data.checks import blocks, sentence_length
from capstext.data.corpus import Corpus
from capstext.families.defaults import round_within
from capstext.nn.parser import ParserNetwork
from capstext.outputs.scores import HeldOut
from capstext.scoring.choice import scorer_of
from capstext.scoring.scorer import Scorer
from capstext.storage.component_files import ComponentFiles
from capstext.storage.manifest import Manifest
from capstext.text.parsing import SentenceParser
from capstext.training.checkpoints import Checkpoint, Checkpoints, digest
from capstext.training.components.context import ComponentContext
from capstext.training.components.parser.examples import ParserExamples
from capstext.training.components.parser.loop import ParserLoop, Position
from capstext.training.components.parser.trial import (
    USUAL_CALIBRATION,
    USUAL_TAG_WEIGHTS,
    Trial,
    try_parser,
    weigh_tags,
    with_parsers_tags,
)
from capstext.training.components.parser.vocabulary import Vocabulary, learn_vocabulary, words_of
from capstext.training.fitting.networks import continue_from, seeded, weights_of
from capstext.training.planning.fits import PlannedFit
from capstext.training.schedule import Deadline

logger = logging.getLogger(__name__)

_TITLE = "Parser"
_TRIED_AT = 0.4  # the share of its schedule after which the held-out rows join
_WORDS_TO_READ = 2_000_000
_WORDS_TO_READ_WITH_ENCODER = 1_000_000  # its states leave less to learn
# The finished parser is surer than the one that was tried, by more than it is better.
_CAUTION_OF_ARCS, _CAUTION_OF_TAGS = 0.83, 0.9
_FEWEST_EPOCHS, _MOST_EPOCHS = 15, 100
_WORDS_PER_EPOCH_OF_TINY = 20  # a few sentences are learned by heart long before the most epochs
_EPOCHS_PER_NETWORK_EPOCH = 4
_SAMPLED_STATES = 10_000
_STEPS_TO_TAG = 1000


class TrainedParser(NamedTuple):
    files: ComponentFiles
    scores: TreeScores | None = None  # on the first fit's held-out sentences
    held_out: HeldOut | None = None  # the scores of their tags, if the parser tags too
    is_cut_short: bool = False


@dataclass(frozen=True, kw_only=True)
class ParserRun:
    """What the parser needs of a run, beside its `ComponentContext`."""

    fits: Sequence[PlannedFit]
    given_epochs: int | None  # the network's, if the user chose them
    are_scores_fresh: bool  # whether the held-out rows are new to any earlier parser
    checkpoints: Checkpoints | None
    deadline: float | None
    held_out: HeldOut | None = None  # the tagger's scores in the first fit


def has_trees_to_learn(corpus: Corpus, config: Config) -> bool:
    return corpus.has_trees and config.parser_epochs != 0


@torch.inference_mode(False)  # this also undoes a caller's no_grad
def train_parser(context: ComponentContext, run: ParserRun) -> TrainedParser | None:
    manifest, config = context.network.manifest, context.network.manifest.config
    first, last = run.fits[0], run.fits[-1]
    earlier = context.earlier_files(files.NAME)
    if not has_trees_to_learn(last.train, config):
        return _kept(earlier, context) if earlier else None

    deadline = None if run.deadline is None else Deadline(run.deadline)
    scorer = scorer_of(context.network, torch.get_num_threads(), context.states)
    words = words_of(last.train, masks_identifiers=config.mask_identifiers)
    earlier_tables = files.read_tables(earlier) if earlier else None
    vocabulary = learn_vocabulary(last.train, words, earlier_tables)
    read = _Reader(scorer, vocabulary, manifest)
    examples = read(last.train)
    is_tried_early = first is not last and _can_try(first)
    first_examples = read(first.train) if is_tried_early else examples

    epochs = max(_epochs(examples, config, run), 2 if is_tried_early else 1)
    loop = ParserLoop(
        _new_network(vocabulary, first_examples, manifest, earlier),
        Position(trees_hash=digest(last.train.trees), epochs=epochs),
        seed=config.seed,
        title=_TITLE,
        checkpoint=Checkpoint(run.checkpoints, _TITLE) if run.checkpoints else None,
        deadline=deadline,
    )
    if is_tried_early and not loop.position.has_early_weights:
        loop.run(first_examples, until=_TRIED_AT)
        loop.keep_early_weights()
    loop.run(examples, until=1)

    tables = _usual_tables(vocabulary, context, earlier_tables)
    scores = held_out = None
    if first.scored and _can_try(first):
        tried = _saved(loop.early if is_tried_early else loop.averaged, tables, config)
        trial = try_parser(files.read(tried), scorer, first.scored)
        tables, held_out = _fitted(tables, trial, manifest, run)
        scores = trial.scores
        if is_tried_early and run.are_scores_fresh:
            tables = _more_cautious(tables)
    elif loop.position.all_steps < _STEPS_TO_TAG or not examples.reads_every_sentence:
        tables.tag_weights = None  # nothing shows that it tags well enough
    return TrainedParser(_saved(loop.averaged, tables, config), scores, held_out, loop.is_cut_short)


@torch.inference_mode(False)
def train_plain_parser(
    corpus: Corpus, manifest: Manifest, epochs: int, title: str
) -> SentenceParser:
    """Train a parser that only judges other sentences: it has no tagger, encoder or checkpoint."""
    config = manifest.config
    words = words_of(corpus, masks_identifiers=config.mask_identifiers)
    vocabulary = learn_vocabulary(corpus, words, None)
    examples = ParserExamples(corpus, words, None, vocabulary, manifest.labels)
    loop = ParserLoop(
        _new_network(vocabulary, examples, manifest, None),
        Position(trees_hash=digest(corpus.trees), epochs=epochs),
        seed=config.seed,
        title=title,
        checkpoint=None,
        deadline=None,
    )
    loop.run(examples, until=1)
    tables = ParserTables(
        **vocabulary._asdict(),
        calibration=USUAL_CALIBRATION,
        tag_weights=None,
        masks_identifiers=config.mask_identifiers,
    )
    return files.read(_saved(loop.averaged, tables, config))


def _kept(earlier: ComponentFiles, context: ComponentContext) -> TrainedParser:
    """It stops tagging, since the tagger has learned what it has not."""
    logger.info("The --init model's parser is kept as it is, and learns nothing new.")
    if context.family.encoder_use == "tuned" and not context.network.manifest.config.freeze_encoder:
        logger.warning(
            "The encoder has changed under the parser, whose trees may be worse. Include some "
            "sentences with trees, so that it can follow."
        )
    tables = files.read_tables(earlier).model_copy(update={"tag_weights": None})
    return TrainedParser(files.with_tables(earlier, tables))


def _usual_tables(
    vocabulary: Vocabulary, context: ComponentContext, earlier: ParserTables | None
) -> ParserTables:
    manifest = context.network.manifest
    tag_weights = None
    if context.family.tags_with_parser and not manifest.scheme:
        tag_weights = (earlier and earlier.tag_weights) or USUAL_TAG_WEIGHTS
    return ParserTables(
        **vocabulary._asdict(),
        calibration=earlier.calibration if earlier else USUAL_CALIBRATION,
        tag_weights=tag_weights,
        masks_identifiers=manifest.config.mask_identifiers,
    )


def _fitted(
    usual: ParserTables, trial: Trial, manifest: Manifest, run: ParserRun
) -> tuple[ParserTables, HeldOut | None]:
    """Calibrate on the held-out rows, and give the scores of their tags if the parser tags too."""
    tables = usual.model_copy()
    if run.are_scores_fresh:
        tables.calibration = trial.calibration
    if not (tables.tag_weights and run.held_out):
        return tables, None
    if run.are_scores_fresh:
        tables.tag_weights = weigh_tags(run.held_out, trial.tag_scores, manifest)
    return tables, with_parsers_tags(run.held_out, trial.tag_scores, tables.tag_weights, manifest)


def _more_cautious(tables: ParserTables) -> ParserTables:
    cautious = tables.model_copy()
    power, factor = tables.calibration
    cautious.calibration = _CAUTION_OF_ARCS * power, _CAUTION_OF_ARCS * factor
    if tables.tag_weights:
        of_tagger, own = tables.tag_weights
        cautious.tag_weights = _CAUTION_OF_TAGS * of_tagger, _CAUTION_OF_TAGS * own
    return cautious


def _can_try(fit: PlannedFit) -> bool:
    return fit.train.has_trees and fit.scored is not None and fit.scored.has_trees


class _Reader:
    """Makes a corpus into examples. Any encoder reads each sentence once."""

    def __init__(self, scorer: Scorer, vocabulary: Vocabulary, manifest: Manifest) -> None:
        self._scorer = scorer
        self._vocabulary = vocabulary
        self._manifest = manifest
        self._states: dict[tuple[str, ...], NDArray[np.float16]] = {}

    def __call__(self, corpus: Corpus) -> ParserExamples:
        words = words_of(corpus, masks_identifiers=self._manifest.config.mask_identifiers)
        states = self._states_of(corpus) if self._scorer.transformer else None
        return ParserExamples(corpus, words, states, self._vocabulary, self._manifest.labels)

    def _states_of(self, corpus: Corpus) -> NDArray[np.float16]:
        sentences = list(map(tuple, corpus.sentences))
        new = [list(each) for each in dict.fromkeys(sentences) if each not in self._states]
        for block in blocks(new, sentence_length):
            states = self._scorer.word_states(list(block)).astype(np.float16)
            by_sentence = np.split(states, np.cumsum(list(map(len, block)))[:-1])
            self._states.update(zip(map(tuple, block), by_sentence, strict=True))
        return np.concatenate([self._states[each] for each in sentences])


def _epochs(examples: ParserExamples, config: Config, run: ParserRun) -> int:
    if config.parser_epochs:
        return config.parser_epochs
    words = examples.words_per_epoch
    to_read = _WORDS_TO_READ if examples.states is None else _WORDS_TO_READ_WITH_ENCODER
    wanted = min(to_read / words, words / _WORDS_PER_EPOCH_OF_TINY)
    epochs = round_within(wanted, _FEWEST_EPOCHS, _MOST_EPOCHS)
    if run.given_epochs:
        return min(epochs, _EPOCHS_PER_NETWORK_EPOCH * run.given_epochs)
    return epochs


def _new_network(
    vocabulary: Vocabulary,
    examples: ParserExamples,
    manifest: Manifest,
    earlier: ComponentFiles | None,
) -> ParserNetwork:
    states = examples.states
    with seeded(manifest.config.seed):
        network = ParserNetwork(
            features=len(vocabulary.features),
            relations=len(vocabulary.relations),
            tags=list(map(str, manifest.labels)),
            size=manifest.config.parser_size,
            state_width=0 if states is None else states.shape[1],
        )
    with torch.no_grad():
        # What only held-out words have must count for nothing, as it does in a word that is new.
        network.feature_table[torch.from_numpy(~examples.is_seen)] = 0
    if network.of_states and states is not None:
        sample = states[:: 1 + len(states) // _SAMPLED_STATES]
        network.of_states.scale_to(torch.from_numpy(sample).float())
    if earlier:
        continue_from(network, files.read_weights(earlier))
    return network


def _saved(network: ParserNetwork, tables: ParserTables, config: Config) -> ComponentFiles:
    weights = weights_of(network, config)
    return files.save(tables, weights, network.to_onnx(), network.relations.to_onnx())
