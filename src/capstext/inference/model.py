"""The trained model that every interface wraps."""

import os
from collections.abc import Container, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from capstext.config import Task
from capstext.data.corpus import Label, read_options
from capstext.errors import CapstextError
from capstext.inference.calibration import probabilities
from capstext.inference.decisions import (
    check_min_confidence,
    decide,
    decide_sets,
    labels_or_none,
    ranked,
)
from capstext.inference.inputs import (
    checked_sentences,
    checked_texts,
    checked_token,
    sentences_with_texts,
)
from capstext.inference.recall import known_words, reading_hints
from capstext.inference.scorer import Scorer
from capstext.storage.bundle import Bundle
from capstext.storage.folder import as_path, write_model
from capstext.text.bags import Floats, Integers

if TYPE_CHECKING:
    from capstext.inference.explanation.explainer import Explainer
    from capstext.inference.explanation.results import Explanation
    from capstext.inference.records import Predictor
    from capstext.metrics import Evaluation


class Model:
    """A classifier or tagger, from `capstext.train` or `capstext.load`.

    A classifier takes a list of texts. A tagger takes a list of token lists, or of raw sentences.
    Results do not depend on what else is in the list, and threads may share a model.
    """

    def __init__(self, bundle: Bundle, threads: int = 1) -> None:
        self._bundle = bundle
        self._manifest = bundle.manifest
        self._threads = threads
        self._scorer = Scorer(bundle, threads)

    def __reduce__(self) -> tuple[Any, ...]:
        return Model, (self._bundle, self._threads)

    def __repr__(self) -> str:
        kind = "tagger" if self.task == "tag" else "classifier"
        return f"<capstext {self._manifest.config.arch} {kind} with {len(self.labels)} labels>"

    @property
    def task(self) -> Task:
        return self._manifest.task

    @property
    def labels(self) -> list[Label]:
        """The labels or tags, in the order of the columns of `predict_proba`."""
        return list(self._manifest.labels)

    def predict(self, texts: Iterable[Any], *, min_confidence: float | None = None) -> list[Any]:
        """A label or a list of labels per text, or a list of tags per sentence.

        A label below `min_confidence` becomes None, or is left out of a text's list.
        """
        check_min_confidence(min_confidence)
        results: list[Any] = []
        for shares, sizes in self._predict_blocks(texts):
            if rule := self._manifest.multi_label:
                sets = ranked(shares, decide_sets(shares, sizes, rule, min_confidence))
                results += ([self._manifest.labels[n] for n in numbers] for numbers in sets)
                continue
            best, confidences = decide(shares, sizes, self._manifest)
            labels = labels_or_none(best, confidences, self._manifest, min_confidence)
            results += _per_sentence(labels, sizes) if self.task == "tag" else labels
        return results

    def predict_proba(self, texts: Iterable[Any]) -> Any:
        """An array [texts, labels], or a list of arrays [words, tags]."""
        parts = list(self._predict_blocks(texts))
        if self.task == "tag":
            return [rows for shares, sizes in parts for rows in _per_sentence(shares, sizes)]
        nothing = np.empty((0, len(self.labels)), np.float32)
        return np.concatenate([nothing, *(shares for shares, _ in parts)])

    def explain(
        self, texts: Iterable[Any], *, against: Label | None = None, token: int | None = None
    ) -> "list[Explanation]":
        """For each input, how much each word counted, and the contrast with another label.

        `against` is the runner-up by default. A tagger explains the word at `token`, counted from
        0, or else each sentence's least certain word.
        """
        from capstext.inference.explanation.display import Explanations

        if self.task == "classify":
            if token is not None:
                raise CapstextError("--token picks a tagger's word, but this is a classifier.")
            return Explanations(self._explainer.of_texts(checked_texts(texts), against))
        sentences, raw = sentences_with_texts(texts, self._split)
        tokens = None if token is None else checked_token(token, sentences)
        return Explanations(self._explainer.of_sentences(raw, sentences, tokens, against))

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
    ) -> "Evaluation":
        """Score labelled data, given in any form that `capstext.train` takes."""
        from capstext.formats.labelled import read_corpus
        from capstext.inference.evaluation import (
            HeldOut,
            evaluate,
            shuffled,
            warn_of_overlap,
            with_model_labels,
        )

        check_min_confidence(min_confidence)
        options = read_options(
            task, text_column, label_column, tag_column, sheet, encoding, label_separator
        )
        corpus = read_corpus(data, labels, options=options, hints=reading_hints(self._manifest))
        corpus = with_model_labels(corpus, self._manifest)
        warn_of_overlap(corpus, self._bundle.arrays["text_hashes"], "evaluation")
        scored = HeldOut.of(corpus, self._scorer, self._known_words)
        result = evaluate(scored, self._manifest, min_confidence)
        if not shuffle_words:
            return result
        mixed = HeldOut.of(shuffled(corpus, self._scorer.featuriser), self._scorer, ())
        return replace(result, shuffled_accuracy=evaluate(mixed, self._manifest).accuracy)

    def save(self, folder: str | os.PathLike[str]) -> None:
        """Write the model to a folder that is new, empty, or holds an older model."""
        write_model(self._bundle, as_path(folder))

    # Every name without an underscore is promised to users, so the edges use these.

    def _predictor(self, top_k: int | None, min_confidence: float | None) -> "Predictor":
        from capstext.inference.records import Predictor

        return Predictor(self._manifest, self._scorer, top_k, min_confidence)

    @cached_property
    def _explainer(self) -> "Explainer":
        from capstext.inference.explanation.explainer import Explainer

        return Explainer(self._bundle, self._scorer, self._threads)

    @cached_property
    def _known_words(self) -> Container[str]:
        return known_words(self._bundle)

    def _predict_blocks(self, inputs: Iterable[Any]) -> Iterator[tuple[Floats, Integers]]:
        tagging = self.task == "tag"
        checked = checked_sentences(inputs, self._split) if tagging else checked_texts(inputs)
        for scores in self._scorer.score(checked):
            yield probabilities(scores, self._manifest), scores.sizes

    def _split(self, sentence: str) -> list[str]:
        from capstext.text.sentences import split_tokens

        return split_tokens(sentence, self._known_words)


def _per_sentence(rows: Any, sizes: Integers) -> Iterator[Any]:
    start = 0
    for size in sizes.tolist():
        yield rows[start : start + size]
        start += size
