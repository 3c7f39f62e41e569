"""Plan a student's fits, so that it is scored only on rows that its teacher never learned from.

A teacher passes on what it knows of a row, even through its answers for other texts.
"""

import logging

import numpy as np

from capstext.config import Config
from capstext.data.copy_groups import Grouping, copy_groups
from capstext.data.corpus import Corpus
from capstext.data.known_texts import are_copies
from capstext.data.near_copies import Hashes
from capstext.data.splits import hold_out, make_folds
from capstext.storage.bundle import Bundle
from capstext.text.bags import Integers
from capstext.training.job import Job
from capstext.training.planning.fits import PlannedFit, fold_fits, has_labels, split_fits
from capstext.training.planning.training_data import TrainingData

logger = logging.getLogger(__name__)

_MIN_FRESH = 10  # rows that are new to a teacher from elsewhere, for its student to be scored


def student_fits(
    job: Job, data: TrainingData, config: Config, grouping: Grouping
) -> list[PlannedFit]:
    assert job.teacher
    corpus = data.corpus
    unscored = [PlannedFit("Training", corpus)]
    if not job.fold_teachers and _has_seen_too_much(job.teacher, data, grouping):
        return unscored
    if data.dev:
        fits = [PlannedFit("Training", corpus, dev=data.dev, scored=data.dev)]
    elif job.folds is not None:
        splits = make_folds(corpus, job.folds, config.seed, grouping)
        fits = fold_fits(corpus, splits, config, grouping)
    elif config.holdout:
        teacher = job.fold_teachers[0] if job.fold_teachers else job.teacher
        held = _rows_to_hold(corpus, config.holdout, teacher, grouping)
        kept = np.setdiff1d(np.arange(len(corpus)), held)
        fits = split_fits(corpus, (kept.tolist(), held.tolist()), config)
    else:
        return unscored
    fresh = (_with_fresh_scores(fit, job.teachers, grouping) for fit in fits)
    return [fit for fit in fresh if fit] or unscored


def warn_of_known_rows(
    job: Job, data: TrainingData, config: Config, fits: list[PlannedFit]
) -> None:
    """Say why the student is not scored, or is scored on only some of the dev data."""
    assert job.teacher
    if job.fold_teachers or not (data.dev or job.folds or config.holdout):
        return
    scored = sum(len(fit.scored) for fit in fits if fit.scored)
    name = data.corpus.unit.example_name
    if _has_seen_too_much(job.teacher, data, copy_groups):
        logger.warning(
            "Too few of the %ss are new to the teacher for its student to be scored on them. A "
            "--dev file that is new to both gives scores and a calibration.",
            name,
        )
    elif data.dev and scored < len(data.dev):
        logger.warning(
            "The teacher learned from some of the dev %ss, so only the other %s are scored.",
            name,
            f"{scored:,}",
        )


def _has_seen_too_much(teacher: Bundle, data: TrainingData, grouping: Grouping) -> bool:
    corpus = data.dev or data.corpus
    return len(_fresh_rows(corpus, teacher, grouping(corpus))) < min(_MIN_FRESH, len(corpus))


def _rows_to_hold(corpus: Corpus, share: float, teacher: Bundle, grouping: Grouping) -> Integers:
    config = teacher.manifest.config
    held = _fresh_rows(corpus, teacher, grouping(corpus))
    if len(held) <= 2 * max(share, config.holdout or 0) * len(corpus):
        return held
    # The teacher had other data, so only a part of these rows is needed.
    fresh = corpus.select(held.tolist())
    _, chosen = hold_out(fresh, share * len(corpus) / len(fresh), config.seed, grouping)
    return held[chosen]


def _with_fresh_scores(
    fit: PlannedFit, teachers: list[Bundle], grouping: Grouping
) -> PlannedFit | None:
    """Give a fit the teacher that knows fewest of its scored rows, and leave those rows out."""
    if not fit.scored:
        return fit
    groups = grouping(fit.scored)
    fresh = [_fresh_rows(fit.scored, teacher, groups) for teacher in teachers]
    best = int(np.argmax(list(map(len, fresh))))
    scored = fit.scored.select(fresh[best].tolist())
    if not has_labels(scored):
        return None
    dev = scored if fit.dev is fit.scored else fit.dev
    return fit._replace(dev=dev, scored=scored, teacher=best)


def _fresh_rows(corpus: Corpus, teacher: Bundle, groups: Hashes) -> Integers:
    """Find the examples of whose group the teacher learned none. Its first part knows them all."""
    is_learned = are_copies(corpus, teacher.network.arrays["text_hashes"])
    return np.flatnonzero(~np.isin(groups, groups[is_learned]))
