"""The one path from inputs to answers, through a model's components. Every interface takes it."""

import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import TYPE_CHECKING, Self

import numpy as np

from capstext.components.component import NO_OPTIONS, Batch, Component, PredictionOptions
from capstext.components.loading import load_component
from capstext.config.effort import DEFAULT_EFFORT, Effort, checked_effort
from capstext.data.checks import blocks, sentence_length
from capstext.data.corpus import Corpus
from capstext.data.inputs import Input
from capstext.data.known_texts import warn_of_overlap
from capstext.data.read_options import ReadOptions
from capstext.data.units import UNITS, Example, as_texts
from capstext.data.values import are_records, as_list, is_table, plain
from capstext.errors import CapstextError, first_line
from capstext.inference.hints import model_hints
from capstext.inference.pacing import Item, Result, paced
from capstext.inference.parts import LoadedParts
from capstext.inference.rows import with_cells_as_rows, with_clean_rows
from capstext.inference.targets import LoadedTargets
from capstext.outputs.output import Fields
from capstext.outputs.scores import Decisions, HeldOut, Scores
from capstext.runtime.lazy import lazy
from capstext.runtime.threads import in_order
from capstext.scoring.encoder_session import WordEncoder
from capstext.scoring.text_vectors import small_blocks
from capstext.storage.bundle import Bundle
from capstext.storage.component_files import ComponentFiles
from capstext.storage.folder import damaged
from capstext.storage.network import SavedNetwork
from capstext.storage.places import open_model
from capstext.text.bags import Floats
from capstext.text.offsets import Segment

# These are slow to import, and most predictions need none of them.
if TYPE_CHECKING:
    from capstext.components.novelty import Novelty
    from capstext.components.parser import Parser
    from capstext.formats.inputs import Inputs
    from capstext.scoring.explanation.explainer import Explainer
    from capstext.text.segmenter import Segmenter


class Pipeline:
    """A model's components, ready to run at one effort. Threads may share it."""

    def __init__(
        self,
        bundle: Bundle,
        threads: int = 1,
        transformer: WordEncoder | None = None,
        effort: Effort = DEFAULT_EFFORT,
        parts: LoadedParts | None = None,
    ) -> None:
        """Take a `transformer` to use in place of the network's own, or all the `parts` loaded."""
        self.bundle = bundle
        self.threads = threads
        self.effort = effort
        if bundle.targets and not parts:
            parts = LoadedTargets(bundle, threads)
        self._parts = parts or LoadedParts(bundle, threads, [transformer] if transformer else [])
        self._at_other_efforts: dict[Effort, Pipeline] = {}
        self._place: str | os.PathLike[str] | None = None  # that it was read from
        # Its own scorer is that of the first network, and the pipeline's is that of the effort.
        self.labeller = self._parts.labeller_at(effort)
        self.scorer = self._parts.scorer_at(effort)
        self.components: dict[str, Component] = {}
        for saved in self._parts.components_at(effort):
            if isinstance(saved, ComponentFiles):
                self.components[saved.name] = load_component(saved, self.labeller)
            else:
                self.components[SavedNetwork.name] = self.labeller
        for component in self.components.values():
            self.scorer = component.scorer_from(self.scorer)
        self.manifest = self.labeller.manifest
        self.output = self.labeller.output
        self.unit = UNITS[self.manifest.task]

    def __reduce__(self) -> tuple[type["Pipeline"], tuple[Bundle, int, None, Effort]]:
        return Pipeline, (self.bundle, self.threads, None, self.effort)

    @classmethod
    def open(
        cls, place: str | os.PathLike[str], threads: int = 1, effort: object = DEFAULT_EFFORT
    ) -> Self:
        """Read a saved model, and check that it runs. At the effort "quick", no encoder is read."""
        effort = checked_effort(DEFAULT_EFFORT if effort is None else effort)
        bundle = open_model(place, defers_parts=effort == "quick")
        with _reporting_misfit(place):
            pipeline = cls(bundle, threads, effort=effort)
            # Every part reads this, so that none is started in the midst of the first real call.
            trying = pipeline if effort == "quick" else pipeline.at("best")
            trying.annotate(pipeline.inputs(["a"]))
        pipeline._place = place
        return pipeline

    def at(self, effort: object) -> "Pipeline":
        """Return the same model at another effort, or at its own for None."""
        if effort is None:
            return self
        effort = checked_effort(effort)
        if effort == self.effort or not self.bundle.has_efforts:
            return self
        if effort not in self._at_other_efforts:
            # If it was opened at the effort "quick", its other parts are read only now.
            with _reporting_misfit(self._place) if self._place else nullcontext():
                other = Pipeline(self.bundle, self.threads, effort=effort, parts=self._parts)
            self._at_other_efforts[effort] = other
        return self._at_other_efforts[effort]

    @lazy
    def explainer(self) -> "Explainer":
        from capstext.scoring.explanation.choice import explainer_of

        return explainer_of(self.manifest, self._parts.terms_at(self.effort, self.scorer))

    @lazy
    def targets(self) -> "dict[str, Pipeline]":
        """Give a pipeline for each target, if there are several. They share its networks."""
        return {
            name: Pipeline(parts.bundle, self.threads, effort=self.effort, parts=parts)
            for name, parts in self._parts.of_each_target().items()
        }

    @lazy
    def hints(self) -> ReadOptions:
        return model_hints(self.bundle)

    @lazy
    def novelty(self) -> "Novelty | None":
        from capstext.components.novelty import Novelty

        component = self.components.get("novelty")
        return component if isinstance(component, Novelty) else None

    @lazy
    def parser(self) -> "Parser | None":
        from capstext.components.parser import Parser

        component = self.components.get("parser")
        return component if isinstance(component, Parser) else None

    @lazy
    def segmenter(self) -> "Segmenter":
        from capstext.components.segmenter import LearnedSegmenter
        from capstext.text.segmenter import Segmenter

        component = self.components.get("segmenter")
        if isinstance(component, LearnedSegmenter):
            return component.segmenter
        return Segmenter(self.labeller.known_words)

    # Taking inputs

    def split(self, sentences: Sequence[str]) -> list[Segment]:
        """Cut raw sentences into a tagger's words."""
        return self.segmenter.whole(sentences)

    def inputs(self, given: object) -> list[Input]:
        """Check and split the texts or sentences that a caller passed."""
        return self.unit.inputs(self._listed(given), self.split)

    def examples(self, given: object) -> Sequence[Example]:
        """Do the same, but keep only the texts or token lists that are scored."""
        return self.unit.checked(self._listed(given), self.split)

    def open_inputs(
        self,
        path: Path,
        options: ReadOptions,
        pretokenized: bool = False,
        paragraphs: bool | None = None,
    ) -> "Inputs":
        """Stream a file's texts or sentences, guided by the layout of the training data."""
        from capstext.formats.inputs import open_inputs

        return open_inputs(
            path,
            task=self.unit.task,
            options=options,
            hints=self.hints,
            pretokenized=pretokenized,
            known_labels=self.output.labels,
            segmenter=self.segmenter,
            paragraphs=paragraphs,
        )

    def _listed(self, given: object) -> object:
        """Take the model's columns out of a data frame or of records."""
        if self.manifest.has_row_votes and not is_table(given):
            given = with_cells_as_rows(as_list(given), self.manifest)
        if type(given) is list and given and type(given[0]) in (str, list):
            return given  # the checks below would slow a call for one text
        if isinstance(given, np.ndarray) and given.ndim == 2:
            return given
        if not is_table(given):
            given = as_list(given)
            if not are_records(given):
                return given
        from capstext.formats.inputs import given_examples

        return given_examples(given, self.hints)

    # Predicting

    def check_options(self, options: PredictionOptions) -> None:
        """Refuse wrong options before any input is read."""
        top_k, min_confidence, max_novelty = options
        if min_confidence is not None and not _is_share(plain(min_confidence)):
            raise CapstextError(
                f"--min-confidence takes a probability from 0 to 1, not {plain(min_confidence)!r}."
            )
        if max_novelty is not None and not _is_share(plain(max_novelty)):
            raise CapstextError(
                f"--max-novelty takes a share from 0 to 1, not {plain(max_novelty)!r}."
            )
        if max_novelty is not None and not self.novelty:
            raise CapstextError(
                f"--max-novelty needs data that this {self.unit.model_name} lacks. Only "
                "classifiers of the fast and few-shot presets hold it. Retrain one that an "
                "earlier release made or started, that had novelty_texts=0, or that had "
                "fewer than five distinct texts."
            )
        names = {rule.name for rule, _ in self.bundle.targets}
        if taken := names and names.intersection(self.added_columns(options)):
            raise CapstextError(
                f"--max-novelty adds the key {min(taken)!r}, which is the name of a target here. "
                "Rename that column, and train again."
            )
        if min_confidence:
            self.output.check_has_probabilities("--min-confidence")
        if top_k:
            nothing = np.empty((0, len(self.output.labels)), np.float32)
            self.output.add_top([], nothing, top_k)  # a tagger refuses

    def added_columns(self, options: PredictionOptions) -> list[str]:
        """Name the keys that components add to the labeller's own, in each prediction."""
        components = self.components.values()
        return [name for component in components for name in component.added_columns(options)]

    def paced(
        self,
        work: Callable[[Sequence[Item]], Iterable[Result]],
        items: Sequence[Item],
        title: str = "Predicting",
    ) -> Iterable[Result]:
        """Return what `work(items)` does, and show a person who waits for it the time left."""
        return paced(work, items, title, self.scorer, self.unit)

    def decide(
        self, examples: Iterable[Example], options: PredictionOptions = NO_OPTIONS
    ) -> Iterator[Decisions]:
        """Answer texts or token lists, a block at a time.

        A tagger of spans works out its confidences here only if it must abstain.
        """
        for batch in self._run(examples, (), options):
            yield batch.decisions

    def annotate(
        self, inputs: Sequence[Input], options: PredictionOptions = NO_OPTIONS
    ) -> list[Fields]:
        """Return the JSON object that `predict` writes for each input."""
        predictions: list[Fields] = []
        for batch in self._run(map(self.unit.example_in, inputs), inputs, options):
            predictions += self._fields(batch)
        return predictions

    def annotate_texts(
        self, texts: Iterable[str], options: PredictionOptions
    ) -> Iterator[list[Fields]]:
        """Do so for a classifier's bare texts, by block, which spares a record for each."""
        return map(self._fields, self._run(texts, (), options))

    def _run(
        self, examples: Iterable[Example], inputs: Sequence[Input], options: PredictionOptions
    ) -> Iterator[Batch]:
        batches = self._batches(examples, inputs, options)
        return in_order(self._annotated, zip(batches), self.scorer.blocks_at_once)

    def _batches(
        self, examples: Iterable[Example], inputs: Sequence[Input], options: PredictionOptions
    ) -> Iterator[Batch]:
        done = 0
        shares_states = any(component.reads_states for component in self.components.values())
        for block in self.labeller.in_blocks(examples):
            if shares_states or options.rereads_texts:
                # The words' states are then kept, so there must be few of them.
                for part in small_blocks(block, lambda example: example):
                    scorer = self.scorer.remembering_states()
                    yield Batch(part, inputs[done : done + len(part)], options, scorer)
                    done += len(part)
            else:
                yield Batch(block, inputs[done : done + len(block)], options, self.scorer)
                done += len(block)

    def _annotated(self, batch: Batch) -> Batch:
        for component in self.components.values():
            component.annotate(batch)
        if batch.withheld:
            self.output.withhold(batch.decisions, batch.withheld)
        return batch

    def _fields(self, batch: Batch) -> list[Fields]:
        predictions = self.output.fields(batch.decisions, batch.inputs)
        if batch.options.top_k:
            self.output.add_top(predictions, batch.decisions.probabilities, batch.options.top_k)
        for name, cells in batch.added_columns.items():
            for prediction, cell in zip(predictions, cells, strict=True):
                prediction[name] = cell
        return predictions

    def embed(self, examples: Iterable[Example]) -> Floats:
        """Return a unit vector for each text or token list, or zeros for an empty one."""
        if self.manifest.rows:
            examples = map(self.manifest.rows.reading().joined, as_texts(examples))
        parts = blocks(self.unit.chunks(examples), sentence_length)
        nothing = np.empty((0, self.scorer.embedding_width), np.float32)
        return np.concatenate([nothing, *map(self.scorer.embed, parts)])

    # Scoring labelled data

    def to_score(self, corpus: Corpus) -> Corpus:
        """Spell a corpus's labels as the model does, and warn of what would bend its scores."""
        from capstext.components.segmenter.span_reach import with_unreachable_relabelled

        corpus = self.output.to_score(with_unreachable_relabelled(corpus, self.split))
        warn_of_overlap(corpus, self.bundle.network.arrays, "evaluation")
        return corpus

    def held_out(self, corpus: Corpus, *, shuffled: bool = False, title: str = "") -> HeldOut:
        """Score labelled examples, perhaps with the words that the model reads in random order.

        With a `title`, the progress is shown.
        """
        if shuffled:
            corpus = with_clean_rows(corpus, self.manifest)  # no quote is known once it is shuffled
            corpus = corpus.shuffled(self.scorer.featuriser.words_read)
        score, examples = self.scorer.score, corpus.inputs
        scores = Scores.join(self.paced(score, examples, title) if title else score(examples))
        checks: dict[str, Floats] = {}
        for component in self.components.values():
            checks |= component.evaluate(corpus, scores)
        return self.labeller.held_out(corpus, scores, checks)


@contextmanager
def _reporting_misfit(place: str | os.PathLike[str]) -> Iterator[None]:
    try:
        yield
    except (CapstextError, ImportError):
        raise
    except Exception as error:  # its files pass their checksums, but do not belong together
        raise damaged(place, f"its parts do not fit ({first_line(error)})") from error


def _is_share(value: object) -> bool:
    return isinstance(value, int | float) and 0 <= value <= 1
