"""Gather the findings, and fill the page with them."""

import hashlib
from base64 import b64encode
from collections.abc import Sequence
from importlib.resources import files
from pathlib import Path
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from capstext.data.labels import members
from capstext.data.read_options import ReadOptions
from capstext.errors import CapstextError
from capstext.formats.labelled import read_corpus
from capstext.inference.explanation.display import colour
from capstext.inference.pipeline import Pipeline, reading_hints
from capstext.metrics import commonest_confusions, headline
from capstext.report import cases, comparison, heatmaps, phrases, plots
from capstext.report.excerpts import shortened
from capstext.report.subject import Subject
from capstext.text.printable import printable

MAX_MODELS = 8
_MAX_MATRIX_LABELS, _LISTED_CONFUSIONS = 20, 15


def build_page(folders: Sequence[Path], data: Path, options: ReadOptions) -> str:
    if len(folders) > MAX_MODELS:
        raise CapstextError(f"A report takes at most {MAX_MODELS} models, not {len(folders)}.")
    pipelines = list(map(Pipeline.open, folders))
    manifests = [pipeline.manifest for pipeline in pipelines]
    if len({manifest.task for manifest in manifests}) > 1:
        raise CapstextError("A report takes classifiers or taggers, but not both.")
    if len({(m.multi_label is None, len(m.columns.joint_names)) for m in manifests}) > 1:
        raise CapstextError(
            "A report's models must give as many labels or tag columns as each other."
        )
    corpus = read_corpus(data, options=options, hints=reading_hints(manifests[0]))
    subjects = [Subject(*each, corpus) for each in zip(_names(folders), pipelines, strict=True)]
    style, script = (
        files(__package__).joinpath("templates", name).read_text("utf-8")
        for name in ("page.css", "page.js")
    )
    return _environment().get_template("page.html").render(
        data=data.name,
        example=corpus.unit.example_name,
        unit=corpus.unit.rows_name,
        kind=corpus.unit.model_name,
        rows_share_examples=max(corpus.row_counts()) > 1,
        models=list(map(_findings, subjects)),
        pairs=comparison.pairs(subjects),
        disputes=comparison.disputes(subjects),
        style=Markup(style),
        script=Markup(script),
        script_hash=b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    )  # fmt: skip


def _names(folders: Sequence[Path]) -> list[str]:
    """Return the shortest names that tell the models apart."""
    for names in [folder.absolute().name for folder in folders], list(map(str, folders)):
        if len(set(names)) == len(names):
            return names
    raise CapstextError("A model is named twice. Name each folder once.")


def _findings(subject: Subject) -> dict[str, Any]:
    scores = subject.scores
    has_many_labels = len(scores.confusion) > _MAX_MATRIX_LABELS
    return {
        "name": subject.name,
        "manifest": subject.manifest,
        "method": subject.pipeline.explainer.method,
        "scores": scores,
        "headline": headline(scores),
        "shuffled": subject.shuffled_scores,
        "numbers": {label: number for number, label in enumerate(scores.per_label, 1)},
        "confusion_plot": plots.confusion_plot(scores) if has_many_labels else None,
        "confusions": commonest_confusions(scores, _LISTED_CONFUSIONS),
        "calibration_plot": plots.calibration_plot(subject),
        "training_plot": plots.training_plot(subject.manifest.history),
        "error_count": int((~subject.right).sum()),
        "errors": cases.confident_errors(subject),
        "doubts": cases.least_confident(subject),
        "phrases": phrases.top_phrases(subject),
        "samples": heatmaps.samples(subject),
    }


def _environment() -> Environment:
    environment = Environment(
        loader=PackageLoader(__package__),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        finalize=lambda value: printable(value) if type(value) is str else value,
    )
    environment.filters |= {
        "percent": "{:.1%}".format,
        "thousands": "{:,}".format,
        "members": members,
        "short": lambda answer: shortened(", ".join(map(str, members(answer))) or "(none)"),
        "heat": lambda strength: Markup("background:#{}").format(colour(strength)),
    }
    return environment
