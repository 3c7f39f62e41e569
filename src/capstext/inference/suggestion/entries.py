"""Describe a suggestion, as `suggest` prints it."""

from capstext.data.entry import Entry
from capstext.inference.pipeline import Pipeline
from capstext.inference.suggestion.choice import Suggestion, text_of
from capstext.outputs.number import Number
from capstext.outputs.output import Fields, Output
from capstext.outputs.targets import SeveralTargets
from capstext.storage.manifest import Manifest
from capstext.storage.rows import RowRule


def entry_of(pipeline: Pipeline, suggestion: Suggestion) -> Entry:
    source = suggestion.source
    entry = Entry(file=suggestion.file) if suggestion.file else Entry()
    entry.update(row=suggestion.row, text=text_of(source))
    if columns := _columns_of(source.text, pipeline.manifest):
        entry["columns"] = columns
    entry.update(_answer_in(suggestion.fields, pipeline.output), index=suggestion.place)
    if source.tokens:
        entry["tokens"] = source.tokens
    return entry


def _answer_in(fields: Fields, output: Output) -> Entry:
    suggested, confidence = output.summary(fields)
    if isinstance(output, SeveralTargets):
        targets = {name: _answer_in(fields[name], own) for name, own in output.outputs.items()}
        return Entry(suggested=suggested, targets=Entry(targets))
    if isinstance(output, Number):
        return Entry(suggested=suggested, low=fields["low"], high=fields["high"])
    return Entry(suggested=suggested, confidence=confidence)


def _columns_of(text: str, manifest: Manifest) -> Entry | None:
    """Name a row's cells, if the model learned from several columns."""
    rule = manifest.rows if manifest.has_row_votes else None
    names = manifest.columns.text_columns
    if not rule and manifest.task == "classify" and names:  # it reads them as one text
        rule = RowRule(fields=names, main_field=len(names) - 1)
    if not rule or len(rule.columns) == 1:
        return None
    return Entry(zip(rule.columns, rule.reading().row_of(text).cells, strict=True))
