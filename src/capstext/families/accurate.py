"""`--preset accurate`: a fine-tuned transformer under the same heads."""

from collections import Counter
from collections.abc import Callable
from dataclasses import replace

from capstext.config import Config
from capstext.data.summary import Summary
from capstext.families.family import (
    FEW_EXAMPLES,
    TEXT_ARCHITECTURES,
    WORD_ARCHITECTURES,
    Defaults,
    Family,
    Rule,
    holdout_rule,
    steps_per_epoch,
    within,
)
from capstext.families.sources import Sources
from capstext.storage.manifest import Runtime

_FROZEN_FACTOR = 3
# Words read in all fits. A base-sized encoder gets through this many in 20 minutes on two cores.
_LARGER_ENCODER_WORDS = 300_000
_SHARED: Defaults = {
    "encoder": Rule("by language and size"),
    "width": 256,
    "primary_capsules": 8,
    "weight_decay": 0.01,
    "word_dropout": 0.0,
    "refit": Rule(f"true under {FEW_EXAMPLES:,} examples", lambda _, d: d.examples < FEW_EXAMPLES),
}


def _epochs(wanted: Callable[[Config, Summary], float]) -> Rule:
    return Rule(
        f"2 to 12, fewer for more data; times {_FROZEN_FACTOR} when frozen",
        lambda c, data: (
            within(wanted(c, data), 2, 12) * (_FROZEN_FACTOR if c.freeze_encoder else 1)
        ),
    )


def _classifier_epochs(config: Config, data: Summary) -> float:
    """Give each label some steps of its own, before which the encoder cannot tell it apart."""
    return (750 + 15 * min(len(data.labels), 100)) / steps_per_epoch(config, data.examples)


class _Accurate(Family):
    preset, processes, threads = "accurate", 1, 1024
    encoder_use = "tuned"
    rate_times_width: float  # wider encoders need smaller steps

    def default_encoder(self, is_english: bool, data: Summary) -> str:
        raise NotImplementedError

    def load(self, config: Config, words: Counter[str], data: Summary) -> Sources:
        from capstext.families.fine_tuning import load_encoder

        sources = load_encoder(
            config.encoder, words, lambda english: self.default_encoder(english, data)
        )
        assert sources.pretrained
        rate = self.rate_times_width / sum(sources.pretrained.widths)
        return replace(sources, encoder_learning_rate=rate)


class AccurateClassifier(_Accurate):
    task, architectures, rate_times_width = "classify", TEXT_ARCHITECTURES, 0.0384
    own_settings = frozenset(
        {
            "dilations",
            "spelling",
            "encoder",
            "freeze_encoder",
            "encoder_learning_rate",
            "ngram_votes",
        }
    )
    defaults = {
        **_SHARED,
        "encoder_learning_rate": Rule(f"{rate_times_width} / the encoder's width"),
        "dilations": (),
        "learning_rate": 0.001,
        "dropout": 0.1,
        "batch_size": Rule(
            f"16; 32 from {FEW_EXAMPLES:,} texts",
            lambda _, data: 16 if data.examples < FEW_EXAMPLES else 32,
        ),
        "epochs": _epochs(_classifier_epochs),
        "holdout": holdout_rule(0.05, 2000),
    }

    def runtime(self, config: Config) -> Runtime:
        return super().runtime(config).model_copy(update={"tokenises_whole_text": True})

    def default_encoder(self, is_english: bool, data: Summary) -> str:
        """Judge by the data alone, so that trying other settings does not change the encoder."""
        if not is_english:
            return "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
        usual = self.resolve(Config.model_validate({}), data)
        words = (usual.epochs or 0) * (2 if usual.refit else 1) * data.words.total()
        return "intfloat/e5-base-v2" if words <= _LARGER_ENCODER_WORDS else "intfloat/e5-small-v2"


class AccurateTagger(_Accurate):
    # A tagger's gradients are steadier, and bear larger steps.
    task, architectures, rate_times_width = "tag", WORD_ARCHITECTURES, 0.0768
    own_settings = frozenset(
        {"dilations", "spelling", "encoder", "freeze_encoder", "encoder_learning_rate"}
    )
    learns_spelling = stops_by_loss = True
    defaults = {
        **_SHARED,
        "encoder_learning_rate": Rule(f"{rate_times_width} / the encoder's width"),
        "dilations": (1,),
        "ngram_votes": False,
        "learning_rate": 0.002,
        "label_smoothing": 0.05,
        "batch_size": Rule(
            "8; 16 from 10,000 words", lambda _, data: 8 if data.words.total() < 10_000 else 16
        ),
        "epochs": _epochs(lambda _, data: 160_000 / data.words.total()),
        "holdout": holdout_rule(0.05, 250),
    }

    def default_encoder(self, is_english: bool, data: Summary) -> str:
        """Choose one that reads letter case. A tagger also gains more from a larger model."""
        return "FacebookAI/roberta-base" if is_english else "FacebookAI/xlm-roberta-base"
