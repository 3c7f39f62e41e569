"""The trained model, as Python programs see it. Each public name here is a promise."""

import os
from collections.abc import Iterable, Sequence
from contextlib import ExitStack
from typing import TYPE_CHECKING, Any

import numpy as np

from capstext.components.component import PredictionOptions
from capstext.config import Task
from capstext.data.entry import Entry, as_entries
from capstext.data.labels import Label
from capstext.data.read_options import ReadOptions, read_options
from capstext.data.values import plain
from capstext.errors import CapstextError
from capstext.inference.pipeline import Pipeline, reading_hints
from capstext.metrics import Evaluation
from capstext.paths import as_path
from capstext.runtime.keywords import naming_keywords
from capstext.storage.bundle import Bundle
from capstext.storage.folder import write_model

if TYPE_CHECKING:
    from capstext.scoring.explanation.results import Explanation


class Model:
    """A classifier or tagger. Get one from `capstext.train` or `capstext.load`.

    A classifier takes a list of texts. A tagger takes a list of token lists, or of raw sentences.
    Results do not depend on what else is in the list, and threads may share a model.
    """

    def __init__(self, source: Bundle | Pipeline, threads: int = 1) -> None:
        self._pipeline = source if isinstance(source, Pipeline) else Pipeline(source, threads)

    def __reduce__(self) -> tuple[Any, ...]:
        return Model, (self._pipeline.bundle, self._pipeline.threads)

    def __repr__(self) -> str:
        arch, kind = self._pipeline.manifest.config.arch, self._pipeline.unit.model_name
        return f"<capstext {arch} {kind} with {len(self.labels)} labels>"

    @property
    def task(self) -> Task:
        return self._pipeline.manifest.task

    @property
    def labels(self) -> list[Label]:
        """List the labels or tags, in the order of the columns of `predict_proba`."""
        return list(self._pipeline.manifest.labels)

    @property
    def validation(self) -> Entry | None:
        """Return the held-out scores that training printed, or None if nothing was held out."""
        scores = self._pipeline.manifest.validation
        return as_entries(scores.model_dump(mode="json")) if scores else None

    @naming_keywords
    def predict(
        self,
        texts: Iterable[Any],
        *,
        min_confidence: float | None = None,
        max_novelty: float | None = None,
    ) -> list[Any]:
        """Return a label or a list of labels per text, or a list of tags per sentence.

        A label below `min_confidence` becomes None, or is left out of a text's list. So does
        any label of a text whose novelty is above `max_novelty`.
        """
        pipeline, unit = self._pipeline, self._pipeline.unit
        if max_novelty is not None:
            found = self.annotate(texts, min_confidence=min_confidence, max_novelty=max_novelty)
            return [pipeline.output.summary(fields)[0] for fields in found]
        options = PredictionOptions(min_confidence=min_confidence)
        pipeline.check_options(options)
        blocks = pipeline.decide(pipeline.examples(texts), options)
        return [answer for block in blocks for answer in unit.grouped(block.answers, block.sizes)]

    @naming_keywords
    def annotate(
        self,
        texts: Iterable[Any],
        top_k: int | None = None,
        min_confidence: float | None = None,
        max_novelty: float | None = None,
    ) -> list[Entry]:
        """Return each input's JSON fields from `capstext predict`, as attributes and as keys."""
        pipeline = self._pipeline
        if top_k is not None and (type(top_k := plain(top_k)) is not int or top_k < 1):
            raise CapstextError(f"top_k must be 1 or more, not {top_k!r}.")
        options = PredictionOptions(top_k, min_confidence, max_novelty)
        pipeline.check_options(options)
        found = pipeline.annotate(pipeline.inputs(texts), options)
        return list(map(as_entries, found))

    @naming_keywords
    def suggest(self, pool: Any, count: int = 100) -> list[Entry]:
        """Choose the texts most worth labelling next, from a list, a data frame or a file's path.

        Each has `text`, `suggested`, `confidence`, its `row` as a person counts, and its `index`
        among the pool's texts, from 0.
        """
        from capstext.inference.suggestion import choose, entry_of

        pipeline = self._pipeline
        with ExitStack() as files:
            if isinstance(pool, str | os.PathLike):
                pool = files.enter_context(pipeline.open_inputs(as_path(pool), ReadOptions()))
            else:
                pool = pipeline.inputs(pool)
            return [entry_of(pipeline, choice) for choice in choose(pipeline, pool, count)]

    @naming_keywords
    def predict_proba(self, texts: Iterable[Any]) -> Any:
        """Return an array [texts, labels], or a list of arrays [words, tags]."""
        pipeline, unit = self._pipeline, self._pipeline.unit
        rows, sizes = [np.empty((0, len(self.labels)), np.float32)], list[Any]([np.empty(0, int)])
        for scores in pipeline.scorer.score(pipeline.examples(texts)):
            rows.append(pipeline.output.reported_probabilities(scores))
            sizes.append(scores.sizes)
        return unit.grouped(np.concatenate(rows), np.concatenate(sizes))

    @naming_keywords
    def embed(self, texts: Iterable[Any]) -> Any:
        """Return an array [texts, dimensions] of unit vectors, for search and clustering."""
        return self._pipeline.embed(self._pipeline.examples(texts))

    @naming_keywords
    def explain(
        self, texts: Iterable[Any], *, against: Label | None = None, token: int | None = None
    ) -> "list[Explanation]":
        """Say for each input how much each word counted, and the contrast with another label.

        `against` is the runner-up by default. A tagger explains the word at `token`, counted from
        0, or else each sentence's least certain word.
        """
        return self._pipeline.explainer.explain(self._pipeline.inputs(texts), against, token)

    @naming_keywords
    def evaluate(
        self,
        data: Any,
        labels: Any = None,
        *,
        shuffle_words: bool = False,
        min_confidence: float | None = None,
        task: Task | None = None,
        text_column: str | Sequence[str] | None = None,
        label_column: str | None = None,
        tag_column: str | Sequence[str] | None = None,
        label_separator: str | None = None,
        sheet: str | None = None,
        encoding: str | None = None,
        input_format: str | None = None,
        raw: bool = False,
    ) -> Evaluation:
        """Score labelled data, given in any form that `capstext.train` takes.

        With `raw`, a tagger is also scored from a treebank's text, which it splits itself.
        """
        from capstext.formats.labelled import read_corpus

        pipeline = self._pipeline
        pipeline.check_options(PredictionOptions(min_confidence=min_confidence))
        options = read_options(
            task,
            text_column,
            label_column,
            tag_column,
            sheet,
            encoding,
            label_separator,
            input_format=input_format,
        )
        hints = reading_hints(pipeline.manifest)
        corpus = read_corpus(data, labels, options=options, hints=hints)
        return pipeline.evaluate(corpus, min_confidence, shuffle_words=shuffle_words, raw=raw)[0]

    @naming_keywords
    def save(self, folder: str | os.PathLike[str]) -> None:
        """Write the model to a folder that is new, empty, or holds an older model."""
        write_model(self._pipeline.bundle, as_path(folder))


def pipeline_of(model: Model) -> Pipeline:
    """Give capstext's own code the parts of a user's model, which are promised to no one."""
    return model._pipeline
