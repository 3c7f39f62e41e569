"""Have a teacher label the training text, variations of it, and unlabelled text."""

import logging
from collections.abc import Sequence
from dataclasses import replace
from statistics import fmean

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel

from capstext.data.corpus import Corpus
from capstext.data.known_texts import are_copies
from capstext.data.units import Example
from capstext.outputs import output_of
from capstext.storage.bundle import Bundle
from capstext.storage.manifest import Manifest
from capstext.text.bags import Floats
from capstext.text.featuriser import Featuriser
from capstext.training.augmentation.copies import augmented
from capstext.training.checkpoints import Checkpoint
from capstext.training.distillation.answers import answers_of
from capstext.training.distillation.targets import TeacherTargets
from capstext.training.distillation.teacher import label_places
from capstext.training.distillation.variations import outside_words, variations
from capstext.training.fitting.context import FitContext
from capstext.training.identifiers import without_identifiers
from capstext.training.objectives import objective_of
from capstext.training.objectives.targets import memberships
from capstext.training.progress import Progress
from capstext.training.schedule import Deadline

logger = logging.getLogger(__name__)

_TITLE = "Teaching"
_LABELLED_AT_ONCE = 2048
# A true label's share of the target. It is news only where the teacher never learned from it.
_KNOWN_TRUTH_SHARE = 0.25
_NEW_TRUTH_SHARE = 0.6


class _Labelled(BaseModel):
    """How far the teacher had come, as its checkpoint records it."""

    done: int


def label_with_teachers(
    teachers: Sequence[Bundle],
    corpus: Corpus,
    unlabelled: list[Example],
    context: FitContext,
    deadline: float | None,
) -> list[TeacherTargets]:
    """Return the student's targets from each. A deadline cuts off the texts that matter least."""
    student = context.manifest
    texts, origins = _texts_to_label(corpus, unlabelled, context)
    logger.info(
        "The teacher labels %s training, %s unlabelled and %s varied examples.",
        f"{len(corpus):,}",
        f"{len(unlabelled):,}",
        f"{len(texts) - len(corpus) - len(unlabelled):,}",
    )
    limit = None if deadline is None else Deadline(deadline)
    answers, count = _label(teachers, list(texts.inputs), len(corpus), context, limit)
    labelled = texts.select(range(count))
    if corpus.weights:  # texts that are not the user's own have the mean weight
        others = [fmean(corpus.weights)] * (count - len(corpus))
        labelled = replace(labelled, weights=corpus.weights + others)
    temperature = output_of(student).teacher_temperature
    targets = []
    for teacher, probabilities in zip(teachers, answers, strict=True):
        of_students_labels = probabilities[:, label_places(student, teacher.manifest)]
        soft_targets = objective_of(student).soften(of_students_labels, temperature)
        _mix_in_true_labels(soft_targets, corpus, student, teacher)
        is_cut_short = count < len(texts)
        targets.append(
            TeacherTargets(labelled, soft_targets, temperature, origins[:count], is_cut_short)
        )
    return targets


def _texts_to_label(
    corpus: Corpus, unlabelled: list[Example], context: FitContext
) -> tuple[Corpus, NDArray[np.uint64]]:
    """List the texts, the most valuable first, and the hashes of their origins, [texts, 2]."""
    config = context.manifest.config
    sources = context.pretrained.sources
    inputs = [*corpus.inputs, *unlabelled]
    hashes = corpus.unanswered(inputs).masked_hashes()
    origins = [(number, number) for number in range(len(inputs))]
    if config.augment != "none":
        inputs += augmented(corpus, config, sources).inputs[len(corpus) :]
        origins += origins[: len(corpus)] * config.augment_copies

    # Part of an address or a number, in a fragment, could not be recognised any more.
    originals = without_identifiers(corpus) if config.mask_identifiers else corpus
    examples = originals.word_lists(Featuriser("words", sources.pretrained).words_in)
    outside = outside_words(sources.pretrained)
    seen: set[tuple[str, ...]] = set()
    for variation in variations(examples, config.teacher_copies or 0, outside, config.seed):
        if tuple(variation.words) not in seen:
            seen.add(tuple(variation.words))
            inputs.append(corpus.unit.example_of(variation.words))
            origins.append(variation.origins)
    return corpus.unanswered(inputs), hashes[np.array(origins)]


def _mix_in_true_labels(
    soft_targets: Floats, corpus: Corpus, student: Manifest, teacher: Bundle
) -> None:
    """Move the first targets, which are the corpus's own, towards their labels."""
    answers = corpus.row_answers()
    rows = np.flatnonzero([answer is not None for answer in answers])
    truth = memberships(answers, student.labels)[rows]
    is_known = are_copies(corpus, teacher.network.arrays["text_hashes"])
    shares = np.where(is_known, _KNOWN_TRUTH_SHARE, _NEW_TRUTH_SHARE).astype(np.float32)
    row_shares = shares.repeat(corpus.row_counts())[rows, None]
    soft_targets[rows] += row_shares * (truth - soft_targets[rows])


def _label(
    teachers: Sequence[Bundle],
    inputs: list[Example],
    min_count: int,
    context: FitContext,
    deadline: Deadline | None,
) -> tuple[Floats, int]:
    """Return probabilities, [teachers, rows, labels], and for how many inputs.

    That is all, or within a time limit at least `min_count`.
    """
    answers = answers_of(teachers, context.device)
    progress = Progress(_TITLE, 1)
    checkpoint = Checkpoint(context.checkpoints, _TITLE) if context.checkpoints else None
    stored = checkpoint.read(_Labelled) if checkpoint else None
    parts: list[Floats] = []
    done = 0
    if stored:
        arrays, facts = stored
        parts.append(np.stack(np.split(arrays["shares"], len(teachers))))
        done = facts.done
    while done < len(inputs):
        block = inputs[done : done + _LABELLED_AT_ONCE]
        parts.append(answers(block))
        done += len(block)
        progress.during(done / len(inputs))
        is_late = done >= min_count and deadline is not None and deadline.has_passed()
        if checkpoint and (checkpoint.is_due() or is_late or done == len(inputs)):
            one_after_another = np.vstack(list(np.concatenate(parts, axis=1)))
            checkpoint.write({"shares": one_after_another}, _Labelled(done=done))
        if is_late:
            break
    progress.report(f"{done:,} examples labelled", 1)
    return np.concatenate(parts, axis=1), done
