"""Fit one model to one corpus."""

import logging
from dataclasses import replace
from threading import Lock
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

from capstext.config import Config
from capstext.data.corpus import Corpus
from capstext.data.splits import text_hashes
from capstext.nn.networks import Network
from capstext.storage.bundle import Bundle, Manifest
from capstext.text.features import FeatureIndex, character_ngrams, spelling
from capstext.text.featuriser import Featuriser
from capstext.text.pretrained import PieceLookup, Pretrained
from capstext.training.examples import Batches, Examples
from capstext.training.export.network import batch_graph, word_graph
from capstext.training.loop import diverged, run_epochs
from capstext.training.votes import feature_limit, fit_votes

# Its records carry `progress`, the stage with its finished and total epochs, for a progress bar.
progress_logger = logging.getLogger("capstext.progress")

_generator_lock = Lock()

_MOST_SPELLINGS = 70_000  # 18 MB at the default width


@torch.inference_mode(False)  # this also undoes a caller's no_grad
def fit(
    corpus: Corpus,
    dev: Corpus | None,
    *,
    manifest: Manifest,
    pretrained: Pretrained | None,
    device: torch.device,
    stage: str,
) -> Bundle:
    """A model with the manifest's labels and config. It is not yet calibrated."""
    config, labels = manifest.config, manifest.labels
    featuriser = Featuriser(manifest.task, pretrained)
    examples = Examples.of(corpus, featuriser, labels)
    featuriser = _with_learned_features(featuriser, examples, config, len(labels))
    train_batches = Batches(examples, featuriser, device)
    dev_batches = Batches(Examples.of(dev, featuriser, labels), featuriser, device) if dev else None

    # torch has one generator: fits take turns with it, and leave the caller's state as it was.
    with _generator_lock, torch.random.fork_rng([]):
        torch.manual_seed(config.seed)
        network = build_network(manifest, featuriser).to(device)
    if config.compile:
        for part in network.encoder, network.head:
            part.compile(dynamic=True)

    history = []
    progress_logger.debug("", extra={"progress": (stage, 0, config.epochs)})
    for epoch in run_epochs(network, train_batches, dev_batches, config):
        history.append(epoch)
        scored = f", dev accuracy {epoch.dev_accuracy:.1%}" if dev else ""
        progress = {"progress": (stage, len(history), config.epochs)}
        progress_logger.debug(f"loss {epoch.loss:.3f}{scored}", extra=progress)

    network = network.cpu()
    arrays = _weights(network, config) | {"text_hashes": np.unique(text_hashes(corpus))}
    if featuriser.ngrams:
        arrays |= fit_votes(examples, featuriser.ngrams, len(labels))
    bundle = Bundle(
        manifest.model_copy(update={"history": tuple(history)}),
        arrays,
        vocabulary={"words": sorted(set(map(str.lower, examples.words[1:])))}
        if examples.tagged
        else {},
        word_graph=word_graph(network, config.width),
        graph=batch_graph(network, config.width, len(labels)),
    )
    return _with_word_inputs(bundle, featuriser)


def build_network(manifest: Manifest, featuriser: Featuriser) -> Network:
    return Network(
        manifest.task,
        manifest.config,
        labels=len(manifest.labels),
        pretrained_dimensions=featuriser.pretrained.table.shape[1] if featuriser.pretrained else 0,
        spelling_rows=featuriser.spellings.rows if featuriser.spellings else 0,
    )


def _with_learned_features(
    featuriser: Featuriser, examples: Examples, config: Config, labels: int
) -> Featuriser:
    counted = list(zip(examples.words, examples.word_counts().tolist(), strict=True))[1:]
    if examples.tagged or featuriser.pretrained is None:
        spellings = FeatureIndex.fit(spelling, counted, _MOST_SPELLINGS)
        featuriser = replace(featuriser, spellings=spellings)
    if config.ngram_votes:
        ngrams = FeatureIndex.fit(character_ngrams, counted, feature_limit(labels))
        featuriser = replace(featuriser, ngrams=ngrams)
    return featuriser


def _weights(network: Network, config: Config) -> dict[str, NDArray[Any]]:
    weights = {
        # Half precision halves the one large table, and changes no accuracy figure.
        name: (tensor.half() if name.endswith("spelling_table") else tensor).contiguous().numpy()
        for name, tensor in network.state_dict().items()
    }
    if not all(np.isfinite(array).all() for array in weights.values()):
        raise diverged(config)
    return weights


def _with_word_inputs(bundle: Bundle, featuriser: Featuriser) -> Bundle:
    indexes = {"spellings": featuriser.spellings, "ngrams": featuriser.ngrams}
    vocabulary = bundle.vocabulary | {name: index.names for name, index in indexes.items() if index}
    arrays, tokenizer_json = dict(bundle.arrays), None
    if featuriser.pretrained:
        lookup = featuriser.pretrained.lookup
        arrays["pretrained.table"] = featuriser.pretrained.table
        if isinstance(lookup, PieceLookup):
            arrays["pretrained.piece_rows"], tokenizer_json = lookup.rows, lookup.tokenizer_json
        else:
            vocabulary["pretrained"] = lookup.words
    return replace(bundle, arrays=arrays, vocabulary=vocabulary, tokenizer_json=tokenizer_json)
