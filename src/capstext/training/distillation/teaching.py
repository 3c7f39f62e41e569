"""Have a teacher label the training text, variations of it, and unlabelled text."""

import logging
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch

from capstext.config import Config
from capstext.data.corpus import Corpus, TaggedCorpus, TextCorpus, inputs_of, labels_of, task_of
from capstext.data.splits import text_hashes
from capstext.errors import CapstextError
from capstext.inference.calibration import probabilities
from capstext.inference.recall import label_number
from capstext.inference.scorer import Scores
from capstext.storage.bundle import Bundle, Manifest
from capstext.text.bags import Floats
from capstext.text.featuriser import Featuriser
from capstext.training.augmentation.copies import augmented
from capstext.training.checkpoints import Checkpoint, Checkpoints
from capstext.training.distillation.scoring import teachers_scorer
from capstext.training.distillation.targets import TeacherTargets
from capstext.training.distillation.variations import outside_words, variations
from capstext.training.examples import memberships
from capstext.training.progress import Progress
from capstext.training.schedule import Deadline
from capstext.training.word_sources import WordSources

logger = logging.getLogger(__name__)

_STAGE = "Teaching"
_LABELLED_AT_ONCE = 2048
# A true label's share of the target. It is news only where the teacher never learned from it.
_KNOWN_TRUTH_SHARE, _NEW_TRUTH_SHARE = 0.25, 0.6
# A teacher's near-certainties all look alike until they are softened.
_CLASSIFIER_TEMPERATURE = 2.0


@dataclass(frozen=True)
class Teacher:
    bundle: Bundle
    unlabelled: list[Any]  # texts, or token lists

    def columns_for(self, student: Manifest) -> list[int]:
        """Where each of the student's labels stands among the teacher's."""
        own = self.bundle.manifest
        if (own.task, bool(own.multi_label)) != (student.task, bool(student.multi_label)):
            raise CapstextError(
                "The teacher was trained for another task than this data's. Train it on this data."
            )
        try:
            return [label_number(label, own.labels) for label in student.labels]
        except CapstextError as error:
            raise CapstextError(f"--teacher: {error} Train it on this data.") from None


def label_with_teacher(
    teacher: Teacher,
    corpus: Corpus,
    student: Manifest,
    sources: WordSources,
    device: torch.device,
    checkpoints: Checkpoints | None,
    end: float | None,
) -> TeacherTargets:
    columns = teacher.columns_for(student)
    texts, origins = _material(corpus, teacher.unlabelled, student.config, sources)
    logger.info(
        "The teacher labels %s training, %s unlabelled and %s varied examples.",
        *(f"{n:,}" for n in (len(corpus), len(teacher.unlabelled))),
        f"{len(texts) - len(corpus) - len(teacher.unlabelled):,}",
    )
    checkpoint = Checkpoint(checkpoints, _STAGE) if checkpoints else None
    deadline = None if end is None else Deadline(end)
    shares, count = _label(
        teacher.bundle, inputs_of(texts), len(corpus), device, checkpoint, deadline
    )
    shares = shares[:, columns]
    is_softened = student.task == "classify" and not student.multi_label
    temperature = _CLASSIFIER_TEMPERATURE if is_softened else 1.0
    if not student.multi_label:
        shares = (shares + 1e-9) ** (1 / temperature)
        shares /= shares.sum(1, keepdims=True)
    answers = labels_of(corpus)
    (rows,) = np.nonzero([answer is not None for answer in answers])
    truth = memberships(answers, student.labels)[rows]
    shares[rows] += _truth_shares(corpus, teacher.bundle)[rows, None] * (truth - shares[rows])
    taught = texts.select(list(range(count)))
    return TeacherTargets(taught, shares, temperature, origins[:count], count < len(texts))


def _truth_shares(corpus: Corpus, teacher: Bundle) -> Floats:
    """[texts or words]"""
    is_known = np.isin(text_hashes(corpus), teacher.arrays["text_hashes"])
    if isinstance(corpus, TaggedCorpus):
        is_known = np.repeat(is_known, list(map(len, corpus.sentences)))
    return np.where(is_known, _KNOWN_TRUTH_SHARE, _NEW_TRUTH_SHARE).astype(np.float32)


def _material(
    corpus: Corpus, unlabelled: list[Any], config: Config, sources: WordSources
) -> tuple[Corpus, Any]:
    """The most valuable first, each with the hashes of the texts that it comes from."""
    given = _like(corpus, [*inputs_of(corpus), *unlabelled])
    inputs, hashes = list[Any](inputs_of(given)), text_hashes(given)
    origins = [(number, number) for number in range(len(given))]
    if config.augment != "none":
        inputs += inputs_of(augmented(corpus, config, sources))[len(corpus) :]
        origins += origins[: len(corpus)] * config.augment_copies
    if isinstance(corpus, TaggedCorpus):
        examples = corpus.sentences
    else:
        examples = list(map(Featuriser(task_of(corpus), sources.pretrained).words_in, corpus.texts))
    outside, seen = outside_words(sources.pretrained), set[tuple[str, ...]]()
    for words, places in variations(examples, config.teacher_copies or 0, outside, config.seed):
        if (key := tuple(words)) not in seen:
            seen.add(key)
            inputs.append(words if isinstance(corpus, TaggedCorpus) else " ".join(words))
            origins.append(places)
    return _like(corpus, inputs), hashes[np.array(origins)]


def _like(corpus: Corpus, inputs: list[Any]) -> Corpus:
    """Of the same kind, with a stand-in for every label."""
    if isinstance(corpus, TaggedCorpus):
        return TaggedCorpus(inputs, [[None] * len(words) for words in inputs])
    return TextCorpus(inputs, corpus.labels[:1] * len(inputs))


def _label(
    teacher: Bundle,
    inputs: list[Any],
    least: int,
    device: torch.device,
    checkpoint: Checkpoint | None,
    deadline: Deadline | None,
) -> tuple[Floats, int]:
    """The probabilities, and for how many inputs: all, or by the deadline at least `least`."""
    manifest = teacher.manifest.model_copy(update={"label_weights": ()})
    scorer, progress = teachers_scorer(teacher, device), Progress(_STAGE, 1)
    stored = checkpoint.read() if checkpoint else None
    parts, done = ([stored[0]["shares"]], stored[1]["done"]) if stored else ([], 0)
    while done < len(inputs):
        block = inputs[done : done + _LABELLED_AT_ONCE]
        parts.append(probabilities(Scores.join(scorer.score(block)), manifest))
        done += len(block)
        progress.during(done / len(inputs))
        is_late = done >= least and deadline is not None and not deadline.lr_factor()
        if checkpoint and (checkpoint.is_due() or is_late or done == len(inputs)):
            checkpoint.write({"shares": np.concatenate(parts)}, {"done": done})
        if is_late:
            break
    progress.report(f"{done:,} examples labelled", 1)
    return np.concatenate(parts), done
