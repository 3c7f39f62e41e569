"""Gather the findings that the page shows."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from capstext.data.labels import Label
from capstext.data.read_options import ReadOptions
from capstext.errors import CapstextError, recorded_warnings
from capstext.formats.labelled import read_corpus
from capstext.inference.pipeline import Pipeline, reading_hints
from capstext.labelling.audit import audit_scored
from capstext.labelling.comparable import check_comparable, read_for_each, shared_examples
from capstext.metrics import headline
from capstext.report import cases, comparison, heatmaps, phrases, plots, tables
from capstext.report.doubts import doubts_of
from capstext.report.names import Names
from capstext.report.rendering import render
from capstext.report.subject import Subject
from capstext.report.training_data import training_data

MAX_MODELS = 8
_CUT_SHORT = "The time limit cut training short, so the scores may be lower than they could be."


def build_page(
    folders: Sequence[Path],
    data: Path,
    options: ReadOptions,
    train: Path | None = None,
    settings: Mapping[str, Any] | None = None,
) -> str:
    """Report on models. `train` names their training data, which is judged with `settings`."""
    if len(folders) > MAX_MODELS:
        raise CapstextError(f"A report takes at most {MAX_MODELS} models, not {len(folders)}.")
    pipelines = list(map(Pipeline.open, folders))
    if len({pipeline.manifest.task for pipeline in pipelines}) > 1:
        raise CapstextError("A report takes classifiers or taggers, but not both.")
    check_comparable(pipelines)
    names = _names(folders)
    readings = read_for_each(pipelines, data, options)
    with recorded_warnings() as warnings:
        shared = shared_examples([reading.corpus for reading in readings])
        taught = None
        if train:
            taught = read_corpus(train, options=options, hints=_training_hints(pipelines))
    subjects, compared = [], []
    for name, pipeline, reading, common in zip(names, pipelines, readings, shared, strict=True):
        subject = Subject(name, pipeline, reading.corpus)
        subject.warnings[:0] = reading.warnings
        subjects.append(subject)
        compared.append(subject if common is reading.corpus else Subject(name, pipeline, common))
    corpus = shared[0]
    with recorded_warnings() as of_training:
        training = training_data(train.name, taught, settings or {}) if train and taught else None
    return render(
        Names([*_labels(subjects), *(taught.label_counts() if taught else ())]),
        data=data.name,
        example=corpus.unit.example_name,
        unit=corpus.unit.rows_name,
        kind=corpus.unit.model_name,
        rows_share_examples=max(corpus.row_counts()) > 1,
        warnings=_warnings(warnings + of_training, subjects),
        models=list(map(_findings, subjects)),
        comparison=_comparison(compared) if len(subjects) > 1 else None,
        training=training,
    )


def _names(folders: Sequence[Path]) -> list[str]:
    """Return the shortest names that tell the models apart."""
    for names in [folder.absolute().name for folder in folders], list(map(str, folders)):
        if len(set(names)) == len(names):
            return names
    raise CapstextError("A model is named twice. Name each folder once.")


def _training_hints(pipelines: Sequence[Pipeline]) -> ReadOptions:
    """Have the training data judged on every column of text that any of the models reads."""
    hints = [reading_hints(pipeline.manifest) for pipeline in pipelines]
    hints.sort(key=lambda each: (-len(each.text_columns), each.text_columns))
    if hints[0].task == "tag":  # a tagger's words are in one column
        return hints[0]
    columns = dict.fromkeys(name for each in hints for name in each.text_columns)
    return replace(hints[0], text_columns=tuple(columns))


def _labels(subjects: Sequence[Subject]) -> Iterator[Label]:
    for subject in subjects:
        yield from subject.manifest.labels
        yield from subject.scores.per_label
        yield from subject.scores.per_span_label or ()


def _warnings(of_data: list[str], subjects: Sequence[Subject]) -> dict[str, list[str]]:
    """Return each warning, with the models that it concerns unless that is all of them."""
    found: dict[str, list[str]] = {message: [] for message in of_data}
    for subject in subjects:
        for message in subject.warnings + [_CUT_SHORT] * subject.manifest.cut_short:
            found.setdefault(message, []).append(subject.name)
    return {text: names if len(names) < len(subjects) else [] for text, names in found.items()}


def _findings(subject: Subject) -> dict[str, Any]:
    errors = cases.errors(subject)
    confusions = tables.confusions(subject, errors)
    audit = audit_scored(subject.pipeline, subject.corpus, subject.scored)
    return {
        "name": subject.name,
        "manifest": subject.manifest,
        "method": subject.pipeline.explainer.method,
        "scores": subject.scores,
        "headline": headline(subject.scores),
        "shuffled": subject.shuffled_scores,
        "labels": tables.label_rows(subject, errors),
        "spans": tables.span_rows(subject, errors),
        "confusions": confusions,
        "thresholds": tables.thresholds(subject),
        "calibration_plot": plots.calibration_plot(subject),
        "training_plot": plots.training_plot(subject.manifest.history),
        "error_count": len(subject.errors),
        "errors": errors,
        "right_answers": cases.right_answers(subject, set(confusions.labels)),
        "doubts": doubts_of(audit, subject.corpus),
        "least_confident": cases.least_confident(subject),
        "phrases": phrases.top_phrases(subject),
        "samples": heatmaps.samples(subject),
    }


def _comparison(subjects: Sequence[Subject]) -> dict[str, Any]:
    return {
        "count": subjects[0].scores.count,
        "headlines": comparison.headlines(subjects),
        "pairs": comparison.pairs(subjects),
        "labels": comparison.by_label(subjects),
        "disputes": comparison.disputes(subjects),
    }
