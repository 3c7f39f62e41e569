"""Run a teacher, or several that have the same encoders, as quickly as may be."""

from collections.abc import Callable, Sequence
from importlib.util import find_spec

import numpy as np
import torch

from capstext.data.units import Example
from capstext.families import family_of
from capstext.families.sources import StoredTransformer
from capstext.inference.parts import LoadedParts
from capstext.inference.pipeline import Pipeline
from capstext.nn.precision import has_bfloat16
from capstext.nn.transformer import Transformer
from capstext.outputs.scores import Scores
from capstext.scoring.encoder_session import EncoderSession, RememberingEncoder
from capstext.scoring.text_vectors import small_blocks
from capstext.scoring.word_inputs import featuriser_of
from capstext.storage.bundle import Bundle
from capstext.storage.network import SavedNetwork
from capstext.text.bags import Floats, Integers
from capstext.text.pieces import EncoderPieces

# From examples to each teacher's probabilities, [teachers, rows, labels].
Answers = Callable[[list[Example]], Floats]


def answers_of(teachers: Sequence[Bundle], device: torch.device) -> Answers:
    """A teacher of several parts answers at the default effort."""
    unweighted = [each.with_manifest(each.manifest.changed(label_weights=())) for each in teachers]
    if len(teachers) > 1:
        return _sharing_encoders(unweighted)
    pipeline = _fastest_pipeline(unweighted[0], device)
    return lambda examples: _probabilities(pipeline, examples)[None]


def _probabilities(pipeline: Pipeline, examples: list[Example]) -> Floats:
    return pipeline.output.probabilities(Scores.join(pipeline.scorer.score(examples)))


def _sharing_encoders(teachers: Sequence[Bundle]) -> Answers:
    """Have each frozen encoder read a text once, for all the teachers that pass it on."""
    threads = torch.get_num_threads()
    encoders = []
    for network in max(map(_with_encoders, teachers), key=len):
        pieces = featuriser_of(network).pieces
        assert network.encoder_graph and pieces
        session = EncoderSession(network.encoder_graph, network.encoder_weights, pieces, threads)
        encoders.append(RememberingEncoder(session))
    pipelines = []
    for teacher in teachers:
        parts = LoadedParts(teacher, threads, encoders if _with_encoders(teacher) else ())
        pipelines.append(Pipeline(teacher, threads, parts=parts))

    def answers(examples: list[Example]) -> Floats:
        of_blocks = []
        for block in small_blocks(examples, lambda example: example):
            of_blocks.append(np.stack([_probabilities(each, block) for each in pipelines]))
            for encoder in encoders:
                encoder.forget()
        return np.concatenate(of_blocks, axis=1)

    return answers


def _with_encoders(teacher: Bundle) -> list[SavedNetwork]:
    return [part.network for part in teacher.parts if part.network.encoder_graph]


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
