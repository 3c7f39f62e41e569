"""Everything that the page shows of one model."""

from dataclasses import dataclass

from capstext.config.effort import Effort
from capstext.data.labels import Answer, Label
from capstext.inference.headline import headline
from capstext.labelling.audit import audit_scored
from capstext.metrics import Evaluation
from capstext.report import cases, heatmaps, phrases, plots, tables
from capstext.report.confusions import Confusions, of_columns, of_labels
from capstext.report.doubts import Doubts, doubts_of
from capstext.report.lemmas import WrongLemmas, wrong_lemmas
from capstext.report.scored_model import ScoredModel
from capstext.report.thresholds import Thresholds, given_answers, thresholds_of
from capstext.report.trees import Trees, trees_of
from capstext.scoring.explanation.results import Method
from capstext.storage.manifest import Manifest


@dataclass(frozen=True, kw_only=True)
class Findings:
    """The templates know this as `model`."""

    name: str
    manifest: Manifest
    effort: Effort
    score_name: str
    gives_sets: bool
    finds_spans: bool
    method: Method  # by which its answers are explained
    scores: Evaluation
    headline: list[list[str]]  # each main score's title and figure
    shuffled_scores: Evaluation
    labels: list[tables.LabelRow]
    spans: list[tables.LabelRow]
    confusions: Confusions | None  # sets of labels have none
    column_confusions: list[Confusions]
    wrong_lemmas: WrongLemmas | None
    trees: Trees | None
    thresholds: Thresholds
    calibration_plot: str  # a data URL
    training_plot: str | None
    error_count: int
    errors: list[cases.Case]  # those that are listed
    right_answers: list[cases.Case]
    right_places: dict[Answer, list[int]]
    doubts: Doubts
    least_confident: list[cases.Case]
    phrases: dict[Label, list[phrases.Phrase]]
    samples: list[heatmaps.Sample]


def findings_of(model: ScoredModel, *, has_network: bool) -> Findings:
    """A target that follows from another has no network to draw."""
    errors = cases.errors(model)
    confusions = of_labels(model, errors)
    right_answers = cases.right_answers(model, set(confusions.labels if confusions else ()))
    given = given_answers(model)
    audit = audit_scored(model.pipeline, model.corpus, model.held_out)
    trees = trees_of(model)
    scores = trees.scores.added_to(model.scores) if trees and trees.scores else model.scores
    return Findings(
        name=model.name,
        manifest=model.manifest,
        effort=model.pipeline.effort,
        score_name=model.pipeline.output.score_name,
        gives_sets=model.pipeline.output.gives_sets,
        finds_spans=model.finds_spans,
        method=model.pipeline.explainer.method,
        scores=scores,
        headline=headline(scores),
        shuffled_scores=model.shuffled_scores,
        labels=tables.label_rows(model, errors),
        spans=tables.span_rows(model, errors),
        confusions=confusions,
        column_confusions=of_columns(model, errors),
        wrong_lemmas=wrong_lemmas(model),
        trees=trees,
        thresholds=thresholds_of(given),
        calibration_plot=plots.calibration_plot(given),
        training_plot=plots.training_plot(model.manifest.history) if has_network else None,
        error_count=len(model.errors),
        errors=errors,
        right_answers=right_answers,
        right_places=cases.places_by_label(right_answers),
        doubts=doubts_of(audit, model.corpus),
        least_confident=cases.least_confident(model),
        phrases=phrases.top_phrases(model),
        samples=heatmaps.samples(model) if has_network else [],
    )
