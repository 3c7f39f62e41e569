"""Settle one model's settings and fits. This needs no torch or download, so mistakes stop here."""

import logging
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from capstext.config import FIXED_BY_INIT, Config
from capstext.data.copy_groups import Grouping, copy_groups
from capstext.data.known_texts import are_near_copies
from capstext.data.labels import label_number
from capstext.data.splits import make_folds
from capstext.data.summary import check_label_count, summarise
from capstext.errors import CapstextError
from capstext.families import family_of
from capstext.families.family import Family
from capstext.outputs import output_of
from capstext.scoring.scorer import warn_of_cuts
from capstext.storage.bundle import Bundle
from capstext.storage.manifest import Manifest, Runtime
from capstext.text.limits import MAX_LABELS
from capstext.training.distillation.teacher import label_places
from capstext.training.job import Job
from capstext.training.planning.fits import PlannedFit, fold_fits, hold_out_fits
from capstext.training.planning.student_fits import student_fits, warn_of_known_rows
from capstext.training.planning.training_data import TrainingData
from capstext.training.planning.warm_start import allowed_calibration

logger = logging.getLogger(__name__)

_HARMLESS_OVERLAP = 0.05  # the share of scored texts that an earlier model may have learned from


@dataclass(frozen=True, kw_only=True)
class Plan:
    job: Job
    data: TrainingData
    family: Family
    manifest: Manifest  # its config has every default that follows the data
    fits: list[PlannedFit]
    are_scores_fresh: bool  # whether the scored texts are new to the job's `init_model`
    is_trial: bool = False  # whether every fit's model is wanted, and none will be saved
    is_later_part: bool = False  # of several, which follows the split of the first

    @property
    def scoring_method(self) -> str:
        """Say in words how the model is scored."""
        chose_epoch = ", which also chose the epoch" if self.manifest.config.patience else ""
        if self.data.dev:
            return f"the dev data{chose_epoch}"
        if self.job.folds is not None:
            return f"{self.job.folds}-fold cross-validation"
        if len(self.fits) > 2:
            return f"held out in {len(self.fits) - 1} folds"
        return f"held-out data{chose_epoch}"

    def regrouped(self, grouping: Grouping) -> Self:
        """Split again, with another rule for which examples must stay together."""
        return replace(self, fits=_plan_fits(self.job, self.data, self.manifest.config, grouping))


def make_plan(job: Job, data: TrainingData, config: Config) -> Plan:
    family = family_of(config.preset, data.corpus.task)
    if job.teacher and family.student_defaults is None:
        raise CapstextError(f"--teacher trains a model of the fast preset, not {family.preset}.")
    if config.teacher_copies is not None and not job.teacher:
        raise CapstextError("teacher_copies needs --teacher.")
    family.check_size(data.summary)
    config = _with_defaults(config, family, job, data)
    if config.max_length:
        warn_of_cuts(data.summary.lengths, config.max_length)
    manifest = data.draft.changed(
        config=config,
        runtime=_runtime(config, family, data, job),
        label_weights=_class_weights(config, data.draft),
    )
    manifest = manifest.changed(calibration=allowed_calibration(manifest.calibration, manifest))
    fits = _plan_fits(job, data, config, copy_groups)
    if job.teacher:
        label_places(manifest, job.teacher.manifest)  # to refuse a teacher that does not suit
        warn_of_known_rows(job, data, config, fits)
        if not job.fold_teachers:  # it may have had other data, with near copies of these texts
            _check_scores_are_fresh(fits, job.teacher, "teacher")
    are_scores_fresh = True
    if job.init_model:
        are_scores_fresh = _check_scores_are_fresh(fits, job.init_model, "--init")
    return Plan(
        job=job,
        data=data,
        family=family,
        manifest=manifest,
        fits=fits,
        are_scores_fresh=are_scores_fresh,
    )


def plan_quick_part(job: Job, data: TrainingData, fast: Config, few_shot: Config) -> Plan:
    """Plan the first of several parts. It holds out as many rows as few-shot would."""
    few_shot = family_of(few_shot.preset, data.corpus.task).resolve(few_shot, data.summary)
    same_rows = few_shot.model_dump(include={"holdout", "scored_examples"})
    return make_plan(job, data, fast.model_copy(update=same_rows))


def plan_later_part(
    first: Plan, config: Config, fits: list[PlannedFit], earlier: Bundle | None
) -> Plan:
    """Plan a part that learns from some of the first part's rows, and is scored on some of its own.

    It continues the `earlier` part, if there is one.
    """
    job = replace(first.job, init_model=earlier)
    family = family_of(config.preset, job.corpus.task)
    corpus = fits[-1].train
    summary = summarise(corpus, first.manifest.labels)
    draft = first.data.draft_after(earlier.manifest if earlier else None)
    data = replace(first.data, corpus=corpus, summary=summary, draft=draft)
    config = _with_defaults(config, family, job, data)
    manifest = draft.changed(
        config=config,
        runtime=_runtime(config, family, data, job),
        label_weights=first.manifest.label_weights,
    )
    return replace(
        first, job=job, data=data, family=family, manifest=manifest, fits=fits, is_later_part=True
    )


def with_one_kind_of_votes(config: Config, draft: Manifest) -> Config:
    """Turn the preset's own votes off, where row votes or those of descriptions stand in."""
    if draft.has_row_votes:
        unused = ("ngram_votes", "linear_votes", "aligned_votes")
        return config.model_copy(update=dict.fromkeys(unused, False))
    if draft.described:
        return config.model_copy(update={"aligned_votes": False})
    return config


def _with_defaults(config: Config, family: Family, job: Job, data: TrainingData) -> Config:
    """Add the defaults that follow the data. A resumed run keeps those that it began with."""
    summary = data.summary
    config = with_one_kind_of_votes(config, data.draft)
    if job.teacher:
        summary = replace(summary, unlabelled=len(job.unlabelled))
    kept = FIXED_BY_INIT if job.init_model else ()
    config = family.resolve(config, summary, student=job.teacher is not None, kept=kept)
    if job.resumed:
        model = config.preset, config.arch, job.teacher is not None
        config = config.model_copy(update=job.resumed.defaults.get(model))
    return config


def _runtime(config: Config, family: Family, data: TrainingData, job: Job) -> Runtime:
    draft = data.draft
    facts = {
        "runs_natively": family.runs_natively(config),
        "shares_parts": family.shares_parts and len(draft.label_columns) > 1,
    }
    if job.init_model:  # its weights were learned with these
        earlier = job.init_model.manifest.runtime
        facts["shares_parts"] = earlier.shares_parts
        facts["tokenises_whole_text"] = earlier.tokenises_whole_text
    model = config.preset, config.arch
    if job.resumed and model in job.resumed.tokenises_whole_text:  # it finishes as it began
        facts["tokenises_whole_text"] = job.resumed.tokenises_whole_text[model]
    capsules = len(draft.labels)
    if facts["shares_parts"]:  # only the first column's values then have a capsule each
        capsules = len({str(tag).partition(" ")[0] for tag in draft.labels})
    check_label_count(data.corpus, capsules, MAX_LABELS)
    return family.runtime(config).model_copy(update=facts)


def _plan_fits(
    job: Job, data: TrainingData, config: Config, grouping: Grouping
) -> list[PlannedFit]:
    if job.teacher:
        return student_fits(job, data, config, grouping)
    if data.dev:
        return [PlannedFit("Training", train=data.corpus, dev=data.dev, scored=data.dev)]
    if not len(data.corpus):  # the labels are only described
        if job.folds is not None:
            raise CapstextError("--folds needs labelled rows to score on. Leave it out.")
        return [PlannedFit("Training", train=data.corpus)]
    if job.folds is not None:
        splits = make_folds(data.corpus, job.folds, config.seed, grouping)
        return fold_fits(data.corpus, splits, config, grouping)
    return hold_out_fits(data.corpus, config, grouping)


def _class_weights(config: Config, draft: Manifest) -> tuple[float, ...]:
    """Return how much an error on each label costs, if the user said."""
    if config.class_weights is None:
        return ()
    output_of(draft).check_has_probabilities("class_weights")
    if output_of(draft).gives_sets:
        raise CapstextError(
            "class_weights is for one label per text. Where a text may have several, each label "
            "has its own threshold instead. Leave it out."
        )
    counts = draft.label_counts
    if config.class_weights == "balanced":
        return tuple(sum(counts) / len(counts) / count for count in counts)
    try:
        given = {
            label_number(label, draft.labels): weight
            for label, weight in config.class_weights.items()
        }
    except CapstextError as error:
        raise CapstextError(f"class_weights: {error}") from None
    return tuple(given.get(number, 1.0) for number in range(len(counts)))


def _check_scores_are_fresh(fits: list[PlannedFit], earlier: Bundle, role: str) -> bool:
    """Say whether an earlier model never learned from the scored texts, and warn if it did."""
    scored = [fit.scored for fit in fits if fit.scored]
    if not scored:
        return True
    arrays = earlier.network.arrays
    is_known = np.concatenate([are_near_copies(corpus, arrays) for corpus in scored])
    known = int(is_known.sum())
    if known:
        logger.warning(
            "The %s model learned from %d of the %d scored texts, so the scores may be too high. "
            "A --dev file that is new to both models avoids that.",
            role,
            known,
            len(is_known),
        )
    return known <= _HARMLESS_OVERLAP * len(is_known)
