"""Explain rows, whose words are in several columns, and numbers."""

from bisect import bisect
from collections.abc import Iterator
from dataclasses import replace

from capstext.data.inputs import Input
from capstext.errors import CapstextError
from capstext.outputs.number import INTERVAL, Number
from capstext.scoring.explanation.explainer import Explainer, Pairs, Places
from capstext.scoring.explanation.results import Explanation, Explanations
from capstext.scoring.explanation.sources import TermSource
from capstext.scoring.explanation.words import FieldWord
from capstext.storage.manifest import Manifest

_HIGH_AGAINST_LOW = 1, 0
_NO_LEAD = 1e-9


class RowExplainer(Explainer):
    """Names each word's column, if there are several."""

    def __init__(self, manifest: Manifest, source: TermSource) -> None:
        super().__init__(manifest, source)
        assert manifest.rows
        self._reading = manifest.rows.reading()
        self._columns = manifest.rows.columns

    def at(self, inputs: list[Input], places: Places, pairs: Pairs | None) -> Iterator[Explanation]:
        rows = [self._reading.row_of(source.text) for source in inputs]
        explained = super().at([Input(row, []) for row in rows], places, pairs)
        for row, explanation in zip(rows, explained, strict=True):
            words = explanation.words
            if len(self._columns) > 1:
                starts = row.starts
                words = [
                    FieldWord(*word[:5], self._columns[bisect(starts, word.start) - 1])
                    for word in words
                ]
            yield replace(explanation, text=str(row), words=words)


class NumberExplainer(RowExplainer):
    """Gives the terms in the number's own unit. They lead from the usual number to this one."""

    def __init__(self, manifest: Manifest, source: TermSource) -> None:
        super().__init__(manifest, source)
        self._output = Number(manifest)

    def explain(self, inputs: list[Input], against: object, token: object) -> Explanations:
        if against is not None:
            raise CapstextError("This model gives numbers, so it has no label to contrast with.")
        return super().explain(inputs, against, token)

    def at(self, inputs: list[Input], places: Places, pairs: Pairs | None) -> Iterator[Explanation]:
        usual = float(self._output.frequencies()[1])
        for found in super().at(inputs, places, [_HIGH_AGAINST_LOW] * len(inputs)):
            value = found.confidence  # which is where `Number` keeps it
            figures = [word.contribution for word in found.words]  # occlusion's are numbers already
            bias = None
            if found.margin_bias is not None:
                # The lead of `high` is in deviations, of numbers that may be clipped or logarithms.
                rate = (value - usual) / found.margin if abs(found.margin) > _NO_LEAD else 0.0
                figures = [rate * word.contrast for word in found.words]
                bias = value - sum(figures)
            yield replace(
                found,
                label=self._output.shown(value),
                confidence=INTERVAL,
                score=value,
                bias=bias,
                against=self._output.shown(usual),
                margin=value - usual,
                margin_bias=None if bias is None else bias - usual,
                words=[
                    word._replace(contribution=figure, contrast=figure)
                    for word, figure in zip(found.words, figures, strict=True)
                ],
            )
