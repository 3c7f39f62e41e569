"""Tags with a lemma. The network gives the other columns, and the lemma follows from those."""

from collections.abc import Iterable
from dataclasses import replace
from functools import cache
from itertools import chain
from typing import Annotated, Any

import numpy as np
from pydantic import BaseModel, Field

from capstext.data.columns import BLANK, lemma_place, split_tag, with_lemmas_apart
from capstext.data.corpus import Corpus
from capstext.data.labels import Label
from capstext.metrics import Evaluation
from capstext.outputs.joint_tags import JointTags
from capstext.outputs.output import Fields
from capstext.outputs.scores import Decisions, HeldOut, Outcomes
from capstext.runtime.lazy import lazy
from capstext.storage.bundle import Bundle
from capstext.storage.manifest import Manifest
from capstext.text.bags import Floats, Integers, spans
from capstext.text.lemmas import CASINGS, Lemmatiser
from capstext.text.memo import memoised
from capstext.text.words import visible

_Edit = Annotated[str, Field(pattern=r"^[^\t]*\t[^\t]*$")]


class _Tables(BaseModel, defer_build=True):
    """The shape of lemmas.json, which `Lemmatiser` explains."""

    words: dict[str, str]
    lemmas: dict[str, list[str]]
    casings: dict[str, Annotated[str, Field(pattern=f"^({'|'.join(CASINGS)})$")]]
    heads: dict[str, dict[_Edit, float]]
    tails: dict[str, dict[_Edit, float]]
    odds: tuple[float, float, float]
    dotless: bool = False


class Lemmas(JointTags):
    name = "lemmas"

    def __init__(self, manifest: Manifest, bundle: Bundle | None = None) -> None:
        super().__init__(manifest, bundle)
        self._tables, self._place = bundle and bundle.lemmas_json, lemma_place(self.names) or 0
        self._whole_tag = memoised(self._with_lemma, 200_000)

    @classmethod
    def claim(cls, draft: Manifest, corpus: Corpus, earlier: Manifest | None) -> Fields | None:
        return {} if draft.has_lemmas else None

    @lazy
    def _lemmatiser(self) -> Lemmatiser:
        assert self._tables
        return Lemmatiser(**dict(_Tables.model_validate_json(self._tables)))

    def _lemma(self, word: str, tag: str, is_first: bool) -> str:
        return self._lemmatiser.lemma(" ".join(visible(word).split()), tag, is_first) or BLANK

    def _with_lemma(self, word: str, tag: str | None, is_first: bool) -> str | None:
        if tag is None:
            return None
        before, after = self._around_lemma[tag]
        return before + self._lemma(word, tag, is_first) + after

    @lazy
    def _around_lemma(self) -> dict[str, tuple[str, str]]:
        """Give what stands before the lemma in each label's whole tag, and what stands after."""
        names, place, found = self.manifest.label_columns, self._place, {}
        for tag in map(str, self.labels):
            values = split_tag(tag, names) if len(self.names) > 1 else []
            found[tag] = " ".join([*values[:place], ""]), " ".join(["", *values[place:]])
        return found

    def completed(self, decisions: Decisions, examples: Iterable[Any]) -> Decisions:
        words = chain.from_iterable(examples)
        whole = map(self._whole_tag, words, decisions.answers, _are_first(decisions.sizes))
        return decisions._replace(answers=list(whole))

    def label_in(self, answer: Label) -> Label:
        values = split_tag(str(answer), self.names)
        del values[self._place]
        return " ".join(values) or self.names[self._place]

    def adopted(self, corpus: Corpus) -> Corpus:
        return super().adopted(with_lemmas_apart(corpus, self.names, self.labels))

    def with_checks(self, scored: HeldOut, corpus: Corpus) -> HeldOut:
        tags = (str(self.labels[best]) for best in self.logits(scored.scores).argmax(1))
        firsts = _are_first(scored.scores.sizes)
        found = map(cache(self._lemma), chain(*corpus.inputs), tags, firsts)
        pairs = zip(chain(*corpus.lemmas), found, strict=True)
        right = [np.nan if true is None else true == guess for true, guess in pairs]
        return super().with_checks(scored, corpus)._replace(lemmas=np.array(right, np.float32))

    def measure(self, found: Outcomes, scored: HeldOut, least: float | None) -> Evaluation:
        result = super().measure(found, scored, least)
        if len(self.names) > 1 or not result.per_column:
            return result
        (accuracy,), unseen = result.per_column.values(), (result.per_column_unseen or {}).values()
        return replace(result, accuracy=accuracy, unseen_accuracy=next(iter(unseen), None))

    def _right_by_column(self, found: Outcomes, scored: HeldOut) -> dict[str, Floats]:
        assert scored.lemmas is not None
        right = super()._right_by_column(found, scored) if len(self.names) > 1 else {}
        return {name: right.get(name, scored.lemmas) for name in self.names}


def _are_first(sizes: Integers) -> list[bool]:
    return list((spans(np.zeros_like(sizes), sizes) == 0).tolist())
