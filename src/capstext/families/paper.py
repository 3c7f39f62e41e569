"""`--preset paper`: the networks of Fentaw and Kim (2019) and Zupon et al. (2020), as published."""

import logging
import math
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from capstext.config import Config
from capstext.config.group import names_in
from capstext.config.network import CapsuleSettings, LstmSettings
from capstext.config.paper import PaperClassifierSettings, PaperTaggerSettings
from capstext.config.words import VectorSettings
from capstext.data.summary import Summary
from capstext.errors import CapstextError
from capstext.families.architectures import Architecture
from capstext.families.defaults import (
    DataDefault,
    Defaults,
    LateDefault,
    holdout_default,
    steps_per_epoch,
)
from capstext.families.family import Family, WordCounts
from capstext.families.sources import Sources
from capstext.storage.manifest import Runtime
from capstext.text.feature_names import whole_word
from capstext.text.features import FeatureIndex
from capstext.text.featuriser import Featuriser
from capstext.text.words import simplify

if TYPE_CHECKING:
    from capstext.nn.networks import Network
    from capstext.nn.parts import Head
    from capstext.nn.transformer import Transformer

logger = logging.getLogger(__name__)

_MAX_FORMS = 100_000
_WARM_UP_PARTS = 4  # `warm_up_steps` takes at most one of this many parts of a phase
# Fentaw and Kim's short sets average at most 10 words, and their long ones at least 19.
_LONG_SENTENCE_WORDS = 15
_NEVER_CUT_WORDS = 64
_MAX_WORDS = 256
_CNN_STEPS = 2500

_FILTER_SETTINGS = frozenset({"width", "kernel_widths"})
_CAPSULE_SETTINGS = names_in(CapsuleSettings) | {"depth", "primary_width", "routing_deviation"}
_SHARED: Defaults = {
    "dilations": (),
    "ngram_votes": False,
    "primary_capsules": 32,
    "primary_dimensions": 8,
    "class_dimensions": 16,
    "routing_iterations": 3,
    "learning_rate": 0.001,
    "weight_decay": 0.0,
    "word_dropout": 0.0,
    "refit": False,
}


class _Paper(Family):
    preset = "paper"
    embedder = "paper.layers:WordTable"
    shares_parts = False
    batch_size_counts_words = True
    explained_words = 100_000
    published_vectors: str  # the name of those that the paper used

    def check(self, config: Config) -> None:
        super().check(config)
        if config.label_smoothing and config.arch == "capsule" and config.margin_loss:
            raise CapstextError("label_smoothing does not apply to the paper's margin loss.")

    def resolve(
        self, config: Config, data: Summary, *, student: bool = False, kept: Collection[str] = ()
    ) -> Config:
        config = super().resolve(config, data, student=student, kept=kept)
        if config.vectors == "none":
            return config.model_copy(update={"learn_vectors": True})
        return config

    def load(self, config: Config, words: Counter[str], data: Summary) -> Sources:
        if config.vectors in (None, "none"):
            logger.info(
                "The paper used other vectors than these. --vectors %s downloads them.",
                self.published_vectors,
            )
        return super().load(config, words, data)

    def runtime(self, config: Config) -> Runtime:
        return Runtime(averages_pieces=True)

    def learn_features(self, config: Config, base: Featuriser, words: WordCounts) -> Featuriser:
        if not config.learn_vectors:
            return base
        return replace(base, forms=FeatureIndex.fit(whole_word, words, _MAX_FORMS, base.forms))

    def network(
        self,
        config: Config,
        featuriser: Featuriser,
        labels: int,
        transformer: "Transformer | None",
        joint_tags: Sequence[str] = (),
    ) -> "Network":
        from capstext.nn.paper.layers import initialise_glorot

        network = super().network(config, featuriser, labels, transformer, joint_tags)
        initialise_glorot(network)
        return network

    def lr_factor(self, config: Config, step: int, steps: int) -> float:
        """Let the learning rate rise, and then stay."""
        warm_up_steps = min(config.warm_up_steps, steps // _WARM_UP_PARTS)
        return min((step + 1) / (warm_up_steps + 1), 1)

    def grace_epochs(self, config: Config, rows: int, epochs: int) -> int:
        """Wait for the warm-up, in which the classifier shows no progress."""
        assert config.batch_size
        warm_up_epochs = config.warm_up_steps * config.batch_size // rows
        return min(warm_up_epochs, epochs // _WARM_UP_PARTS)


def _cnn_epochs(config: Config, data: Summary) -> int:
    copies = 0 if config.augment == "none" else config.augment_copies
    return math.ceil(_CNN_STEPS / steps_per_epoch(config, data.examples * (1 + copies)))


def _usual_kernel_widths(_: Config, data: Summary) -> tuple[int, ...]:
    return (3, 4, 5, 6) if data.lengths.mean() < _LONG_SENTENCE_WORDS else (7, 8, 9, 10)


def _width_of_each_branch(widths: tuple[int, ...], branches: int) -> tuple[int, ...]:
    """Keep the first widths, or count on from the last."""
    further = range(widths[-1] + 1, widths[-1] + branches)
    return (*widths, *further)[:branches]


def _usual_length(data: Summary) -> int:
    """Find the longest text's length, unless a few very long ones would set the length of all."""
    bound = max(3 * int(np.percentile(data.lengths, 95)), _NEVER_CUT_WORDS)
    return min(int(data.lengths.max()), bound, _MAX_WORDS)


class PaperClassifier(_Paper):
    task = "classify"
    published_vectors = "word2vec-google-news"
    setting_groups = (VectorSettings, PaperClassifierSettings)
    architectures = {
        "capsule": Architecture(
            encoder="paper.classifiers:StagedEncoder",
            head="paper.classifiers:SentenceCapsuleHead",
            settings=_FILTER_SETTINGS.union(
                _CAPSULE_SETTINGS, {"branches", "branch_capsules", "margin_loss"}
            ),
            defaults={"batch_size": 30, "epochs": 50, "dropout": 0.5, "warm_up_steps": 300},
        ),
        "cnn": Architecture(
            encoder="paper.classifiers:Branches",
            head="paper.classifiers:BranchPoolHead",
            settings=_FILTER_SETTINGS | {"branches"},
            defaults={
                "batch_size": 100,
                "dropout": 0.2,
                "width": 100,
                "kernel_widths": (3, 4, 5),
                "epochs": DataDefault(f"{_CNN_STEPS:,} steps' worth", _cnn_epochs),
            },
        ),
        "lstm": Architecture(
            encoder="paper.classifiers:LastStateEncoder",
            head="paper.classifiers:StateHead",
            settings=names_in(LstmSettings),
            defaults={"batch_size": 150, "epochs": 100, "dropout": 0.2, "lstm_size": 50},
        ),
    }
    defaults = {
        **_SHARED,
        "vectors": LateDefault("as for fast"),
        "mask_identifiers": False,  # the paper reads every word
        "patience": 3,
        "augment": "neighbours",
        "kernel_widths": DataDefault(
            f"3,4,5,6; 7,8,9,10 if texts average {_LONG_SENTENCE_WORDS} words",
            _usual_kernel_widths,
        ),
        "branches": LateDefault("one for each width"),
        "max_length": LateDefault("the longest text, within bounds"),
        "holdout": holdout_default(0.1, most_examples=2000),
    }

    def defaults_for(self, chosen: Config) -> Defaults:
        """Leave out augmentation if there are no vectors to find neighbours in."""
        table = super().defaults_for(chosen)
        return {**table, "augment": "none"} if chosen.vectors == "none" else table

    def head_class(self, config: Config) -> "type[Head]":
        from capstext.nn.paper.classifiers import SoftmaxCapsuleHead

        if config.arch == "capsule" and not config.margin_loss:
            return SoftmaxCapsuleHead
        return super().head_class(config)

    def check(self, config: Config) -> None:
        super().check(config)
        if config.depth > 3:
            raise CapstextError("The paper's classifier has a depth of 1, 2 or 3.")

    def resolve(
        self, config: Config, data: Summary, *, student: bool = False, kept: Collection[str] = ()
    ) -> Config:
        """Make the kernel widths as many as the branches, and choose the texts' fixed length."""
        config = super().resolve(config, data, student=student, kept=kept)
        assert config.kernel_widths
        branches = config.branches or len(config.kernel_widths)
        widths = _width_of_each_branch(config.kernel_widths, branches)
        length = config.max_length or max(_usual_length(data), *widths)
        if config.arch != "lstm" and length < max(widths):
            raise CapstextError(f"max_length must be at least the widest kernel, {max(widths)}.")
        update = {"kernel_widths": widths, "branches": branches, "max_length": length}
        return config.model_copy(update=update)


class PaperTagger(_Paper):
    task = "tag"
    published_vectors = "fasttext-LANGUAGE"
    stops_by_loss = True
    setting_groups = (VectorSettings, PaperTaggerSettings)
    architectures = {
        "capsule": Architecture(
            encoder="paper.taggers:WindowEncoder",
            head="paper.taggers:WindowCapsuleHead",
            settings=_FILTER_SETTINGS | _CAPSULE_SETTINGS | {"window"},
        ),
        "cnn": Architecture(
            encoder="paper.taggers:WindowEncoder",
            head="paper.taggers:WindowDenseHead",
            settings=_FILTER_SETTINGS | {"depth", "window"},
            # As the authors' release stops. Its dev loss turns up while its accuracy still rises.
            defaults={"dropout": 0.3, "patience": 3, "keep_last_epoch": True},
        ),
        "lstm": Architecture(
            encoder="encoders:LstmEncoder",
            head="heads:WordLinearHead",
            settings=names_in(LstmSettings),
        ),
    }
    defaults = {
        **_SHARED,
        "vectors": "none",
        "width": 256,
        "kernel_widths": (3,),
        "depth": 2,
        "primary_width": 3,
        "routing_deviation": 0.05,
        "lstm_size": 128,
        "batch_size": 100,
        "epochs": 10,
        "patience": 2,
        "dropout": 0.0,
        "holdout": holdout_default(0.1, most_examples=250),
    }

    def check(self, config: Config) -> None:
        super().check(config)
        if config.arch == "lstm":
            return
        if len(config.kernel_widths or ()) != 1:
            raise CapstextError("A tagger has no branches, so kernel_widths takes one number.")
        # The CNN has a convolution and a pooling of width 3 where the capsules are.
        needed = config.primary_width if config.arch == "capsule" else 5
        if config.window % 2 == 0 or config.window_positions < needed:
            narrowest = config.window - config.window_positions + needed
            raise CapstextError(
                f"window cannot be {config.window}: for these convolutions it must be an odd "
                f"number of {narrowest} or more."
            )

    def load(self, config: Config, words: Counter[str], data: Summary) -> Sources:
        return super().load(config, Counter(map(simplify, words.elements())), data)

    def runtime(self, config: Config) -> Runtime:
        """Take fewer words at a time through the capsules, of which each word has 160."""
        runtime = Runtime(word_style="simplified tokens", averages_pieces=True)
        if config.arch == "capsule":
            return runtime.model_copy(update={"batch_words": 32, "window_words": 256})
        return runtime
