"""Score the models on the data, and gather the sections of the page."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from capstext.config.effort import DEFAULT_EFFORT, Effort
from capstext.data.labels import Label
from capstext.data.read_options import ReadOptions
from capstext.errors import CapstextError, recorded_warnings
from capstext.formats.labelled import read_corpus
from capstext.inference.comparable import check_comparable, read_for_each, shared_examples
from capstext.inference.pipeline import Pipeline, reading_hints
from capstext.report.comparison import compare_models
from capstext.report.findings import findings_of
from capstext.report.label_names import LabelNames
from capstext.report.rendering import render
from capstext.report.scored_model import ScoredModel
from capstext.report.training_data import training_data

MAX_MODELS = 8
_CUT_SHORT = "The time limit cut training short, so the scores may be lower than they could be."


def build_page(
    folders: Sequence[Path],
    data: Path,
    options: ReadOptions,
    train: Path | None = None,
    settings: Mapping[str, object] | None = None,
    effort: Effort = DEFAULT_EFFORT,
) -> str:
    """Report on models. `train` names their training data, which is judged with `settings`."""
    pipelines = _open_comparable(folders, effort)
    names = _short_names(folders)
    readings = read_for_each(pipelines, data, options)
    with recorded_warnings() as data_warnings:
        shared = shared_examples([reading.corpus for reading in readings])
        training_corpus = None
        if train:
            training_corpus = read_corpus(train, options=options, hints=_training_hints(pipelines))

    # A model's own section is of all that it reads, and the comparison of what all models read.
    models, compared = [], []
    for name, pipeline, reading, common in zip(names, pipelines, readings, shared, strict=True):
        model = ScoredModel(name, pipeline, reading.corpus, reading.warnings)
        models.append(model)
        compared.append(model if common is reading.corpus else ScoredModel(name, pipeline, common))

    labels = list(_labels(models))
    training = None
    if train and training_corpus:
        labels += training_corpus.label_counts()
        with recorded_warnings() as training_warnings:
            training = training_data(train.name, training_corpus, settings or {})
        data_warnings += training_warnings

    unit = pipelines[0].unit
    return render(
        LabelNames(labels),
        data=data.name,
        example=unit.example_name,
        unit=unit.rows_name,
        kind=unit.model_name,
        warnings=_warnings(data_warnings, models),
        models=list(map(findings_of, models)),
        comparison=compare_models(compared) if len(compared) > 1 else None,
        training=training,
    )


def _open_comparable(folders: Sequence[Path], effort: Effort) -> list[Pipeline]:
    if len(folders) > MAX_MODELS:
        raise CapstextError(f"A report takes at most {MAX_MODELS} models, not {len(folders)}.")
    pipelines = [Pipeline.open(folder, effort=effort) for folder in folders]
    if len({pipeline.manifest.task for pipeline in pipelines}) > 1:
        raise CapstextError("A report takes classifiers or taggers, but not both.")
    check_comparable(pipelines)
    return pipelines


def _short_names(folders: Sequence[Path]) -> list[str]:
    """Return the shortest names that tell the models apart."""
    last_parts = [folder.absolute().name for folder in folders]
    whole_paths = list(map(str, folders))
    for names in last_parts, whole_paths:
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


def _labels(models: Sequence[ScoredModel]) -> Iterator[Label]:
    for model in models:
        yield from model.manifest.labels
        yield from model.scores.per_label
        yield from model.scores.per_span_label or ()


def _warnings(data_warnings: list[str], models: Sequence[ScoredModel]) -> dict[str, list[str]]:
    """Return each warning, with the models that it concerns unless that is all of them."""
    concerned: dict[str, list[str]] = {message: [] for message in data_warnings}
    for model in models:
        for message in model.warnings:
            concerned.setdefault(message, []).append(model.name)
        if model.manifest.cut_short:
            concerned.setdefault(_CUT_SHORT, []).append(model.name)
    return {text: names if len(names) < len(models) else [] for text, names in concerned.items()}
