"""Train a network for each target that needs one, and put the targets together."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from capstext.data.corpus import Corpus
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
from capstext.training.targets.continued import kept_cause, kept_children
from capstext.training.targets.linked import linked_target
from capstext.training.targets.relations import Cause, find_cause, find_children
from capstext.training.train import train_model

logger = logging.getLogger(__name__)


def train_targets(
    jobs: Mapping[str, Job], options: RunOptions, init_targets: Sequence[SavedTarget] = ()
) -> Bundle:
    """Each job has the rows that are labelled for its target. `resumed` is of the whole run."""
    earlier = {target.rule.name: target for target in init_targets}
    jobs = {name: _checked(name, job, earlier.get(name)) for name, job in jobs.items()}
    corpora = {name: job.corpus for name, job in jobs.items()}
    continued = [job.init_model.manifest.rows for job in jobs.values() if job.init_model]
    rule = continued[0] if continued else choose_rule(list(corpora.values()))
    causes = _causes(corpora, rule, earlier)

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
    for name in jobs:
        targets[name] = _with_parent(targets[name], targets, corpora, earlier)
    return replace(leader, targets=tuple(targets[name] for name in jobs))


def _checked(name: str, job: Job, earlier: SavedTarget | None) -> Job:
    """Find what is wrong with any target before the first is trained. Keep the rows that count."""
    if job.settings.get("class_weights") not in (None, "balanced"):
        raise CapstextError("With several targets, class_weights can only be balanced.")
    corpus = job.corpus
    if 0 in corpus.weights:
        corpus = corpus.select(np.flatnonzero(corpus.weights).tolist())
    try:
        if earlier:
            corpus = output_of(earlier.model.manifest).adopted(corpus)
        known = earlier.model.manifest.labels if earlier else ()
        check_labels(corpus, corpus.label_counts(), known)
    except CapstextError as error:
        raise CapstextError(f"{name!r}: {error}") from None
    return replace(job, corpus=corpus)


def _causes(
    corpora: Mapping[str, Corpus], rule: RowRule | None, earlier: Mapping[str, SavedTarget]
) -> dict[str, Cause]:
    """Go from the target with most labels, which no other could settle, to that with fewest."""
    causes = {}
    sources = {name: corpora[name] for name, target in earlier.items() if not target.rule.link}
    others = [name for name in corpora if name not in sources]
    for name in sorted(others, key=lambda name: -len(corpora[name].label_counts())):
        cause = kept_cause(name, corpora, earlier) or find_cause(corpora[name], sources, rule)
        if not cause:
            sources[name] = corpora[name]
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
    child: SavedTarget,
    targets: Mapping[str, SavedTarget],
    corpora: Mapping[str, Corpus],
    earlier: Mapping[str, SavedTarget],
) -> SavedTarget:
    """Find the nearest parent, which is the one with most labels."""
    labels = child.model.manifest.labels
    corpus = corpora[child.rule.name]
    for name in sorted(targets, key=lambda name: -len(targets[name].model.manifest.labels)):
        parent = targets[name].model.manifest
        if child.rule.name in _lineage(name, targets):
            continue
        kept = kept_children(name, child.rule.name, corpora, earlier)
        pairs = kept or find_children(corpora[name], corpus)
        if pairs:
            logger.info(
                "%r is the parent of %r, so their answers always agree.", name, child.rule.name
            )
            unseen = set(labels) - {label for _, label in pairs}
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


def _lineage(name: str, targets: Mapping[str, SavedTarget]) -> list[str]:
    """List a target, and the ancestors that have been found so far."""
    parent = targets[name].rule.parent
    return [name, *_lineage(parent.name, targets)] if parent else [name]
