"""`--preset accurate`: a fine-tuned transformer under the same heads."""

from collections import Counter
from collections.abc import Callable
from dataclasses import replace
from functools import partial

from capstext.config import Config
from capstext.config.network import ConvolutionSettings
from capstext.config.transformer import EncoderSettings, FineTuningSettings
from capstext.config.votes import NgramVoteSettings
from capstext.config.words import SpellingSettings
from capstext.data.summary import Summary
from capstext.families.architectures import TEXT_ARCHITECTURES, WORD_ARCHITECTURES
from capstext.families.defaults import (
    FEW_EXAMPLES,
    DataDefault,
    Defaults,
    LateDefault,
    holdout_default,
    round_within,
    steps_per_epoch,
)
from capstext.families.family import Family
from capstext.families.sources import Sources
from capstext.storage.manifest import Runtime

_FROZEN_FACTOR = 3  # a frozen encoder's epochs are cheap, and the layers above it need more
# Words read in all fits. A base-sized encoder gets through this many in 20 minutes on two cores.
_LARGER_ENCODER_WORDS = 300_000
_SHARED: Defaults = {
    "encoder": LateDefault("by language and size"),
    "width": 256,
    "primary_capsules": 8,
    "weight_decay": 0.01,
    "word_dropout": 0.0,
    "refit": DataDefault(
        f"true under {FEW_EXAMPLES:,} examples", lambda _, data: data.examples < FEW_EXAMPLES
    ),
}


def _epochs(wanted: Callable[[Config, Summary], float]) -> DataDefault:
    def count(config: Config, data: Summary) -> int:
        epochs = round_within(wanted(config, data), 2, 12)
        return epochs * _FROZEN_FACTOR if config.freeze_encoder else epochs

    return DataDefault(f"2 to 12, fewer for more data; times {_FROZEN_FACTOR} when frozen", count)


def _classifier_epochs(config: Config, data: Summary) -> float:
    """Give each label some steps of its own, before which the encoder cannot tell it apart."""
    steps = 750 + 15 * min(len(data.labels), 100)
    return steps / steps_per_epoch(config, data.examples)


class _Accurate(Family):
    preset = "accurate"
    processes = 1
    threads = 1024  # as many as there are
    encoder_use = "tuned"
    # The encoder's learning rate times its width, since wider encoders need smaller steps.
    rate_times_width: float

    def default_encoder(self, is_english: bool, data: Summary) -> str:
        raise NotImplementedError

    def load(self, config: Config, words: Counter[str], data: Summary) -> Sources:
        from capstext.families.fine_tuning import load_encoder

        sources = load_encoder(config.encoder, words, partial(self.default_encoder, data=data))
        assert sources.pretrained
        rate = self.rate_times_width / sum(sources.pretrained.widths)
        return replace(sources, encoder_learning_rate=rate)


class AccurateClassifier(_Accurate):
    task = "classify"
    architectures = TEXT_ARCHITECTURES
    setting_groups = (
        EncoderSettings,
        FineTuningSettings,
        SpellingSettings,
        ConvolutionSettings,
        NgramVoteSettings,
    )
    rate_times_width = 0.0384
    defaults = {
        **_SHARED,
        "encoder_learning_rate": LateDefault(f"{rate_times_width} / the encoder's width"),
        "dilations": (),
        "learning_rate": 0.001,
        "dropout": 0.1,
        "batch_size": DataDefault(
            f"16; 32 from {FEW_EXAMPLES:,} texts",
            lambda _, data: 16 if data.examples < FEW_EXAMPLES else 32,
        ),
        "epochs": _epochs(_classifier_epochs),
        "holdout": holdout_default(0.05, most_examples=2000),
    }

    def runtime(self, config: Config) -> Runtime:
        return super().runtime(config).model_copy(update={"tokenises_whole_text": True})

    def default_encoder(self, is_english: bool, data: Summary) -> str:
        """Judge by the data alone, so that trying other settings does not change the encoder."""
        if not is_english:
            return "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
        usual = self.resolve(Config(), data)
        assert usual.epochs
        fits = 2 if usual.refit else 1
        if fits * usual.epochs * data.words.total() <= _LARGER_ENCODER_WORDS:
            return "intfloat/e5-base-v2"
        return "intfloat/e5-small-v2"


class AccurateTagger(_Accurate):
    task = "tag"
    architectures = WORD_ARCHITECTURES
    setting_groups = (EncoderSettings, FineTuningSettings, SpellingSettings, ConvolutionSettings)
    rate_times_width = 0.0768  # a tagger's gradients are steadier, and bear larger steps
    learns_spelling = True
    stops_by_loss = True
    defaults = {
        **_SHARED,
        "encoder_learning_rate": LateDefault(f"{rate_times_width} / the encoder's width"),
        "dilations": (1,),
        "ngram_votes": False,
        "learning_rate": 0.002,
        "label_smoothing": 0.05,
        "batch_size": DataDefault(
            "8; 16 from 10,000 words", lambda _, data: 8 if data.words.total() < 10_000 else 16
        ),
        "epochs": _epochs(lambda _, data: 160_000 / data.words.total()),
        "holdout": holdout_default(0.05, most_examples=250),
    }

    def default_encoder(self, is_english: bool, data: Summary) -> str:
        """Choose one that reads letter case. A tagger also gains more from a larger model."""
        return "FacebookAI/roberta-base" if is_english else "FacebookAI/xlm-roberta-base"
