"""Fit one model to one corpus."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from threading import Lock
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

from capstext.config import Config, Task
from capstext.data.corpus import Corpus
from capstext.data.splits import text_hashes
from capstext.inference.recall import known_words
from capstext.inference.word_inputs import featuriser_of, with_featuriser
from capstext.nn import encoders, heads
from capstext.nn.embedders import Embedder
from capstext.nn.networks import Network
from capstext.nn.paper import classifiers, taggers
from capstext.nn.paper.layers import WordTable, initialise_glorot
from capstext.nn.parts import Encoder, Head
from capstext.nn.transformer import Transformer
from capstext.storage.bundle import READER_PREFIX, Bundle, Manifest
from capstext.text.bags import Floats, Integers
from capstext.text.features import FeatureIndex, spelling, whole_word
from capstext.text.featuriser import Featuriser
from capstext.training.augmentation.copies import augmented
from capstext.training.checkpoints import Checkpoint, Checkpoints
from capstext.training.distillation.targets import TeacherTargets
from capstext.training.examples import Batches, Examples
from capstext.training.loop import Loop, diverged
from capstext.training.progress import Progress
from capstext.training.schedule import Deadline
from capstext.training.summary import count_words
from capstext.training.votes import feature_limit, fit_votes
from capstext.training.warm_start import inherit_weights
from capstext.training.word_sources import WordSources

_generator_lock = Lock()

_MAX_SPELLINGS = 70_000  # 18 MB at the default width
_MAX_EXTRA_SPELLINGS = 30_000  # for a classifier that also has vectors
_MAX_FORMS = 100_000
_MAX_KEPT_NUMBERS = 1_000_000_000  # of a frozen transformer's outputs, which take 2 GB

_Parts = dict[tuple[Task, str], tuple[type[Encoder], type[Head]]]
_FAST_PARTS: _Parts = {
    ("classify", "capsule"): (encoders.ConvolutionEncoder, heads.TextCapsuleHead),
    ("classify", "cnn"): (encoders.ConvolutionEncoder, heads.MaxPoolHead),
    ("classify", "lstm"): (encoders.LstmEncoder, heads.MaxPoolHead),
    ("tag", "capsule"): (encoders.ConvolutionEncoder, heads.WordCapsuleHead),
    ("tag", "cnn"): (encoders.ConvolutionEncoder, heads.WordLinearHead),
    ("tag", "lstm"): (encoders.LstmEncoder, heads.WordLinearHead),
}
_PAPER_PARTS: _Parts = {
    ("classify", "capsule"): (classifiers.StagedEncoder, classifiers.SentenceCapsuleHead),
    ("classify", "cnn"): (classifiers.Branches, classifiers.BranchPoolHead),
    ("classify", "lstm"): (classifiers.LastStateEncoder, classifiers.StateHead),
    ("tag", "capsule"): (taggers.WindowEncoder, taggers.WindowCapsuleHead),
    ("tag", "cnn"): (taggers.WindowEncoder, taggers.WindowDenseHead),
    ("tag", "lstm"): (encoders.LstmEncoder, heads.WordLinearHead),
}


@dataclass(frozen=True)
class FitContext:
    """What all the fits of a run share."""

    manifest: Manifest
    sources: WordSources
    device: torch.device
    start: Bundle | None = None
    checkpoints: Checkpoints | None = None


@torch.inference_mode(False)  # this also undoes a caller's no_grad
def fit(
    corpus: Corpus,
    dev: Corpus | None,
    recipe: FitContext,
    *,
    stage: str,
    lengths: Sequence[int],
    lessons: TeacherTargets | None,
    end: float | None,
) -> Bundle:
    """A model with the manifest's labels and config, not yet calibrated.

    `lengths` gives the most epochs of each phase, and `end` the time by which to stop.
    """
    manifest, sources, device, start = recipe.manifest, recipe.sources, recipe.device, recipe.start
    config, labels = manifest.config, manifest.labels
    featuriser = featuriser_of(start) if start else Featuriser.of(manifest.task, config)
    featuriser = replace(featuriser, pretrained=sources.pretrained)
    if lessons:
        examples = Examples.of(lessons.corpus, featuriser, labels, lessons.shares)
    else:
        enlarged = corpus if config.augment == "none" else augmented(corpus, config, sources)
        examples = Examples.of(enlarged, featuriser, labels)
    featuriser = _with_learned_features(featuriser, examples, config, len(labels))
    train_batches = Batches(examples, featuriser, device)
    dev_batches = Batches(Examples.of(dev, featuriser, labels), featuriser, device) if dev else None
    votes = fit_votes(examples, featuriser.ngrams, len(labels), start) if featuriser.ngrams else {}

    network = _new_network(recipe, featuriser)
    if network.reader and config.freeze_encoder:
        network.reader.requires_grad_(False)
        for batches in filter(None, (train_batches, dev_batches)):
            _read_once(batches, network.reader, featuriser)
    temperature = lessons.temperature if lessons else 1.0
    loop = Loop(network, config, train_batches, dev_batches, lengths, temperature)
    if not start:
        loop.scale_to_data()
    is_resumable = not (lessons and lessons.is_cut_short)  # else a later run has more examples
    history = loop.run(
        Progress(stage, sum(lengths)),
        Checkpoint(recipe.checkpoints, stage) if is_resumable and recipe.checkpoints else None,
        None if end is None else Deadline(end),
    )
    manifest = manifest.model_copy(update={"history": history, "cut_short": loop.is_cut_short})
    del loop  # the optimiser's state is twice the size of the weights

    network = network.cpu()
    graphs = network.to_onnx()
    hashes = lessons.origins if lessons else text_hashes(corpus)
    known = set(map(str.lower, count_words(corpus)[0] if examples.tagged else ()))
    if start:
        hashes, known = np.append(hashes, start.arrays["text_hashes"]), known | known_words(start)
    bundle = Bundle(
        manifest,
        _weights(network, config) | votes | {"text_hashes": np.unique(hashes)},
        vocabulary={"words": sorted(known)} if known else {},
        word_graph=graphs.word,
        graph=graphs.batch,
        terms_graph=graphs.terms,
        encoder_graph=sources.encoder.graph if sources.encoder else None,
        encoder_json=sources.encoder.config_json if sources.encoder else None,
    )
    return with_featuriser(bundle, featuriser)


def build_network(
    manifest: Manifest, featuriser: Featuriser, reader: Transformer | None = None
) -> Network:
    learned = featuriser.spellings or featuriser.forms
    dimensions = featuriser.pretrained.table.shape[1] if featuriser.pretrained else 0
    sizes = len(manifest.labels), dimensions, learned.rows if learned else 0
    return assemble_network(manifest.task, manifest.config, *sizes, reader)


def assemble_network(
    task: Task,
    config: Config,
    labels: int,
    pretrained_dimensions: int,
    learned_rows: int,
    transformer: Transformer | None = None,
) -> Network:
    """Choose the parts and build them, with new weights."""
    is_paper = config.preset == "paper"
    encoder_class, head_class = (_PAPER_PARTS if is_paper else _FAST_PARTS)[task, config.arch]
    embedder = (WordTable if is_paper else Embedder)(pretrained_dimensions, learned_rows, config)
    encoder = encoder_class(embedder.features, config)
    network = Network(embedder, encoder, head_class(encoder, labels, config), transformer)
    if is_paper:
        initialise_glorot(network)
    return network


def restore_network(bundle: Bundle, featuriser: Featuriser) -> Network:
    """A saved model's network, in torch again and ready to predict, without any transformer."""
    with _generator_lock, torch.random.fork_rng([]):
        network = build_network(bundle.manifest, featuriser)
    network.load_state_dict({key: torch.tensor(bundle.arrays[key]) for key in network.state_dict()})
    return network.eval()


def _new_network(recipe: FitContext, featuriser: Featuriser) -> Network:
    config, encoder = recipe.manifest.config, recipe.sources.encoder
    # torch has one generator: fits take turns with it, and leave the caller's state as it was.
    with _generator_lock, torch.random.fork_rng([]):
        torch.manual_seed(config.seed)
        network = build_network(recipe.manifest, featuriser, encoder.reader() if encoder else None)
    if recipe.start:
        inherit_weights(network, recipe.start)
    if config.compile:
        for part in network.encoder, network.head:
            part.compile(dynamic=True)
    return network.to(recipe.device)


@torch.no_grad()
def _read_once(batches: Batches, reader: Transformer, featuriser: Featuriser) -> None:
    def read(pieces: Integers, sizes: Integers) -> Floats:
        return reader.encode_words(batches.piece_inputs(pieces, sizes)).numpy(force=True)

    assert featuriser.pieces
    if len(batches.examples.windows.ids) * featuriser.pieces.table.shape[1] <= _MAX_KEPT_NUMBERS:
        batches.read_once(read)


def _with_learned_features(
    featuriser: Featuriser, examples: Examples, config: Config, labels: int
) -> Featuriser:
    counted = list(zip(examples.words, examples.word_counts().tolist(), strict=True))[1:]
    if config.preset == "paper":
        if config.learn_vectors:
            forms = FeatureIndex.fit(whole_word, counted, _MAX_FORMS, featuriser.forms)
            featuriser = replace(featuriser, forms=forms)
    elif featuriser.pretrained is None or (
        examples.tagged if config.spelling is None else config.spelling
    ):
        most = (
            _MAX_SPELLINGS if examples.tagged or not featuriser.pretrained else _MAX_EXTRA_SPELLINGS
        )
        spellings = FeatureIndex.fit(spelling, counted, most, featuriser.spellings)
        featuriser = replace(featuriser, spellings=spellings)
    if config.ngram_votes:
        limit = feature_limit(labels)
        ngrams = FeatureIndex.fit(featuriser.ngrams_of, counted, limit, featuriser.ngrams)
        featuriser = replace(featuriser, ngrams=ngrams)
    return featuriser


def _weights(network: Network, config: Config) -> dict[str, NDArray[Any]]:
    weights = {}
    for name, tensor in network.state_dict().items():
        # Half precision halves the large parts. Held-out scores are taken after it.
        is_large = name.endswith("_table") or name.startswith(READER_PREFIX)
        weights[name] = (tensor.half() if is_large else tensor).contiguous().numpy()
    if not all(np.isfinite(array).all() for array in weights.values()):
        raise diverged(config)
    return weights
