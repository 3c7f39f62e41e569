"""The component that gives each word its lemma, from its spelling and the network's tag."""

from functools import cache
from itertools import chain
from typing import Annotated

import numpy as np
from pydantic import BaseModel, Field

from capstext.components.component import Batch, Component
from capstext.components.kit import KitPart
from capstext.components.labeller import Labeller
from capstext.data.columns import BLANK, split_tag
from capstext.data.corpus import Corpus
from capstext.outputs.scores import Checks, Prediction, Scores
from capstext.storage.component_files import ComponentFiles
from capstext.text.bags import Integers, spans
from capstext.text.lemmas import CASINGS, Lemmatiser
from capstext.text.memo import memoised
from capstext.text.words import visible

NAME = "lemmas"
_FILE = "lemmas.json"
_REMEMBERED_WORDS = 200_000

KIT_PART = KitPart(module="lemmas", tables=lambda saved: saved.files[_FILE], fills_open_column=True)

_Edit = Annotated[str, Field(pattern=r"^[^\t]*\t[^\t]*$")]


class LemmaTables(BaseModel, defer_build=True):
    """What the component saves. `Lemmatiser` explains each table."""

    words: dict[str, str]
    lemmas: dict[str, list[str]]
    casings: dict[str, Annotated[str, Field(pattern=f"^({'|'.join(CASINGS)})$")]]
    heads: dict[str, dict[_Edit, float]]
    tails: dict[str, dict[_Edit, float]]
    odds: tuple[float, float, float]
    dotless: bool = False


def save(tables: LemmaTables) -> ComponentFiles:
    return ComponentFiles(NAME, {_FILE: tables.model_dump_json().encode()})


def read(saved: ComponentFiles) -> LemmaTables:
    return LemmaTables.model_validate_json(saved.files[_FILE])


def load(saved: ComponentFiles, labeller: Labeller) -> "Lemmas":
    return Lemmas(Lemmatiser(**dict(read(saved))), labeller)


class Lemmas(Component):
    """Puts each word's lemma into its tag, in the place of the lemma's column."""

    def __init__(self, lemmatiser: Lemmatiser, labeller: Labeller) -> None:
        manifest = labeller.manifest
        self._lemmatiser = lemmatiser
        self._output = labeller.output
        (self._column,) = manifest.open_columns
        place = manifest.columns.tag_columns.index(self._column)
        # For each of the network's tags, what stands before the lemma and what stands after.
        self._around: dict[str, tuple[str, str]] = {}
        for tag in map(str, manifest.labels):
            values = split_tag(tag, manifest.label_columns) if manifest.label_columns else []
            before = "".join(f"{value} " for value in values[:place])
            after = "".join(f" {value}" for value in values[place:])
            self._around[tag] = before, after
        self._whole_tag = memoised(self._with_lemma, _REMEMBERED_WORDS)

    def annotate(self, batch: Batch) -> None:
        decisions = batch.decisions
        words = chain.from_iterable(batch.examples)
        tags = map(self._whole_tag, words, decisions.answers, _are_first(decisions.sizes))
        batch.decisions = decisions._replace(answers=list(tags))

    def evaluate(self, gold: Corpus, scores: Scores) -> Checks:
        labels = self._output.labels
        tags = (str(labels[best]) for best in self._output.logits(scores).argmax(1))
        guesses = map(cache(self._lemma), chain(*gold.inputs), tags, _are_first(scores.sizes))
        truth = chain(*gold.open_columns[self._column])
        right = [
            np.nan if true is None else true == guess
            for true, guess in zip(truth, guesses, strict=True)
        ]
        return {self._column: np.array(right, np.float32)}

    def _lemma(self, word: str, tag: str, is_first: bool) -> str:
        return self._lemmatiser.lemma(" ".join(visible(word).split()), tag, is_first) or BLANK

    def _with_lemma(self, word: str, tag: Prediction, is_first: bool) -> Prediction:
        if tag is None:  # the model abstained
            return None
        before, after = self._around[str(tag)]
        return before + self._lemma(word, str(tag), is_first) + after


def _are_first(sizes: Integers) -> list[bool]:
    """Say of each word, in sentences of these sizes, whether it starts its own."""
    places = spans(np.zeros_like(sizes), sizes)
    return list((places == 0).tolist())
