"""The component that gives a document its categories or numbers."""

import logging
from collections.abc import Iterable, Mapping
from statistics import fmean
from typing import NamedTuple

from spacy.scorer import Scorer
from spacy.tokens import Doc
from spacy.training import Example

from capstext.inference.pipeline import Pipeline
from capstext.inference.records import InputColumns
from capstext.outputs.output import Output
from capstext.outputs.scores import Decisions
from capstext.outputs.targets import SeveralTargets
from capstext.spacy.component import SpacyComponent
from capstext.text.printable import some_of

logger = logging.getLogger(__name__)

Doc.set_extension("capstext_row", default=None, force=True)
Doc.set_extension("capstext_numbers", default=None, force=True)


class Classifier(SpacyComponent):
    task = "classify"
    _has_warned = False

    @property
    def labels(self) -> tuple[str, ...]:
        """Return the keys of `doc.cats`."""
        targets = _targets_of(self._model) if self._model else []
        return tuple(key for target in targets for key in target.cats)

    def score(self, examples: Iterable[Example], **_: object) -> Mapping[str, object]:
        """Give the scores of spaCy's own text categorisers, and each number's mean error."""
        examples, targets = list(examples), _targets_of(self._loaded())
        of_labels = [
            Scorer.score_cats(examples, "cats", labels=cats, multi_label=output.gives_sets)
            for _, output, _, cats in targets
            if cats
        ]
        scores: dict[str, object] = of_labels[0] if len(of_labels) == 1 else {}
        if len(of_labels) > 1:
            by_label = (item for each in of_labels for item in each["cats_f_per_type"].items())
            scores["cats_f_per_type"] = dict(by_label)
            scores["cats_score"] = fmean(each["cats_score"] for each in of_labels)
        if numbers := [target.name for target in targets if not target.cats]:
            scores["mean_error"] = {name: _mean_error(examples, name) for name in numbers}
        return scores

    def _annotate(self, docs: list[Doc]) -> None:
        model = self._loaded()
        targets, done = _targets_of(model), 0
        for block in model.decide(model.examples(self._rows_of(docs))):
            own = docs[done : done + len(block.sizes)]
            done += len(own)
            for target in targets:
                target.annotate(own, block)

    def _rows_of(self, docs: list[Doc]) -> list[str]:
        """Read each document's text as the main field, beside the cells of its `_.capstext_row`."""
        manifest = self._loaded().manifest
        columns = InputColumns.of(manifest)
        if not manifest.rows or len(columns.names) == 1:
            return [doc.text for doc in docs]
        main = columns.fields[manifest.rows.main_field]
        if not self._has_warned and any(doc._.capstext_row is None for doc in docs):
            self._has_warned = True
            logger.warning(
                "A document's text is read as the column %r. The model also reads %s, which stay "
                "blank unless doc._.capstext_row holds them.",
                main,
                some_of([name for name in columns.names if name != main]),
            )
        return [
            doc.text
            if doc._.capstext_row is None
            else columns.row_of(*columns.cells_in([{**doc._.capstext_row, main: doc.text}]))
            for doc in docs
        ]


class _Target(NamedTuple):
    name: str
    output: Output
    key: str | None  # in the decisions of a model of several
    cats: tuple[str, ...]  # its labels' keys in `doc.cats`. A number has none.

    def annotate(self, docs: list[Doc], block: Decisions) -> None:
        decisions = block if self.key is None else block.targets[self.key]
        if self.cats:
            for doc, row in zip(docs, decisions.probabilities.tolist(), strict=True):
                doc.cats.update(zip(self.cats, row, strict=True))
        else:
            for doc, fields in zip(docs, self.output.fields(decisions, ()), strict=True):
                doc._.capstext_numbers = {**(doc._.capstext_numbers or {}), self.name: fields}


def _targets_of(model: Pipeline) -> list[_Target]:
    def cats_of(output: Output, prefix: str) -> tuple[str, ...]:
        return () if output.manifest.number else tuple(f"{prefix}{each}" for each in output.labels)

    if isinstance(model.output, SeveralTargets):
        outputs = model.output.outputs.items()
        return [_Target(name, own, name, cats_of(own, f"{name}:")) for name, own in outputs]
    name = model.manifest.columns.label_column or "value"
    return [_Target(name, model.output, None, cats_of(model.output, ""))]


def _mean_error(examples: list[Example], name: str) -> float | None:
    errors = [
        abs(example.predicted._.capstext_numbers[name]["value"] - truth["value"])
        for example in examples
        if (truth := (example.reference._.capstext_numbers or {}).get(name))
    ]
    return fmean(errors) if errors else None
