"""`--preset paper`: the networks of Fentaw and Kim (2019) and Zupon et al. (2020), as published."""

import logging
import math
from collections import Counter
from dataclasses import replace
from typing import Any

import numpy as np

from capstext.config import Config
from capstext.data.summary import Summary
from capstext.errors import CapstextError
from capstext.families.family import (
    CAPSULE_SETTINGS,
    Architecture,
    Defaults,
    Family,
    Rule,
    WordCounts,
    holdout_rule,
    part,
    steps_per_epoch,
)
from capstext.families.sources import Sources
from capstext.storage.manifest import Runtime
from capstext.text.features import FeatureIndex, whole_word
from capstext.text.featuriser import Featuriser
from capstext.text.words import simplify

logger = logging.getLogger(__name__)

_MAX_FORMS = 100_000
_WARM_UP_PARTS = 4  # `warm_up_steps` takes at most one of this many parts of a phase
# Fentaw and Kim's short sets average at most 10 words, and their long ones at least 19.
_LONG_SENTENCE_WORDS = 15
_NEVER_CUT_WORDS, _MAX_WORDS = 64, 256
_CNN_STEPS = 2500

_OWN = frozenset(
    {
        "vectors",
        "learn_vectors",
        "kernel_widths",
        "depth",
        "primary_width",
        "routing_deviation",
        "warm_up_steps",
    }
)
_CAPSULES = f"{CAPSULE_SETTINGS} primary_width routing_deviation width kernel_widths depth"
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
    preset, counts_rows, explained_words = "paper", True, 100_000
    embedder = "paper.layers:WordTable"
    published_vectors: str

    def check(self, config: Config) -> None:
        super().check(config)
        if config.label_smoothing and config.arch == "capsule" and config.margin_loss:
            raise CapstextError("label_smoothing does not apply to the paper's margin loss.")

    def resolve(self, config: Config, data: Summary, **options: Any) -> Config:
        config = super().resolve(config, data, **options)
        return config.model_copy(update={"learn_vectors": True} if config.vectors == "none" else {})

    def load(self, config: Config, words: Counter[str], data: Summary) -> Sources:
        if config.vectors in (None, "none"):
            logger.info(
                "The paper used %s vectors, which differ from these. --vectors FILE reads them.",
                self.published_vectors,
            )
        return super().load(config, words, data)

    def runtime(self, config: Config) -> Runtime:
        return Runtime(averages_pieces=True)

    shares_parts = False

    def learn_features(self, config: Config, base: Featuriser, words: WordCounts) -> Featuriser:
        if not config.learn_vectors:
            return base
        return replace(base, forms=FeatureIndex.fit(whole_word, words, _MAX_FORMS, base.forms))

    def network(self, *arguments: Any, **options: Any) -> Any:
        network = super().network(*arguments, **options)
        part("paper.layers:initialise_glorot")(network)
        return network

    def lr_factor(self, config: Config, step: int, steps: int) -> float:
        """Let the learning rate rise, and then stay."""
        return min((step + 1) / (min(config.warm_up_steps, steps // _WARM_UP_PARTS) + 1), 1)

    def grace_epochs(self, config: Config, rows: int, epochs: int) -> int:
        """Wait for the warm-up, in which the classifier shows no progress."""
        assert config.batch_size
        return min(config.warm_up_steps * config.batch_size // rows, epochs // _WARM_UP_PARTS)


def _cnn_epochs(config: Config, data: Summary) -> int:
    texts = data.examples * (1 + (config.augment != "none") * config.augment_copies)
    return math.ceil(_CNN_STEPS / steps_per_epoch(config, texts))


class PaperClassifier(_Paper):
    task, published_vectors = "classify", "word2vec's Google News"
    own_settings = _OWN | frozenset({"branches", "branch_capsules", "margin_loss", "max_length"})
    architectures = {
        "capsule": Architecture(
            "paper.classifiers:StagedEncoder",
            "paper.classifiers:SentenceCapsuleHead",
            f"{_CAPSULES} branches branch_capsules margin_loss",
            {"batch_size": 30, "epochs": 50, "dropout": 0.5, "warm_up_steps": 300},
        ),
        "cnn": Architecture(
            "paper.classifiers:Branches",
            "paper.classifiers:BranchPoolHead",
            "width kernel_widths branches",
            {"batch_size": 100, "dropout": 0.2, "width": 100, "kernel_widths": (3, 4, 5)}
            | {"epochs": Rule(f"{_CNN_STEPS:,} steps' worth", _cnn_epochs)},
        ),
        "lstm": Architecture(
            "paper.classifiers:LastStateEncoder",
            "paper.classifiers:StateHead",
            "lstm_size",
            {"batch_size": 150, "epochs": 100, "dropout": 0.2, "lstm_size": 50},
        ),
    }
    defaults = {
        **_SHARED,
        "vectors": Rule("as for fast"),
        "mask_identifiers": False,  # the paper reads every word
        "patience": 3,
        "augment": "neighbours",
        "kernel_widths": Rule(
            f"3,4,5,6; 7,8,9,10 if texts average {_LONG_SENTENCE_WORDS} words",
            lambda _, d: (3, 4, 5, 6) if d.lengths.mean() < _LONG_SENTENCE_WORDS else (7, 8, 9, 10),
        ),
        "branches": Rule("one for each width"),
        "max_length": Rule("the longest text, within bounds"),
        "holdout": holdout_rule(0.1, 2000),
    }

    def table(self, chosen: Config) -> Defaults:
        """Leave out augmentation if there are no vectors to find neighbours in."""
        table = super().table(chosen)
        return {**table, "augment": "none"} if chosen.vectors == "none" else table

    def head_class(self, config: Config) -> Any:
        if config.arch == "capsule" and not config.margin_loss:
            return part("paper.classifiers:SoftmaxCapsuleHead")
        return super().head_class(config)

    def check(self, config: Config) -> None:
        super().check(config)
        if config.depth > 3:
            raise CapstextError("The paper's classifier has a depth of 1, 2 or 3.")

    def resolve(self, config: Config, data: Summary, **options: Any) -> Config:
        """Make the kernel widths as many as the branches, and choose the texts' fixed length."""
        config = super().resolve(config, data, **options)
        assert config.kernel_widths
        last = config.kernel_widths[-1]
        count = config.branches or len(config.kernel_widths)
        widths = (*config.kernel_widths, *range(last + 1, last + count))[:count]
        # A few very long texts are cut, rather than setting the length of all.
        usual = max(3 * int(np.percentile(data.lengths, 95)), _NEVER_CUT_WORDS)
        longest = min(int(data.lengths.max()), usual, _MAX_WORDS)
        length = config.max_length or max(longest, *widths)
        if config.arch != "lstm" and length < max(widths):
            raise CapstextError(f"max_length must be at least the widest kernel, {max(widths)}.")
        update = {"kernel_widths": widths, "branches": count, "max_length": length}
        return config.model_copy(update=update)


class PaperTagger(_Paper):
    task, published_vectors, stops_by_loss = "tag", "fastText's", True
    own_settings = _OWN | frozenset({"window"})
    architectures = {
        "capsule": Architecture(
            "paper.taggers:WindowEncoder", "paper.taggers:WindowCapsuleHead", f"{_CAPSULES} window"
        ),
        "cnn": Architecture(
            "paper.taggers:WindowEncoder",
            "paper.taggers:WindowDenseHead",
            "width kernel_widths depth window",
            {"dropout": 0.3},
        ),
        "lstm": Architecture("encoders:LstmEncoder", "heads:WordLinearHead", "lstm_size"),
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
        "holdout": holdout_rule(0.1, 250),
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
            least = config.window - config.window_positions + needed
            raise CapstextError(
                f"window cannot be {config.window}: for these convolutions it must be an odd "
                f"number of {least} or more."
            )

    def load(self, config: Config, words: Counter[str], data: Summary) -> Sources:
        return super().load(config, Counter(map(simplify, words.elements())), data)

    def runtime(self, config: Config) -> Runtime:
        """Take fewer words at a time through the capsules, of which each word has 160."""
        sizes = {"batch_words": 32, "window_words": 256} if config.arch == "capsule" else {}
        return Runtime(word_style="simplified tokens", averages_pieces=True).model_copy(
            update=sizes
        )
