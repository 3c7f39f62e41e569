"""The one path from inputs to answers: split, score, decode. Every interface goes through it."""

import os
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from capstext.data.checks import blocks, sentence_length
from capstext.data.corpus import Corpus
from capstext.data.inputs import Input
from capstext.data.known_texts import warn_of_overlap
from capstext.data.read_options import ReadOptions
from capstext.data.units import UNITS
from capstext.data.values import are_records, as_list, is_table, plain
from capstext.errors import CapstextError, first_line
from capstext.inference.novelty import Novelty, novelty_in
from capstext.inference.released_novelty import ReleasedNovelty
from capstext.inference.shared_states import sharing_states
from capstext.metrics import Evaluation
from capstext.outputs import output_of
from capstext.outputs.output import Fields, rounded
from capstext.outputs.scores import Decisions, HeldOut, Scores
from capstext.runtime.lazy import lazy
from capstext.scoring.scorer import scorer_of
from capstext.scoring.text_vectors import small_blocks
from capstext.storage.bundle import Bundle
from capstext.storage.folder import damaged
from capstext.storage.manifest import Manifest
from capstext.storage.places import open_model
from capstext.text.bags import Floats
from capstext.text.offsets import Segment
from capstext.text.words import known_form

if TYPE_CHECKING:
    from capstext.formats.inputs import Inputs
    from capstext.scoring.explanation.explainer import Explainer
    from capstext.text.segmenter import Segmenter

_MAX_LOG_SCALE = 80  # float32 ends at about 88


class Pipeline:
    """A model's parts, ready to run. Threads may share it."""

    def __init__(self, bundle: Bundle, threads: int = 1) -> None:
        self.bundle, self.manifest, self.threads = bundle, bundle.manifest, threads
        self.unit, self.output = UNITS[bundle.manifest.task], output_of(bundle.manifest, bundle)
        self.scorer = scorer_of(bundle, threads)

    def __reduce__(self) -> tuple[Any, ...]:
        return Pipeline, (self.bundle, self.threads)

    @classmethod
    def open(cls, place: str | os.PathLike[str], threads: int = 1) -> Self:
        """Read a saved model, and check that it runs."""
        bundle = open_model(place)
        try:
            _check_scales(bundle)
            pipeline = cls(bundle, threads)
            pipeline.annotate(pipeline.inputs(["a"]))
        except (CapstextError, ImportError):
            raise
        except Exception as error:  # its files pass their checksums, but do not belong together
            raise damaged(place, f"its parts do not fit ({first_line(error)})") from error
        return pipeline

    @lazy
    def known_words(self) -> frozenset[str]:
        """Return a tagger's training words, lower-cased."""
        return frozenset(self.bundle.vocabulary.get("words", ()))

    @lazy
    def explainer(self) -> "Explainer":
        from capstext.scoring.explanation.explainer import explainer_of

        return explainer_of(self.bundle, self.scorer, self.output, self.threads)

    @lazy
    def novelty(self) -> Novelty | ReleasedNovelty | None:
        return novelty_in(self.bundle.arrays)

    @lazy
    def segmenter(self) -> "Segmenter":
        from capstext.inference.segmenters import segmenter_of

        return segmenter_of(self.bundle, self.known_words)

    def split(self, sentences: Sequence[str]) -> list[Segment]:
        """Cut raw sentences into a tagger's words."""
        return self.segmenter.whole(sentences)

    def inputs(self, given: Any) -> list[Input]:
        """Check and split the texts or sentences that a caller passed."""
        return self.unit.inputs(self._listed(given), self.split)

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
            hints=reading_hints(self.manifest),
            pretokenized=pretokenized,
            known_labels=self.output.labels,
            segmenter=self.segmenter,
            paragraphs=paragraphs,
        )

    def examples(self, given: Any) -> list[Any]:
        """Return those as the texts or token lists that are scored."""
        return self.unit.checked(self._listed(given), self.split)

    def _listed(self, given: Any) -> Any:
        if type(given) is list and given and type(given[0]) in (str, list):
            return given  # the checks below would slow a call for one text
        if isinstance(given, np.ndarray) and given.ndim == 2:
            return given
        if not is_table(given) and not are_records(given := as_list(given)):
            return given
        from capstext.formats.inputs import given_examples

        return given_examples(given, reading_hints(self.manifest))

    def decide(self, examples: Iterable[Any], least: float | None = None) -> Iterator[Decisions]:
        """Answer texts or token lists, a block at a time, abstaining below `least`.

        A tagger of spans works out its confidences here only if it must abstain.
        """
        return self._decide(examples, least, ())

    def _decide(
        self, examples: Iterable[Any], least: float | None, inputs: Sequence[Input]
    ) -> Iterator[Decisions]:
        output, done = self.output, 0
        decode = output.decode if inputs else output.decode_answers
        for block in output.in_blocks(examples):
            again = iter(block)  # only a block that is a list is read twice
            for scores in self.scorer.score(block):
                own = inputs[done : (done := done + len(scores.sizes))]
                probabilities = output.agreeing(output.probabilities(scores), own)
                decisions = decode(probabilities, scores.sizes, least)
                yield output.completed(decisions, islice(again, len(scores.sizes)))

    def annotate(
        self,
        inputs: list[Input],
        top_k: int | None = None,
        least: float | None = None,
        max_novelty: float | None = None,
    ) -> list[Fields]:
        """Return the JSON object that `predict` writes for each input."""
        if max_novelty is not None:
            return list(self._with_novelty(inputs, top_k, least, max_novelty))
        found: list[Fields] = []
        for decisions in self._decide(map(self.unit.example_in, inputs), least, inputs):
            found += self._fields(decisions, inputs[len(found) :][: len(decisions.sizes)], top_k)
        return found

    def annotate_texts(
        self, texts: Iterable[str], top_k: int | None, least: float | None
    ) -> Iterator[list[Fields]]:
        """Do so for a classifier's bare texts, by block, which spares a record for each."""
        return (self._fields(decisions, [], top_k) for decisions in self.decide(texts, least))

    def _fields(self, decisions: Decisions, inputs: list[Input], top_k: int | None) -> list[Fields]:
        block = self.output.fields(decisions, inputs)
        if not top_k:
            return block
        tops = self.output.top(decisions.probabilities, top_k)
        return [fields | {"top": top} for fields, top in zip(block, tops, strict=True)]

    def _with_novelty(
        self, inputs: list[Input], top_k: int | None, least: float | None, most: float
    ) -> Iterator[Fields]:
        output, novelty = self.output, self.novelty
        assert novelty
        for block in small_blocks(inputs, self.unit.example_in):
            texts = list(map(self.unit.example_in, block))
            scorer = sharing_states(self.scorer)
            scores = Scores.join(scorer.score(texts))
            decisions = output.decode(output.probabilities(scores), scores.sizes, least)
            shares = rounded(novelty.of(texts, scorer.featuriser, scorer.transformer))
            for fields, share in zip(self._fields(decisions, block, top_k), shares, strict=True):
                yield (output.withheld(fields) if share > most else fields) | {"novelty": share}

    def embed(self, examples: Iterable[Any]) -> Floats:
        """Return a unit vector for each text or token list, or zeros for an empty one."""
        parts = blocks(self.unit.chunks(examples), sentence_length)
        nothing = np.empty((0, self.scorer.embedding_width), np.float32)
        return np.concatenate([nothing, *map(self.scorer.embed, parts)])

    def check_options(self, top_k: int | None, least: object, max_novelty: object = None) -> None:
        """Refuse wrong options before any input is read."""
        if least is not None and not _is_share(least := plain(least)):
            raise CapstextError(f"--min-confidence takes a probability from 0 to 1, not {least!r}.")
        if max_novelty is not None:
            if not _is_share(max_novelty := plain(max_novelty)):
                raise CapstextError(
                    f"--max-novelty takes a share from 0 to 1, not {max_novelty!r}."
                )
            if not self.novelty:
                raise CapstextError(
                    f"--max-novelty needs data that this {self.unit.model_name} lacks. Only "
                    "classifiers of the fast and few-shot presets hold it. Retrain one that an "
                    "earlier release made or started, that had novelty_texts=0, or that had "
                    "fewer than five distinct texts."
                )
        if top_k:
            self.output.top(np.empty((0, 1), np.float32), top_k)

    def to_score(self, corpus: Corpus) -> Corpus:
        """Spell a corpus's labels as the model does, and warn of what would bend its scores."""
        from capstext.inference.span_reach import with_unreachable_marked

        corpus = self.output.to_score(with_unreachable_marked(corpus, self.split))
        warn_of_overlap(corpus, self.bundle.arrays, "evaluation")
        return corpus

    def evaluate(
        self, corpus: Corpus, least: float | None, *, shuffle_words: bool, raw: bool = False
    ) -> tuple[Evaluation, HeldOut]:
        """Score labelled examples as they were read, and return the scores behind that too."""
        from capstext.inference.raw_scores import raw_scores

        from_text = raw_scores(self, corpus) if raw else None
        scored = self.held_out(corpus := self.to_score(corpus))
        result = replace(self.output.evaluate(scored, least), raw=from_text)
        if shuffle_words:
            mixed = self.output.evaluate(self.held_out(corpus, shuffled=True))
            result = replace(result, shuffled_accuracy=mixed.accuracy)
        return result, scored

    def held_out(self, corpus: Corpus, *, shuffled: bool = False) -> HeldOut:
        """Score labelled examples, perhaps with the words that the model reads in random order."""
        corpus = corpus.shuffled(self.scorer.featuriser.words_read) if shuffled else corpus
        tokens = self.unit.tokens(corpus.inputs)
        unseen = np.array([known_form(token) not in self.known_words for token in tokens])
        scores = Scores.join(self.scorer.score(corpus.inputs))
        truth, rows = corpus.row_answers(), corpus.source_rows
        scored = HeldOut(scores, truth, unseen if tokens else None, rows)
        return self.output.with_checks(scored, corpus)


def _check_scales(bundle: Bundle) -> None:
    """Refuse a scale that rounds to zero or infinity, since explanations divide by it."""
    for name, array in bundle.arrays.items():
        if name.endswith(".log_scale") and not abs(array.item()) < _MAX_LOG_SCALE:
            raise ValueError(f"{name} is out of range")


def _is_share(value: object) -> bool:
    return isinstance(value, int | float) and 0 <= value <= 1


def reading_hints(manifest: Manifest) -> ReadOptions:
    """Return the layout of a model's training data, which guides how new data is read."""
    labels = manifest.labels if manifest.multi_label else ()
    return ReadOptions(task=manifest.task, label_set=labels, **manifest.columns.model_dump())
