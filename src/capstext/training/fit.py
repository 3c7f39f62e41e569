"""Fit one model to one corpus."""

import logging
from collections.abc import Iterator, Sequence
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
from capstext.storage.bundle import Bundle, Epoch, Manifest
from capstext.text.features import FeatureIndex, character_ngrams, spelling, whole_word
from capstext.text.featuriser import Featuriser
from capstext.text.pretrained import PieceLookup
from capstext.training.augmentation.copies import augmented
from capstext.training.examples import Batches, Examples
from capstext.training.export import fast, paper
from capstext.training.loop import diverged, run_phases
from capstext.training.summary import count_words
from capstext.training.votes import feature_limit, fit_votes
from capstext.training.word_sources import WordSources

# Its records carry `progress`, the stage with its finished and total epochs, for a progress bar.
progress_logger = logging.getLogger("capstext.progress")

_generator_lock = Lock()

_MOST_SPELLINGS = 70_000  # 18 MB at the default width
_MOST_FORMS = 100_000


@torch.inference_mode(False)  # this also undoes a caller's no_grad
def fit(
    corpus: Corpus,
    dev: Corpus | None,
    *,
    manifest: Manifest,
    sources: WordSources,
    device: torch.device,
    stage: str,
    lengths: Sequence[int],
) -> Bundle:
    """A model with the manifest's labels and config, not yet calibrated.

    `lengths` gives the most epochs of each phase.
    """
    config, labels = manifest.config, manifest.labels
    featuriser = Featuriser.of(manifest.task, config, sources.pretrained)
    enlarged = corpus if config.augment == "none" else augmented(corpus, config, sources)
    examples = Examples.of(enlarged, featuriser, labels)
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

    epochs = run_phases(network, train_batches, dev_batches, config, lengths)
    history = _follow(epochs, stage, sum(lengths))

    network = network.cpu()
    arrays = _weights(network, config) | {"text_hashes": np.unique(text_hashes(corpus))}
    if featuriser.ngrams:
        arrays |= fit_votes(examples, featuriser.ngrams, len(labels))
    export = paper if config.preset == "paper" else fast
    words = count_words(corpus)[0] if examples.tagged else ()
    bundle = Bundle(
        manifest.model_copy(update={"history": history}),
        arrays,
        vocabulary={"words": sorted(set(map(str.lower, words)))} if words else {},
        word_graph=export.word_graph(network),
        graph=export.batch_graph(network, len(labels)),
        terms_graph=fast.terms_graph(network, len(labels)),
    )
    return _with_word_inputs(bundle, featuriser)


def build_network(manifest: Manifest, featuriser: Featuriser) -> Network:
    learned = featuriser.spellings or featuriser.forms
    return Network(
        manifest.task,
        manifest.config,
        labels=len(manifest.labels),
        pretrained_dimensions=featuriser.pretrained.table.shape[1] if featuriser.pretrained else 0,
        learned_rows=learned.rows if learned else 0,
    )


def restore_network(bundle: Bundle, featuriser: Featuriser) -> Network:
    """A saved model's network, in torch again and ready to predict."""
    with _generator_lock, torch.random.fork_rng([]):
        network = build_network(bundle.manifest, featuriser)
    network.load_state_dict({key: torch.tensor(bundle.arrays[key]) for key in network.state_dict()})
    return network.eval()


def _follow(epochs: Iterator[Epoch], stage: str, most: int) -> tuple[Epoch, ...]:
    """Run the epochs, and report each."""
    history, note = [], ""
    progress_logger.debug(note, extra={"progress": (stage, 0, most)})
    for epoch in epochs:
        history.append(epoch)
        note = f"loss {epoch.loss:.3f}"
        if epoch.dev_accuracy is not None:
            note += f", dev accuracy {epoch.dev_accuracy:.1%}"
        progress_logger.debug(note, extra={"progress": (stage, len(history), most)})
    if len(history) < most:
        done = {"progress": (stage, len(history), len(history))}
        progress_logger.debug("stopped early; the best epoch is kept", extra=done)
    return tuple(history)


def _with_learned_features(
    featuriser: Featuriser, examples: Examples, config: Config, labels: int
) -> Featuriser:
    counted = list(zip(examples.words, examples.word_counts().tolist(), strict=True))[1:]
    if config.preset == "paper":
        if config.learn_vectors:
            forms = FeatureIndex.fit(whole_word, counted, _MOST_FORMS)
            featuriser = replace(featuriser, forms=forms)
    elif examples.tagged or featuriser.pretrained is None:
        spellings = FeatureIndex.fit(spelling, counted, _MOST_SPELLINGS)
        featuriser = replace(featuriser, spellings=spellings)
    if config.ngram_votes:
        ngrams = FeatureIndex.fit(character_ngrams, counted, feature_limit(labels))
        featuriser = replace(featuriser, ngrams=ngrams)
    return featuriser


def _weights(network: Network, config: Config) -> dict[str, NDArray[Any]]:
    weights = {
        # Half precision halves the one large table. Held-out scores are taken after it.
        name: (tensor.half() if name.endswith("_table") else tensor).contiguous().numpy()
        for name, tensor in network.state_dict().items()
    }
    if not all(np.isfinite(array).all() for array in weights.values()):
        raise diverged(config)
    return weights


def _with_word_inputs(bundle: Bundle, featuriser: Featuriser) -> Bundle:
    indexes = {name: getattr(featuriser, name) for name in ("spellings", "ngrams", "forms")}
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
