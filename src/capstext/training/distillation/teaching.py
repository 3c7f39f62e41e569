"""Have a teacher label the training text, variations of it, and unlabelled text."""

import logging
from dataclasses import replace
from importlib.util import find_spec
from statistics import fmean

import numpy as np
import torch
from numpy.typing import NDArray
from pydantic import BaseModel

from capstext.data.corpus import Corpus
from capstext.data.known_texts import are_copies
from capstext.data.units import Example
from capstext.families import family_of
from capstext.families.sources import StoredTransformer
from capstext.inference.pipeline import Pipeline
from capstext.nn.transformer import Transformer, has_bfloat16
from capstext.outputs import output_of
from capstext.outputs.scores import Scores
from capstext.scoring.encoder_session import EncoderSession
from capstext.scoring.word_inputs import featuriser_of
from capstext.storage.bundle import Bundle
from capstext.storage.manifest import Manifest
from capstext.text.bags import Floats, Integers
from capstext.text.featuriser import Featuriser
from capstext.text.pieces import EncoderPieces
from capstext.training.augmentation.copies import augmented
from capstext.training.checkpoints import Checkpoint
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


def label_with_teacher(
    teacher: Bundle,
    corpus: Corpus,
    unlabelled: list[Example],
    context: FitContext,
    deadline: float | None,
) -> TeacherTargets:
    """Return the student's targets. A deadline cuts off the texts that matter least."""
    student = context.manifest
    texts, origins = _texts_to_label(corpus, unlabelled, context)
    logger.info(
        "The teacher labels %s training, %s unlabelled and %s varied examples.",
        f"{len(corpus):,}",
        f"{len(unlabelled):,}",
        f"{len(texts) - len(corpus) - len(unlabelled):,}",
    )
    limit = None if deadline is None else Deadline(deadline)
    probabilities, count = _label(teacher, list(texts.inputs), len(corpus), context, limit)
    probabilities = probabilities[:, label_places(student, teacher.manifest)]
    temperature = output_of(student).teacher_temperature
    soft_targets = objective_of(student).soften(probabilities, temperature)
    _mix_in_true_labels(soft_targets, corpus, student, teacher)

    labelled = texts.select(range(count))
    if corpus.weights:  # texts that are not the user's own have the mean weight
        others = [fmean(corpus.weights)] * (count - len(corpus))
        labelled = replace(labelled, weights=corpus.weights + others)
    return TeacherTargets(
        corpus=labelled,
        soft_targets=soft_targets,
        temperature=temperature,
        origins=origins[:count],
        is_cut_short=count < len(texts),
    )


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
    teacher: Bundle,
    inputs: list[Example],
    min_count: int,
    context: FitContext,
    deadline: Deadline | None,
) -> tuple[Floats, int]:
    """Return probabilities, and for how many inputs: all, or in time at least `min_count`."""
    unweighted = teacher.manifest.changed(label_weights=())
    pipeline = _fastest_pipeline(teacher.with_manifest(unweighted), context.device)
    progress = Progress(_TITLE, 1)
    checkpoint = Checkpoint(context.checkpoints, _TITLE) if context.checkpoints else None
    stored = checkpoint.read(_Labelled) if checkpoint else None
    parts: list[Floats] = []
    done = 0
    if stored:
        arrays, facts = stored
        parts.append(arrays["shares"])
        done = facts.done
    while done < len(inputs):
        block = inputs[done : done + _LABELLED_AT_ONCE]
        parts.append(pipeline.output.probabilities(Scores.join(pipeline.scorer.score(block))))
        done += len(block)
        progress.during(done / len(inputs))
        is_late = done >= min_count and deadline is not None and deadline.has_passed()
        if checkpoint and (checkpoint.is_due() or is_late or done == len(inputs)):
            checkpoint.write({"shares": np.concatenate(parts)}, _Labelled(done=done))
        if is_late:
            break
    progress.report(f"{done:,} examples labelled", 1)
    return np.concatenate(parts), done


def _fastest_pipeline(teacher: Bundle, device: torch.device) -> Pipeline:
    """Run a tuned transformer in torch on a GPU or in bfloat16, where that beats ONNX Runtime."""
    threads = torch.get_num_threads()
    stored = StoredTransformer.inside(teacher.network)
    family = family_of(teacher.manifest.config.preset, teacher.manifest.task)
    is_faster = device.type != "cpu" or has_bfloat16(device)
    if not (stored and family.encoder_use == "tuned" and is_faster and find_spec("transformers")):
        return Pipeline(teacher, threads)
    with torch.random.fork_rng([]):
        transformer = stored.module()
    pieces = featuriser_of(teacher.network).pieces
    assert transformer and pieces
    return Pipeline(teacher, threads, _TorchEncoder(stored, pieces, transformer.to(device), device))


class _TorchEncoder(EncoderSession):
    def __init__(
        self,
        stored: StoredTransformer,
        pieces: EncoderPieces,
        transformer: Transformer,
        device: torch.device,
    ) -> None:
        super().__init__(stored.graph, stored.weights, pieces, threads=1)
        self._transformer, self._device = transformer, device

    @torch.no_grad()
    def states(self, vectors: Floats, mask: Integers) -> Floats:
        tensors = (torch.from_numpy(array).to(self._device) for array in (vectors, mask))
        return self._transformer.forward_autocast(*tensors).numpy(force=True)
