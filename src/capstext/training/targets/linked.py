"""Make a target that follows from another, and score it on the rows that the other held out."""

from collections import Counter
from dataclasses import replace

import numpy as np

from capstext.config.effort import DEFAULT_EFFORT, EFFORTS, Effort
from capstext.data.corpus import Corpus
from capstext.metrics import Evaluation, label_order
from capstext.outputs import output_of
from capstext.outputs.scores import HeldOut, Scores
from capstext.scoring.targets import LinkTables
from capstext.storage.bundle import Bundle, SavedTarget
from capstext.storage.columns import Columns
from capstext.storage.manifest import Calibration, Manifest, Validation
from capstext.storage.targets import Link, Target
from capstext.text.links import chances
from capstext.text.sequences import MIN_PROBABILITY
from capstext.training.job import Job
from capstext.training.targets.relations import Cause, joint_rows, labels_by_place
from capstext.training.validation import validation_of


def linked_target(
    name: str, job: Job, cause: Cause, source_job: Job, source: Bundle
) -> SavedTarget:
    """Its bundle is the source's, with a manifest of its own."""
    manifest = _manifest_of(job.corpus, cause, source.manifest)
    source_output = output_of(source.manifest)
    rows = joint_rows(
        source_output.adopted(source_job.corpus), job.corpus, manifest.rows, cause.feature
    )
    source_labels = source.manifest.labels
    entries = [
        (source_labels.index(row.source), row.value, manifest.labels.index(row.label), count)
        for row, count in (Counter(rows) + cause.earlier_rows).items()
    ]
    link = Link(source=cause.source, feature=cause.feature, counts=tuple(sorted(entries)))
    tables = LinkTables(link, manifest.rows, len(source_labels), len(manifest.labels))

    validations: dict[Effort, Validation] = {}
    evaluation: Evaluation | None = None
    held_outs = source.held_outs or {}
    # A --dev file may have labels for only one of the two, and both must be of the same rows.
    if not source_job.dev:
        job = replace(job, dev=None)
    elif not job.dev:
        held_outs = {}
    for effort, of_source in held_outs.items():
        at_effort = source.manifest.at(effort)
        scored, held_out = _held_out(job, source_job, at_effort, of_source, tables, manifest)
        own = at_effort.validation
        if own and len(scored):
            validations[effort] = validation_of(
                manifest, [held_out], [scored], own.method, refitted=own.refitted, by_folds=False
            )
            if effort == DEFAULT_EFFORT:
                evaluation = output_of(manifest).evaluate(held_out)
    if blend := source.manifest.blend:
        of_efforts = validations if set(validations) == set(EFFORTS) else {}
        blend = blend.model_copy(update={"calibration": Calibration(), "validations": of_efforts})
    manifest = manifest.changed(validation=validations.get(DEFAULT_EFFORT), blend=blend)
    model = replace(source.with_manifest(manifest), evaluation=evaluation)
    if not validations:
        model = replace(model, rates=None)
    return SavedTarget(Target(name=name, link=link), model)


def _manifest_of(corpus: Corpus, cause: Cause, source: Manifest) -> Manifest:
    earlier = Counter(row.label for row in cause.earlier_rows.elements())
    counts = corpus.label_counts() + earlier
    labels = sorted(counts, key=lambda label: (label not in earlier, label_order(label)))
    own = Columns.model_validate(corpus.read_options, from_attributes=True)
    of_labels = own.model_dump(include={"label_column", "label_separator", "control_type"})
    return source.changed(
        labels=tuple(labels),
        label_counts=tuple(counts[label] for label in labels),
        label_weights=(),
        columns=source.columns.model_copy(update=of_labels),
        calibration=Calibration(),
        validation=None,
        blend=None,
    )


def _held_out(
    job: Job,
    source_job: Job,
    source: Manifest,
    of_source: HeldOut,
    tables: LinkTables,
    manifest: Manifest,
) -> tuple[Corpus, HeldOut]:
    """Take the source's held-out scores through the link, with each row's own count left out."""
    probabilities = output_of(source).probabilities(of_source.scores)
    read = source_job.dev or source_job.corpus
    places = {row: read.where(number) for number, row in enumerate(read.source_rows)}
    own = output_of(manifest).adopted(job.dev or job.corpus)
    numbers = {place: number for number, place in enumerate(labels_by_place(own))}
    kept = [n for n, row in enumerate(of_source.source_rows) if places[row] in numbers]
    scored = own.select(numbers[places[of_source.source_rows[n]]] for n in kept)

    logits = np.empty((len(kept), len(manifest.labels)), np.float32)
    values = tables.values_of(scored.texts())
    for row, (number, label) in enumerate(zip(kept, scored.row_answers(), strict=True)):
        counts = tables.counts.copy()
        if not job.dev:
            source_label = source.labels.index(of_source.truth[number])
            counts[source_label, values[row], manifest.labels.index(label)] -= 1
        found = probabilities[number] @ chances(counts)[0][:, values[row]]
        logits[row] = np.log(found.clip(MIN_PROBABILITY))
    scores = Scores(logits, None, of_source.scores.sizes[kept])
    return scored, HeldOut(scores, scored.row_answers(), None, scored.source_rows, {})
