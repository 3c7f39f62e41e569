"""The trained model, as Python programs see it. Each public name here is a promise."""

import os
from collections.abc import Iterable, Sequence
from contextlib import ExitStack
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from capstext.components.component import PredictionOptions
from capstext.config.effort import DEFAULT_EFFORT, Effort
from capstext.data.entry import Entries, Entry, as_entries
from capstext.data.inputs import Input
from capstext.data.labels import Label
from capstext.data.read_options import ReadOptions, UsersTask, read_options
from capstext.data.user_types import ColumnName, FilePath, Labels, TextData, Texts
from capstext.data.values import plain
from capstext.errors import CapstextError
from capstext.inference.explaining import ExplainedTargets, explain_targets
from capstext.inference.pipeline import Pipeline
from capstext.inference.scores import ScoresEntry, leading_scores
from capstext.outputs.output import Fields
from capstext.outputs.scores import Prediction
from capstext.outputs.targets import SeveralTargets
from capstext.paths import as_path
from capstext.runtime.keywords import naming_keywords
from capstext.storage.bundle import Bundle
from capstext.storage.folder import write_model
from capstext.text.bags import Floats
from capstext.text.printable import some_of

if TYPE_CHECKING:
    from capstext.scoring.explanation.results import Explanation


class Model:
    """A classifier or tagger. Get one from `capstext.train` or `capstext.load`.

    A classifier takes a list of texts. A tagger takes a list of token lists, or of raw sentences.
    Either also takes a column or a table. Results do not depend on what else is in the list, and
    threads may share a model.

    Args:
        source: The trained parts, which `train` and `load` supply.
        threads: How many threads each call may use.
        effort: How much of a model of several parts reads a text, unless a call says.

    Examples:
        >>> import capstext
        >>> model = capstext.load("messages")
        >>> model.task, model.labels
        ('classify', ['account', 'billing', 'delivery', 'praise'])
        >>> model.validation.accuracy > 0.5
        True
    """

    def __init__(
        self, source: Bundle | Pipeline, threads: int = 1, effort: Effort = DEFAULT_EFFORT
    ) -> None:
        if isinstance(source, Bundle):
            source = Pipeline(source, threads, effort=effort)
        self._pipeline = source

    def __reduce__(self) -> tuple[type["Model"], tuple[Bundle, int, Effort]]:
        return Model, (self._pipeline.bundle, self._pipeline.threads, self._pipeline.effort)

    def __repr__(self) -> str:
        manifest = self._pipeline.manifest
        targets = list(self._pipeline.targets)
        answers = "numbers" if manifest.number else f"{len(manifest.labels):,} labels"
        facts = [
            f"targets {some_of(targets)}" if targets else answers,
            f"{self._saved_bytes() / 1e6:,.1f} MB",
        ]
        if manifest.validation and not targets:
            facts.append(f"held-out {leading_scores(manifest.validation)}")
        if manifest.blend and self._pipeline.effort != DEFAULT_EFFORT:
            facts.append(f"at effort {self._pipeline.effort}")
        kind = "regressor" if self.task == "regress" else self._pipeline.unit.model_name
        return f"<capstext {manifest.preset} {kind}: {', '.join(facts)}>"

    def _saved_bytes(self) -> int:
        bundle = self._pipeline.bundle
        # At the effort "quick", the other parts are not even read.
        parts = [bundle] if self._pipeline.effort == "quick" else [bundle, *bundle.later_parts]
        return sum(component.size for part in parts for component in part.components)

    @property
    def task(self) -> UsersTask:
        """One of "classify", "regress" and "tag"."""
        return self._pipeline.output.users_task

    @property
    def labels(self) -> Any:
        """The labels or tags, in the order of the columns of `predict_proba`.

        A model of numbers has none. With several targets, each has its list, by its name.
        """
        if targets := self._of_each_target():
            return Entry({name: target.labels for name, target in targets.items()})
        manifest = self._pipeline.manifest
        return [] if manifest.number else list(manifest.labels)

    def _of_each_target(self) -> "dict[str, Model]":
        return {name: Model(own) for name, own in self._pipeline.targets.items()}

    @property
    def validation(self) -> Entry | None:
        """The held-out scores that training printed, or None if nothing was held out.

        With several targets, each has its own, by its name.
        """
        if targets := self._of_each_target():
            return Entry({name: target.validation for name, target in targets.items()})
        scores = self._pipeline.manifest.validation
        if not scores:
            return None
        return ScoresEntry.of_validation(scores, self._pipeline.unit.rows_name)

    @naming_keywords
    def predict(
        self,
        texts: Texts,
        *,
        min_confidence: float | None = None,
        max_novelty: float | None = None,
        effort: Effort | None = None,
    ) -> list[Prediction | list[Prediction]]:
        """Label texts, or tag sentences.

        Args:
            texts: Texts, or a tagger's token lists or raw sentences.
            min_confidence: A less likely label becomes None, or is left out of a text's list.
            max_novelty: So does any label of a text whose novelty, from 0 to 1, is above this.
            effort: "quick", "balanced" or "best", in place of the one that it was loaded with.

        Returns:
            A label, a list of labels or a number for each text, or a list of tags for each
            sentence. With several targets, a dictionary of their answers for each text.

        Examples:
            >>> model = capstext.load("messages")
            >>> model.predict(["I forgot my password", "Where is my parcel?"])
            ['account', 'delivery']
            >>> model.predict(["The parcel, the invoice or the password"], min_confidence=0.99)
            [None]
        """
        pipeline = self._pipeline.at(effort)
        if max_novelty is not None:
            found = self.annotate(texts, None, min_confidence, max_novelty, effort=effort)
            return [pipeline.output.summary(fields)[0] for fields in found]
        options = PredictionOptions(min_confidence=min_confidence)
        pipeline.check_options(options)
        predictions: list[Prediction | list[Prediction]] = []
        decide = partial(pipeline.decide, options=options)
        for block in pipeline.paced(decide, pipeline.examples(texts)):
            predictions += pipeline.unit.grouped(block.answers, block.sizes)
        return predictions

    @naming_keywords
    def predict_proba(
        self, texts: Texts, *, effort: Effort | None = None
    ) -> Floats | list[Floats] | Entry:
        """Give the probability of every label, in the order of `labels`.

        Args:
            texts: Texts, or a tagger's token lists or raw sentences.
            effort: As for `predict`.

        Returns:
            An array [texts, labels], or for a tagger a list of arrays [words, tags]. With
            several targets, an array for each that has labels, by its name.

        Examples:
            >>> capstext.load("messages").predict_proba(["I forgot my password"]).shape
            (1, 4)
        """
        pipeline = self._pipeline.at(effort)
        pipeline.output.check_has_probabilities("predict_proba")
        # The empty arrays give the result its shape when there are no texts.
        rows = [np.empty((0, len(pipeline.output.labels)), np.float32)]
        sizes = [np.empty(0, int)]
        for scores in pipeline.paced(pipeline.scorer.score, pipeline.examples(texts)):
            rows.append(pipeline.output.reported_probabilities(scores))
            sizes.append(scores.sizes)
        if isinstance(pipeline.output, SeveralTargets):
            return Entry(pipeline.output.by_target(np.concatenate(rows)))
        probabilities: Floats | list[Floats]
        probabilities = pipeline.unit.grouped(np.concatenate(rows), np.concatenate(sizes))
        return probabilities

    @naming_keywords
    def annotate(
        self,
        texts: Texts,
        top_k: int | None = None,
        min_confidence: float | None = None,
        max_novelty: float | None = None,
        *,
        effort: Effort | None = None,
    ) -> list[Entry]:
        """Predict, with confidences and all else that `capstext predict` writes.

        Args:
            texts: Texts, or a tagger's token lists or raw sentences.
            top_k: Add `top`, which lists this many of a classifier's likeliest labels.
            min_confidence: As for `predict`.
            max_novelty: As for `predict`. It also adds each text's `novelty`.
            effort: As for `predict`.

        Returns:
            A dictionary for each input, whose keys are also attributes.

        Examples:
            >>> (found,) = capstext.load("messages").annotate(["I forgot my password"], top_k=2)
            >>> found.label, len(found.top)
            ('account', 2)
        """
        pipeline = self._pipeline.at(effort)
        options = _checked_options(pipeline, top_k, min_confidence, max_novelty)
        return Entries(map(as_entries, _annotated(pipeline, texts, options)))

    @naming_keywords
    def annotate_frame(
        self,
        frame: Texts,
        *,
        top_k: int | None = None,
        min_confidence: float | None = None,
        max_novelty: float | None = None,
        effort: Effort | None = None,
    ) -> Any:
        """Predict, and add the columns that `capstext predict` writes in CSV to a copy of a frame.

        Args:
            frame: A table of pandas, Polars or Arrow, or one of its columns; or a Hugging Face
                data set, a dictionary of columns or a list of records.
            top_k: Add `label_1`, `confidence_1` and so on, for this many of the likeliest labels.
            min_confidence: As for `predict`.
            max_novelty: As for `predict`. It also adds each text's `novelty`.
            effort: As for `predict`.

        Returns:
            A table of the same kind, with the same rows and index. A classifier adds
            `predicted_label` and `confidence`.

        Examples:
            >>> import pandas as pd
            >>> frame = pd.DataFrame({"text": ["I forgot my password"]}, index=[7])
            >>> capstext.load("messages").annotate_frame(frame).loc[7, "predicted_label"]
            'account'
        """
        from capstext.formats.inputs import frame_examples
        from capstext.writers.frames import UsersFrame

        pipeline = self._pipeline.at(effort)
        options = _checked_options(pipeline, top_k, min_confidence, max_novelty)
        hints = pipeline.hints
        given = UsersFrame(frame)
        found = frame_examples(given.table, hints)
        predictions = list(_annotated(pipeline, found.examples, options))
        return given.with_predictions(found, predictions, hints, pipeline.added_columns(options))

    @naming_keywords
    def explain(
        self,
        texts: Texts,
        *,
        against: Label | None = None,
        token: int | None = None,
        effort: Effort | None = None,
    ) -> "list[Explanation] | list[ExplainedTargets]":
        """Say how much each word counted for a prediction, and against another label.

        Args:
            texts: Texts, or a tagger's token lists or raw sentences.
            against: The label to contrast with. By default, the runner-up.
            token: The word whose tag to explain, from 0. By default, the least certain one.
            effort: As for `predict`.

        Returns:
            An explanation for each input, which a notebook shows shaded. With several targets, a
            dictionary of them for each input.

        Examples:
            >>> model = capstext.load("messages")
            >>> (explanation,) = model.explain(["I forgot my password"], against="billing")
            >>> max(explanation.words, key=lambda word: word.contrast).text
            'password'
        """
        pipeline = self._pipeline.at(effort)
        if pipeline.targets:
            return explain_targets(pipeline, pipeline.inputs(texts), against, token)
        return pipeline.explainer.explain(pipeline.inputs(texts), against, token)

    @naming_keywords
    def evaluate(
        self,
        data: TextData,
        labels: Labels | None = None,
        *,
        against: "Model | FilePath | None" = None,
        shuffle_words: bool = False,
        min_confidence: float | None = None,
        task: UsersTask | None = None,
        text_column: ColumnName | Sequence[ColumnName] | None = None,
        feature_column: ColumnName | Sequence[ColumnName] | None = None,
        label_column: ColumnName | Sequence[ColumnName] | None = None,
        tag_column: ColumnName | Sequence[ColumnName] | None = None,
        label_separator: str | None = None,
        sheet: str | int | None = None,
        encoding: str | None = None,
        input_format: str | None = None,
        raw: bool = False,
        effort: Effort | None = None,
    ) -> Entry:
        """Score the model on labelled data. It looks first for the columns that it learned from.

        Args:
            data: A path, several paths or a table. With `labels`, texts or token lists.
            labels: A label, or a list of labels or tags, for each example.
            against: Another model or its folder, such as an older one, to compare with.
            shuffle_words: Also score each text with its words in random order.
            min_confidence: Add this threshold to the table `coverage`.
            task: "classify", "regress" or "tag", which must be the model's own.
            text_column: The column of texts or words, by name or by number from 1, or several.
            feature_column: The columns of the model's features, if they have other names here.
            label_column: The column of labels. Of several targets, those to score.
            tag_column: The column of tags, or several.
            label_separator: What divides a text's several labels.
            sheet: The Excel sheet, or one split of a JSON file.
            encoding: The files' encoding, such as "cp1251".
            input_format: The files' format, such as "csv" or "conll".
            raw: Also score a tagger from a treebank's text, which it splits itself.
            effort: As for `predict`.

        Returns:
            The fields of `capstext evaluate --json`, as keys and as attributes. The comparison
            with another model is in `against`. With several targets, each has its own, by its name.

        Examples:
            >>> model = capstext.load("messages")
            >>> texts = ["I forgot my password", "Where is my parcel?"]
            >>> model.evaluate(texts, ["account", "billing"]).accuracy
            0.5
        """
        from capstext.inference.evaluation import check_one_target, evaluate_data, evaluate_targets

        pipeline = self._pipeline.at(effort)
        other = None if against is None else _pipeline_to_compare(against, pipeline, effort)
        options = read_options(
            task=task,
            text_column=text_column,
            feature_column=feature_column,
            label_column=label_column,
            tag_column=tag_column,
            sheet=sheet,
            encoding=encoding,
            label_separator=label_separator,
            input_format=input_format,
        )
        asked: dict[str, Any] = {
            "options": options,
            "other": other,
            "min_confidence": min_confidence,
            "shuffle_words": shuffle_words,
            "raw": raw,
        }
        entry_of = partial(ScoresEntry.of_evaluation, rows_name=pipeline.unit.rows_name)
        if pipeline.targets:
            results = evaluate_targets(pipeline, data, labels, **asked)
            return Entry({name: entry_of(*own) for name, own in results.items()})
        check_one_target(options)
        return entry_of(*evaluate_data(pipeline, data, labels, **asked))

    @naming_keywords
    def suggest(self, pool: Texts | FilePath, count: int = 100) -> list[Entry]:
        """Choose the texts that are most worth labelling next.

        Args:
            pool: Unlabelled texts, as a list, a table or a file's path.
            count: How many to choose.

        Returns:
            A dictionary for each, whose keys are also attributes: `text`, `suggested`,
            `confidence`, its `row` as a person counts, and its `index` in the pool, from 0. A
            number has `low` and `high` in place of a confidence, and `targets` has those figures
            for each of several. A row of several columns has their cells in `columns`.

        Examples:
            >>> pool = ["I forgot my password", "Is the shop open?", "My parcel is late"]
            >>> chosen = capstext.load("messages").suggest(pool, count=2)
            >>> [each.text == pool[each.index] for each in chosen]
            [True, True]
        """
        from capstext.inference.suggestion.choice import choose
        from capstext.inference.suggestion.entries import entry_of

        pipeline = self._pipeline
        with ExitStack() as files:
            inputs: Iterable[Input]
            if isinstance(pool, str | os.PathLike):
                inputs = files.enter_context(pipeline.open_inputs(as_path(pool), ReadOptions()))
            else:
                inputs = pipeline.inputs(pool)
            return Entries(entry_of(pipeline, choice) for choice in choose(pipeline, inputs, count))

    @naming_keywords
    def embed(self, texts: Texts) -> Floats:
        """Turn texts into vectors, for search and clustering.

        Args:
            texts: Texts, or a tagger's token lists or raw sentences.

        Returns:
            An array [texts, dimensions]. Each row has length 1, or is zeros for an empty text.

        Examples:
            >>> texts = ["I forgot my password", "Reset my password", "Where is my parcel?"]
            >>> first, alike, unlike = capstext.load("messages").embed(texts)
            >>> print(first @ alike > first @ unlike)
            True
        """
        return self._pipeline.embed(self._pipeline.examples(texts))

    @naming_keywords
    def save(self, folder: FilePath) -> None:
        """Write the model, for `capstext.load` and the commands.

        Args:
            folder: A folder that is new, is empty, or holds a model to replace.

        Examples:
            >>> capstext.load("messages").save("copy")
            >>> capstext.load("copy")
            <capstext fast classifier: 4 labels, ... MB, held-out accuracy ...%>
        """
        write_model(self._pipeline.bundle, as_path(folder))


def _checked_options(
    pipeline: Pipeline, top_k: int | None, min_confidence: float | None, max_novelty: float | None
) -> PredictionOptions:
    if top_k is not None:
        top_k = plain(top_k)
        if type(top_k) is not int or top_k < 1:
            raise CapstextError(f"top_k must be 1 or more, not {top_k!r}.")
    options = PredictionOptions(top_k, min_confidence, max_novelty)
    pipeline.check_options(options)
    return options


def _annotated(pipeline: Pipeline, texts: object, options: PredictionOptions) -> Iterable[Fields]:
    return pipeline.paced(partial(pipeline.annotate, options=options), pipeline.inputs(texts))


def _pipeline_to_compare(against: object, own: Pipeline, effort: Effort | None) -> Pipeline:
    """Take a loaded model at its own effort, and a folder at ours, unless one is asked for."""
    if isinstance(against, Model):
        return pipeline_of(against).at(effort)
    if not isinstance(against, str | os.PathLike):
        raise CapstextError(f"against takes a model or its folder, not {type(against).__name__}.")
    return Pipeline.open(against, own.threads, effort or own.effort)


def pipeline_of(model: Model) -> Pipeline:
    """Give capstext's own code the parts of a user's model, which are promised to no one."""
    return model._pipeline
