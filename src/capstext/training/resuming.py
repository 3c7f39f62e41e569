"""Find a plan's checkpoints, by a hash of all that its fits read."""

import numpy as np

from capstext.data.copy_groups import exact_groups
from capstext.families.sources import Sources
from capstext.storage.manifest import Manifest
from capstext.training.checkpoints import Checkpoints, digest
from capstext.training.job import RunOptions
from capstext.training.planning.plan import Plan


def checkpoints_of(
    plan: Plan, sources: Sources, manifest: Manifest, options: RunOptions, title: str
) -> Checkpoints | None:
    """Return those of a run that saves its model. Any other has none."""
    if not options.out:
        return None
    job = plan.job
    return Checkpoints.beside(
        options.out,
        _data_hash(plan, sources),
        manifest,
        given=job.chosen_settings,
        resume=job.resumed is not None,
        title=options.subfolder or title,
        chooses_rows=job.resumed is None or job.resumed.chooses_rows,
    )


def split_as_before(plan: Plan, sources: Sources) -> Plan:
    """Keep the split of a checkpoint from format 2 or before, which parted near copies."""
    exact = plan.regrouped(exact_groups)
    return exact if has_begun(exact, sources) else plan


def has_begun(plan: Plan, sources: Sources) -> bool:
    """Say whether the run that is resumed left a checkpoint of just these rows."""
    resumed = plan.job.resumed
    return resumed is not None and _data_hash(plan, sources) in resumed.data_hashes


def _data_hash(plan: Plan, sources: Sources) -> str:
    """Hash all that shapes the result, but for the settings. Saved checkpoints hold such hashes."""
    job = plan.job
    parts: list[object] = []
    for fit in plan.fits:
        for corpus in filter(None, (fit.train, fit.dev)):
            parts.append([corpus.inputs, corpus.row_answers()])
    parts.append(job.unlabelled if job.teacher else None)
    parts.append(sources.content_hash())
    if plan.data.corpus.weights:
        parts.append(plan.data.corpus.weights)
    if job.pile:
        parts.append([list(job.pile.descriptions.items()), job.pile.texts])
    for earlier in filter(None, (job.teacher, job.init_model)):
        parts.append(np.frombuffer(earlier.network.graph, np.uint8))
    for part in job.teacher.later_parts if job.teacher else ():
        parts.append(np.frombuffer(part.network.graph, np.uint8))
    return digest(*parts)
