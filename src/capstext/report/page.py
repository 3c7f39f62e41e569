"""Score the models on the data, and gather the sections of the page."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple, TypeVar

from capstext.config.effort import DEFAULT_EFFORT, Effort
from capstext.data.labels import Label
from capstext.data.read_options import ReadOptions
from capstext.errors import CapstextError, recorded_warnings
from capstext.formats.labelled import read_corpus
from capstext.formats.rereading import rereadable
from capstext.formats.targets import for_labelled_targets
from capstext.inference.comparable import check_comparable, read_for_each, shared_examples
from capstext.inference.hints import reading_hints
from capstext.inference.pipeline import Pipeline
from capstext.report.comparison import Comparison, compare_models
from capstext.report.findings import Findings, findings_of
from capstext.report.label_names import LabelNames
from capstext.report.numbers import (
    NumberComparison,
    NumberFindings,
    compare_numbers,
    number_findings,
)
from capstext.report.rendering import render
from capstext.report.scored_model import Scored, ScoredModel, ScoredNumbers
from capstext.report.targets import ReportedTarget, targets_of
from capstext.report.training_data import TrainingFindings, training_data
from capstext.storage.targets import Target

MAX_MODELS = 8
_CUT_SHORT = "The time limit cut training short, so the scores may be lower than they could be."

_Scored = TypeVar("_Scored", bound=Scored)


@dataclass(frozen=True, kw_only=True)
class TargetFindings:
    """The sections of one target. The templates know this as `target`."""

    name: str | None
    rules: Mapping[str, Target]
    models: Sequence[Findings | NumberFindings]
    comparison: Comparison | NumberComparison | None
    training: TrainingFindings | None
    labels: list[Label]
    data_warnings: list[str]
    model_warnings: dict[str, list[str]]  # by the heading of each model's section


def build_page(
    folders: Sequence[Path],
    data: Path,
    options: ReadOptions,
    train: Path | None = None,
    settings: Mapping[str, object] | None = None,
    effort: Effort = DEFAULT_EFFORT,
) -> str:
    """Report on models. `train` names their training data, which is judged with `settings`."""
    pipelines = _open(folders, effort)
    targets = targets_of(dict(zip(_short_names(folders), pipelines, strict=True)), options)
    for target in targets:
        check_comparable(list(target.pipelines.values()))
    with rereadable(data) as source, rereadable(train) as training_source:
        training = _TrainingFile(train.name, training_source, settings or {}) if train else None
        by_name = {target.name or "": target for target in targets}

        def findings_of(name: str) -> TargetFindings:
            return _findings(by_name[name], source, training)

        found = for_labelled_targets(by_name, findings_of, "That target is not in the report.")
    findings = list(found.values())
    unit = pipelines[0].unit
    return render(
        LabelNames(label for each in findings for label in each.labels),
        data=data.name,
        example=unit.example_name,
        unit=unit.rows_name,
        kind=unit.model_name,
        warnings=_warnings(findings),
        targets=findings,
    )


class _TrainingFile(NamedTuple):
    name: str
    source: object
    settings: Mapping[str, object]


def _findings(target: ReportedTarget, data: object, train: _TrainingFile | None) -> TargetFindings:
    pipelines = list(target.pipelines.values())
    readings = read_for_each(pipelines, data, target.options)
    with recorded_warnings() as data_warnings:
        shared = shared_examples([reading.corpus for reading in readings])
        training_corpus = None
        if train:
            hints = _training_hints(pipelines)
            training_corpus = read_corpus(train.source, options=target.options, hints=hints)

    def score(kind: type[_Scored]) -> tuple[list[_Scored], list[_Scored]]:
        """A model's own section is of all that it reads, and the comparison of what all read."""
        models, compared = [], []
        each = zip(target.pipelines.items(), readings, shared, strict=True)
        for (name, pipeline), reading, common in each:
            model = kind(name, pipeline, reading.corpus, reading.warnings)
            models.append(model)
            compared.append(model if common is reading.corpus else kind(name, pipeline, common))
        return models, compared if len(compared) > 1 else []

    scored: Sequence[Scored]
    sections: Sequence[Findings | NumberFindings]
    comparison: Comparison | NumberComparison | None
    labels: list[Label] = []
    if pipelines[0].manifest.number:
        scored, numbers_compared = score(ScoredNumbers)
        sections = list(map(number_findings, scored))
        comparison = compare_numbers(numbers_compared) if numbers_compared else None
    else:
        scored, compared = score(ScoredModel)
        linked = {name for name, rule in target.rules.items() if rule.link}
        sections = [findings_of(each, has_network=each.name not in linked) for each in scored]
        comparison = compare_models(compared) if compared else None
        labels = [*_labels(scored), *(training_corpus.label_counts() if training_corpus else ())]

    training = None
    if train and training_corpus:
        with recorded_warnings() as training_warnings:
            training = training_data(train.name, training_corpus, train.settings)
        data_warnings += training_warnings
    return TargetFindings(
        name=target.name,
        rules=target.rules,
        models=sections,
        comparison=comparison,
        training=training,
        labels=labels,
        data_warnings=data_warnings,
        model_warnings=_model_warnings(target, scored),
    )


def _model_warnings(target: ReportedTarget, models: Sequence[Scored]) -> dict[str, list[str]]:
    prefix = "" if target.name is None else f"{target.name}: "
    warnings = {}
    for model in models:
        cut_short = [_CUT_SHORT] if model.manifest.cut_short else []
        warnings[prefix + model.name] = model.warnings + cut_short
    return warnings


def _open(folders: Sequence[Path], effort: Effort) -> list[Pipeline]:
    if len(folders) > MAX_MODELS:
        raise CapstextError(f"A report takes at most {MAX_MODELS} models, not {len(folders)}.")
    pipelines = [Pipeline.open(folder, effort=effort) for folder in folders]
    if len({pipeline.manifest.task for pipeline in pipelines}) > 1:
        raise CapstextError("A report takes classifiers or taggers, but not both.")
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


def _warnings(targets: Sequence[TargetFindings]) -> dict[str, list[str]]:
    """Return each warning, with the sections that it concerns unless that is all of them."""
    concerned: dict[str, list[str]] = {text: [] for each in targets for text in each.data_warnings}
    sections = {name: own for each in targets for name, own in each.model_warnings.items()}
    for name, messages in sections.items():
        for message in messages:
            concerned.setdefault(message, []).append(name)
    return {text: names if len(names) < len(sections) else [] for text, names in concerned.items()}
