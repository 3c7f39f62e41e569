"""Fit one model to one corpus."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from threading import Lock
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

from capstext.config import Config
from capstext.data.known_texts import known_texts
from capstext.families import family_of
from capstext.families.family import Family
from capstext.families.sources import Sources
from capstext.nn.networks import Network
from capstext.nn.transformer import Transformer
from capstext.scoring.word_inputs import featuriser_of, new_featuriser, with_featuriser
from capstext.storage.bundle import TRANSFORMER_PREFIX, Bundle
from capstext.storage.manifest import Manifest
from capstext.text.bags import Floats, Integers
from capstext.text.features import FeatureIndex
from capstext.text.featuriser import Featuriser
from capstext.text.words import known_form
from capstext.training.augmentation.copies import augmented
from capstext.training.checkpoints import Checkpoint, Checkpoints
from capstext.training.distillation.targets import TeacherTargets
from capstext.training.examples import Batches, Examples
from capstext.training.frozen import fit_linear_votes, standardise
from capstext.training.identifiers import without_identifiers
from capstext.training.loop import Loop, diverged
from capstext.training.progress import Progress
from capstext.training.schedule import Deadline
from capstext.training.stages import Stage
from capstext.training.state_cache import StateCache
from capstext.training.treebank.lemmas import learn_lemmas
from capstext.training.votes import feature_limit, fit_votes

_generator_lock = Lock()
_MAX_KEPT_NUMBERS = 1_000_000_000  # of a frozen transformer's outputs, which take 2 GB


@dataclass(frozen=True)
class FitContext:
    """What all the fits of a run share."""

    manifest: Manifest
    family: Family
    sources: Sources
    device: torch.device
    init_model: Bundle | None
    checkpoints: Checkpoints | None
    states: StateCache | None  # of an encoder that is frozen for good
    label_names: list[str]
    title: str  # which goes before each stage's name
    after_epoch: Callable[[Network], None] | None = None


@torch.inference_mode(False)  # this also undoes a caller's no_grad
def fit(
    stage: Stage,
    context: FitContext,
    lengths: Sequence[int],
    taught: TeacherTargets | None,
    deadline: float | None,
) -> Bundle:
    """Train an uncalibrated model, for at most `lengths` epochs in each phase."""
    manifest, sources, init_model = context.manifest, context.sources, context.init_model
    config, labels, corpus = manifest.config, manifest.labels, stage.train
    featuriser = featuriser_of(init_model) if init_model else new_featuriser(manifest, None)
    featuriser = replace(featuriser, pretrained=sources.pretrained)
    featuriser = replace(featuriser, masks_identifiers=config.mask_identifiers)
    if taught:
        material, soft_targets = taught.corpus, taught.soft_targets
    else:
        material = corpus if config.augment == "none" else augmented(corpus, config, sources)
        soft_targets = None
    examples = saveable = Examples.of(material, featuriser, labels, soft_targets)
    if featuriser.pieces and config.mask_identifiers:
        # The encoder reads identifiers, but the features that the model lists must not.
        saveable = Examples.of(without_identifiers(material), featuriser, labels, soft_targets)
    words = list(zip(saveable.words, saveable.word_counts().tolist(), strict=True))[1:]
    featuriser, votes = context.family.learn_features(config, featuriser, words), {}
    if config.ngram_votes:
        limit = feature_limit(len(labels))
        ngrams = FeatureIndex.fit(featuriser.ngrams_of, words, limit, featuriser.ngrams)
        featuriser = replace(featuriser, ngrams=ngrams)
        votes = fit_votes(saveable, ngrams, len(labels), init_model)
    train = Batches(examples, featuriser, context.device, form_dropout=config.form_dropout)
    dev = None
    if stage.dev:
        dev = Batches(Examples.of(stage.dev, featuriser, labels), featuriser, context.device)

    network = _new_network(context, featuriser)
    if context.states:
        for batches in filter(None, (train, dev)):
            batches.keep_states(context.states)
        if not init_model:
            standardise(network, train)
        if network.votes:
            fit_linear_votes(network, train, context.label_names, featuriser, context.states)
    network.to(context.device)
    if network.reader and config.freeze_encoder:
        network.reader.requires_grad_(False)
        for batches in filter(None, (train, dev)):
            _read_once(batches, network.reader, featuriser)
    loop = Loop(network, manifest, train, dev, lengths, taught.temperature if taught else 1.0)
    if not init_model:
        loop.scale_to_data()
    # If the teacher was cut short, a later run has more examples, and cannot resume this fit.
    checkpoints = None if taught and taught.is_cut_short else context.checkpoints
    history = loop.run(
        Progress(f"{context.title} {stage.name}".strip(), sum(lengths)),
        Checkpoint(checkpoints, stage.name) if checkpoints else None,
        None if deadline is None else Deadline(deadline),
        context.after_epoch,
    )
    runtime, reach = manifest.runtime, network.encoder.reach
    if reach is not None and not sources.encoder:
        runtime = runtime.model_copy(update={"reach": reach})
    facts = {"history": history, "cut_short": loop.is_cut_short, "runtime": runtime}
    del loop  # the optimiser's state is twice the size of the weights

    earlier = init_model.arrays if init_model else None
    hashes = known_texts(corpus, earlier, taught.origins if taught else None)
    listed = without_identifiers(corpus) if config.mask_identifiers else corpus
    known = {known_form(token) or " " for token in set(corpus.unit.tokens(listed.inputs))}
    if init_model:
        known.update(init_model.vocabulary.get("words", ()))
    weights = sources.encoder.weights if sources.encoder and context.states else {}
    frozen = {TRANSFORMER_PREFIX + name: weight for name, weight in weights.items()}
    bundle = Bundle(
        manifest.model_copy(update=facts),
        _weights(network.cpu(), config) | votes | frozen | hashes,
        {"words": sorted(known)} if known else {},
        *network.to_onnx(),
        encoder_graph=sources.encoder.graph if sources.encoder else None,
        encoder_json=sources.encoder.config_json if sources.encoder else None,
        lemmas_json=learn_lemmas(corpus, init_model) if manifest.has_lemmas else None,
    )
    return with_featuriser(bundle, featuriser)


def with_network(bundle: Bundle, network: Network) -> Bundle:
    """Return the model with the weights of another network of the same shape."""
    word_graph, graph, terms_graph = network.cpu().to_onnx()
    arrays = bundle.arrays | _weights(network, bundle.manifest.config)
    return replace(
        bundle, arrays=arrays, word_graph=word_graph, graph=graph, terms_graph=terms_graph
    )


def restore_network(bundle: Bundle, featuriser: Featuriser) -> Network:
    """Rebuild a saved model's network in torch, ready to predict, without any transformer."""
    manifest, config = bundle.manifest, bundle.manifest.config
    with _generator_lock, torch.random.fork_rng([]):
        family = family_of(config.preset, manifest.task)
        network = family.network(
            config, featuriser, len(manifest.labels), None, _joint_tags(manifest)
        )
    network.load_state_dict({key: torch.tensor(bundle.arrays[key]) for key in network.state_dict()})
    return network.eval()


def _joint_tags(manifest: Manifest) -> list[str]:
    return list(map(str, manifest.labels)) if manifest.runtime.shares_parts else []


def _new_network(context: FitContext, featuriser: Featuriser) -> Network:
    config, stored = context.manifest.config, context.sources.encoder
    # torch has one generator: fits take turns with it, and leave the caller's state as it was.
    with _generator_lock, torch.random.fork_rng([]):
        torch.default_generator.manual_seed(config.seed)  # torch.manual_seed would seed GPUs too
        transformer = stored.module() if stored else None
        labels = len(context.manifest.labels)
        network = context.family.network(
            config, featuriser, labels, transformer, _joint_tags(context.manifest)
        )
    if context.init_model:
        # New labels and features are numbered after the old, whose weights so fill a corner.
        for name, tensor in network.state_dict().items():
            old = context.init_model.arrays[name]
            tensor[tuple(map(slice, old.shape))] = torch.tensor(old)
    if config.compile:
        for part in network.encoder, network.head:
            part.compile(dynamic=True)
    return network


@torch.no_grad()
def _read_once(batches: Batches, transformer: Transformer, featuriser: Featuriser) -> None:
    def read(pieces: Integers, sizes: Integers) -> Floats:
        return transformer.encode_words(batches.piece_inputs(pieces, sizes)).numpy(force=True)

    assert featuriser.pieces
    if len(batches.examples.windows.ids) * sum(featuriser.pieces.widths) <= _MAX_KEPT_NUMBERS:
        batches.read_once(read)


def _weights(network: Network, config: Config) -> dict[str, NDArray[Any]]:
    weights = {}
    for name, tensor in network.state_dict().items():
        # Half precision halves the large parts. Held-out scores are taken after it.
        is_large = name.endswith("_table") or name.startswith(TRANSFORMER_PREFIX)
        weights[name] = (tensor.half() if is_large else tensor).contiguous().numpy()
    if not all(np.isfinite(array).all() for array in weights.values()):
        raise diverged(config)
    return weights
