"""Have a teacher label the training text, variations of it, and unlabelled text."""

import logging
from dataclasses import replace
from importlib.util import find_spec
from statistics import fmean
from typing import Any

import numpy as np
import torch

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
from capstext.text.bags import Floats, Integers
from capstext.text.featuriser import Featuriser
from capstext.text.pieces import EncoderPieces
from capstext.training.augmentation.copies import augmented
from capstext.training.checkpoints import Checkpoint
from capstext.training.distillation.targets import TeacherTargets
from capstext.training.distillation.teacher import label_places
from capstext.training.distillation.variations import outside_words, variations
from capstext.training.fitting.context import FitContext
from capstext.training.fitting.examples import memberships
from capstext.training.identifiers import without_identifiers
from capstext.training.objectives import objective_of
from capstext.training.progress import Progress
from capstext.training.schedule import Deadline

logger = logging.getLogger(__name__)

_STAGE = "Teaching"
_LABELLED_AT_ONCE = 2048
# A true label's share of the target. It is news only where the teacher never learned from it.
_KNOWN_TRUTH_SHARE, _NEW_TRUTH_SHARE = 0.25, 0.6


def label_with_teacher(
    teacher: Bundle,
    corpus: Corpus,
    unlabelled: list[Example],
    context: FitContext,
    deadline: float | None,
) -> TeacherTargets:
    student = context.manifest
    texts, origins = _material(corpus, unlabelled, context)
    logger.info(
        "The teacher labels %s training, %s unlabelled and %s varied examples.",
        *(f"{n:,}" for n in (len(corpus), len(unlabelled))),
        f"{len(texts) - len(corpus) - len(unlabelled):,}",
    )
    limit = None if deadline is None else Deadline(deadline)
    given, count = _label(teacher, texts.inputs, len(corpus), context, limit)
    temperature = output_of(student).teacher_temperature
    soft = objective_of(student).soften(
        given[:, label_places(student, teacher.manifest)], temperature
    )
    answers = corpus.row_answers()
    (rows,) = np.nonzero([answer is not None for answer in answers])
    is_known = are_copies(corpus, teacher.network.arrays["text_hashes"])
    weights = np.where(is_known, _KNOWN_TRUTH_SHARE, _NEW_TRUTH_SHARE).astype(np.float32)
    truth = memberships(answers, student.labels)[rows]
    soft[rows] += weights.repeat(corpus.row_counts())[rows, None] * (truth - soft[rows])
    taught = texts.select(range(count))
    if corpus.weights:  # texts that are not the user's own have the mean weight
        others = [fmean(corpus.weights)] * (count - len(corpus))
        taught = replace(taught, weights=corpus.weights + others)
    return TeacherTargets(taught, soft, temperature, origins[:count], count < len(texts))


def _material(corpus: Corpus, unlabelled: list[Any], context: FitContext) -> tuple[Corpus, Any]:
    """List the texts, the most valuable first, each with the hashes of those it comes from."""
    config, sources, inputs = (
        context.manifest.config,
        context.pretrained.sources,
        corpus.inputs + unlabelled,
    )
    hashes, origins = (
        corpus.unanswered(inputs).masked_hashes(),
        [(n, n) for n in range(len(inputs))],
    )
    if config.augment != "none":
        inputs += augmented(corpus, config, sources).inputs[len(corpus) :]
        origins += origins[: len(corpus)] * config.augment_copies
    # Part of an address or a number, in a fragment, could not be recognised any more.
    originals = without_identifiers(corpus) if config.mask_identifiers else corpus
    examples = originals.word_lists(Featuriser("words", sources.pretrained).words_in)
    outside, seen = outside_words(sources.pretrained), set[tuple[str, ...]]()
    for words, places in variations(examples, config.teacher_copies or 0, outside, config.seed):
        if (key := tuple(words)) not in seen:
            seen.add(key)
            inputs.append(corpus.unit.example_of(words))
            origins.append(places)
    return corpus.unanswered(inputs), hashes[np.array(origins)]


def _label(
    teacher: Bundle, inputs: list[Any], least: int, context: FitContext, deadline: Deadline | None
) -> tuple[Floats, int]:
    """Return probabilities, and for how many inputs: all, or by the deadline at least `least`."""
    unweighted = teacher.manifest.changed(label_weights=())
    pipeline = _fastest_pipeline(teacher.with_manifest(unweighted), context.device)
    checkpoint = Checkpoint(context.checkpoints, _STAGE) if context.checkpoints else None
    progress, stored = Progress(_STAGE, 1), checkpoint.read() if checkpoint else None
    parts, done = ([stored[0]["shares"]], stored[1]["done"]) if stored else ([], 0)
    while done < len(inputs):
        block = inputs[done : done + _LABELLED_AT_ONCE]
        parts.append(pipeline.output.probabilities(Scores.join(pipeline.scorer.score(block))))
        done += len(block)
        progress.during(done / len(inputs))
        is_late = done >= least and deadline is not None and not deadline.lr_factor()
        if checkpoint and (checkpoint.is_due() or is_late or done == len(inputs)):
            checkpoint.write({"shares": np.concatenate(parts)}, {"done": done})
        if is_late:
            break
    progress.report(f"{done:,} examples labelled", 1)
    return np.concatenate(parts), done


def _fastest_pipeline(teacher: Bundle, device: torch.device) -> Pipeline:
    """Run a tuned transformer in torch on a GPU or in bfloat16, where that beats ONNX Runtime."""
    threads, stored = torch.get_num_threads(), StoredTransformer.inside(teacher.network)
    is_tuned = (
        family_of(teacher.manifest.config.preset, teacher.manifest.task).encoder_use == "tuned"
    )
    is_faster = device.type != "cpu" or has_bfloat16(device)
    if not (stored and is_tuned and is_faster and find_spec("transformers")):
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
