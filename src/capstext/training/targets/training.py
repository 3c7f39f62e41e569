"""Train a network for each target that needs one, and put the targets together."""

import logging
from collections.abc import Mapping
from dataclasses import replace

from capstext.data.summary import check_labels
from capstext.errors import CapstextError
from capstext.outputs import output_of
from capstext.storage.bundle import Bundle, SavedTarget
from capstext.storage.rows import RowRule
from capstext.storage.targets import Parent, Target
from capstext.training.checkpoints import checkpoint_folder, read_unfinished_run
from capstext.training.job import Job, RunOptions
from capstext.training.rows.rule import choose_rule
from capstext.training.schedule import end_of_first_part
from capstext.training.sharing import sharing_encoders
from capstext.training.targets.linked import linked_target
from capstext.training.targets.relations import Cause, find_cause, find_children
from capstext.training.train import train_model

logger = logging.getLogger(__name__)


def train_targets(jobs: Mapping[str, Job], options: RunOptions) -> Bundle:
    """Each job has the rows that are labelled for its target. `resumed` is of the whole run."""
    for name, job in jobs.items():
        _check_target(name, job)
    continued = [job.init_model.manifest.rows for job in jobs.values() if job.init_model]
    rule = continued[0] if continued else choose_rule([job.corpus for job in jobs.values()])
    causes = _causes(jobs, rule)

    targets: dict[str, SavedTarget] = {}
    trained = [name for name in jobs if name not in causes]
    with sharing_encoders():
        for done, name in enumerate(trained):
            logger.info("Training for %r.", name)
            deadline = end_of_first_part(options.deadline, len(trained) - done)
            model = _train_one(
                replace(jobs[name], rows=rule), replace(options, deadline=deadline), done
            )
            targets[name] = SavedTarget(Target(name=name), model)
    for name, cause in causes.items():
        source = targets[cause.source].model
        targets[name] = linked_target(name, jobs[name], cause, jobs[cause.source], source)

    is_cut_short = any(model.manifest.cut_short for _, model in targets.values())
    leader = targets[trained[0]].model
    leader = leader.with_manifest(leader.manifest.changed(cut_short=is_cut_short))
    in_order = (_with_parent(targets[name], targets, jobs) for name in jobs)
    return replace(leader, targets=tuple(in_order))


def _check_target(name: str, job: Job) -> None:
    """Find what is wrong with any target before the first is trained."""
    if job.settings.get("class_weights") not in (None, "balanced"):
        raise CapstextError("With several targets, class_weights can only be balanced.")
    try:
        known = job.init_model.manifest.labels if job.init_model else ()
        check_labels(job.corpus, job.corpus.label_counts(), known)
    except CapstextError as error:
        raise CapstextError(f"{name!r}: {error}") from None


def _causes(jobs: Mapping[str, Job], rule: RowRule | None) -> dict[str, Cause]:
    """Go from the target with most labels, which no other could settle, to that with fewest."""
    causes = {}
    sources: dict[str, Job] = {}
    for name in sorted(jobs, key=lambda name: -len(jobs[name].corpus.label_counts())):
        job = jobs[name]
        corpora = {source: each.corpus for source, each in sources.items()}
        cause = None if job.init_model else find_cause(job.corpus, corpora, rule)
        if not cause:
            sources[name] = job
            continue
        causes[name] = cause
        given = [cause.source]
        if rule and cause.feature is not None:
            given.append(rule.features[cause.feature].name)
        logger.info(
            "%r follows from %s, so it needs no network.", name, " and ".join(map(repr, given))
        )
    return causes


def _train_one(job: Job, options: RunOptions, number: int) -> Bundle:
    if options.out:
        own_out = checkpoint_folder(options.out) / f"target{number + 1}"
        options = replace(options, out=own_out)
        if job.resumed:
            job = replace(job, resumed=read_unfinished_run(own_out, job.chosen_settings))
    return train_model(job, options)


def _with_parent(
    child: SavedTarget, targets: Mapping[str, SavedTarget], jobs: Mapping[str, Job]
) -> SavedTarget:
    """Find the nearest parent, which is the one with most labels."""
    labels = child.model.manifest.labels
    corpus = output_of(child.model.manifest).adopted(jobs[child.rule.name].corpus)
    for name in sorted(targets, key=lambda name: -len(targets[name].model.manifest.labels)):
        parent = targets[name].model.manifest
        if name == child.rule.name:
            continue
        pairs = find_children(output_of(parent).adopted(jobs[name].corpus), corpus)
        if pairs:
            logger.info(
                "%r is the parent of %r, so their answers always agree.", name, child.rule.name
            )
            unseen = [label for label in labels if label not in corpus.label_counts()]
            children = tuple(
                tuple(
                    n
                    for n, label in enumerate(labels)
                    if (above, label) in pairs or label in unseen
                )
                for above in parent.labels
            )
            rule = child.rule.model_copy(update={"parent": Parent(name=name, children=children)})
            return child._replace(rule=rule)
    return child
