"""`capstext train`."""

import json
from pathlib import Path
from typing import Annotated

import typer

import capstext
from capstext.cli.next_steps import as_argument, next_steps
from capstext.cli.options import (
    MODEL_GROUP,
    AsJson,
    ConfigFile,
    DataFiles,
    Device,
    Reading,
    Seed,
    Settings,
    Vectors,
    reads_data,
    settings_of,
)
from capstext.cli.scores import efforts_text, under_titles, validation_text
from capstext.cli.settings_help import described
from capstext.cli.shares import shares_text
from capstext.config import Config
from capstext.errors import recorded_warnings
from capstext.families import AUTO, PRESETS
from capstext.inference.model import pipeline_of
from capstext.inference.pipeline import Pipeline
from capstext.inference.scores import efforts_of, new_entities_of
from capstext.runtime.garbage import seldom_collecting
from capstext.storage.bundle import Bundle

_SCORING = "Scoring"
_TEACHING = "Learning from another model"
_LONG_RUNS = "Long runs"
_PER_TARGET = "candidates", "efforts", "scores"
EXAMPLES = """\
Examples:
  capstext train tickets.csv --out model
  capstext train tickets.xlsx --out model --label-column Queue
  capstext train tickets.csv --out model --label-column team --label-column sla
  capstext train survey.csv --out model --descriptions labels.csv
  capstext train treebank.conllu --out tagger --tag-column all
  capstext train tickets.csv --out quick --preset fast --vectors none"""


@reads_data
def train(
    data: DataFiles,
    out: Annotated[Path, typer.Option(metavar="DIR", help="Where to save the model.")],
    descriptions: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Labels and what they mean; DATA then needs none."),
    ] = None,
    dev: Annotated[
        Path | None,
        typer.Option(help="Data to score on; else some is held out.", rich_help_panel=_SCORING),
    ] = None,
    folds: Annotated[
        int | None,
        typer.Option(help="Cross-validate, then fit on everything.", rich_help_panel=_SCORING),
    ] = None,
    preset: Annotated[
        str | None,
        typer.Option(
            metavar="|".join([AUTO, *PRESETS]),
            help=Config.model_fields["preset"].description,
            rich_help_panel=MODEL_GROUP,
        ),
    ] = None,
    arch: Annotated[
        str | None, typer.Option(help=described("arch"), rich_help_panel=MODEL_GROUP)
    ] = None,
    vectors: Vectors = None,
    seed: Seed = None,
    device: Device = "cpu",
    config: ConfigFile = None,
    settings: Settings = None,
    teacher: Annotated[
        Path | None,
        typer.Option(
            metavar="DIR", help="Learn from this model's probabilities.", rich_help_panel=_TEACHING
        ),
    ] = None,
    unlabelled: Annotated[
        Path | None,
        typer.Option(
            metavar="FILE",
            help="More text, for the teacher or else the default model to label.",
            rich_help_panel=_TEACHING,
        ),
    ] = None,
    init: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="Continue from this model.", rich_help_panel=_TEACHING),
    ] = None,
    resume: Annotated[
        bool,
        typer.Option(
            "--resume",
            help="Go on from the checkpoint of a stopped run.",
            rich_help_panel=_LONG_RUNS,
        ),
    ] = False,
    restart: Annotated[
        bool,
        typer.Option(
            "--restart", help="Discard the checkpoint of a stopped run.", rich_help_panel=_LONG_RUNS
        ),
    ] = False,
    time_limit: Annotated[
        float | None,
        typer.Option(
            metavar="SECONDS", help="Finish in about this time.", rich_help_panel=_LONG_RUNS
        ),
    ] = None,
    weight_column: Annotated[
        str | None, typer.Option(metavar="COLUMN", help="How much each row counts in training.")
    ] = None,
    as_json: AsJson = False,
    *,
    reading: Reading,
) -> None:
    """Train a model on labelled files, or on descriptions of the labels."""
    with seldom_collecting(), recorded_warnings() as warnings:
        model = capstext.train(
            data,
            out=out,
            descriptions=descriptions,
            dev=dev,
            folds=folds,
            preset=preset,
            arch=arch,
            vectors=vectors,
            seed=seed,
            device=device,
            config=config,
            set=settings_of(settings),
            teacher=teacher,
            unlabelled=unlabelled,
            init=init,
            resume=resume,
            restart=restart,
            time_limit=time_limit,
            weight_column=weight_column,
            **reading,
        )
    pipeline = pipeline_of(model)
    if as_json:
        summary = _summary(pipeline.bundle) | _shares(pipeline.bundle)
        if pipeline.targets:
            of_each = {name: _summary(own.bundle) for name, own in pipeline.targets.items()}
            by_name = {
                key: {name: own[key] for name, own in of_each.items()} for key in _PER_TARGET
            }
            summary |= by_name
        print(json.dumps(summary | {"warnings": warnings}))
        return
    if pipeline.targets:
        print(under_titles({name: _scores_text(own) for name, own in pipeline.targets.items()}))
    elif scores := _scores_text(pipeline):
        print(scores)
    if pipeline.bundle.shares:
        print(shares_text(pipeline.bundle.shares, is_scored=bool(pipeline.manifest.validation)))
    print(f"\nSaved to {as_argument(out)}. Next:")
    print(next_steps(pipeline.manifest, out, data, reading))


def _scores_text(pipeline: Pipeline) -> str:
    sections = []
    if validation := pipeline.manifest.validation:
        sections.append(validation_text(validation, pipeline.unit.rows_name))
    if pipeline.manifest.blend and (efforts := efforts_of(pipeline.bundle)):
        unit, new = pipeline.unit.example_name, new_entities_of(pipeline.bundle.manifest)
        sections.append(efforts_text(efforts, pipeline.output.score_name, unit, new))
    return "\n\n".join(sections)


def _summary(bundle: Bundle) -> dict[str, object]:
    preset = bundle.manifest.preset
    validation = bundle.manifest.validation
    if not (validation and bundle.evaluation):
        return {"preset": preset, "candidates": {}, "efforts": {}, "scores": None}
    candidates = validation.candidates or {preset: validation.main_score}
    scores = bundle.evaluation.to_dict() | validation.to_dict()
    del scores["candidates"]
    efforts = {effort: figures._asdict() for effort, figures in efforts_of(bundle).items()}
    for effort, figures in efforts.items():
        if (own := bundle.manifest.at(effort).validation) and own.new_spans:
            figures["new_spans"] = own.to_dict()["new_spans"]
    return {"preset": preset, "candidates": candidates, "efforts": efforts, "scores": scores}


def _shares(bundle: Bundle) -> dict[str, object]:
    shares = [
        {"label": label, "count": count, "examples": examples}
        for label, count, examples in bundle.shares
    ]
    return {"shares": shares} if shares else {}
