"""`--preset few-shot`: frozen encoders, run once over the texts, under a capsule head."""

import math
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from capstext.config import Config
from capstext.config.network import ConvolutionSettings
from capstext.config.novelty import NoveltySettings
from capstext.config.transformer import EncoderSettings
from capstext.config.votes import LinearVoteSettings
from capstext.config.words import SpellingSettings
from capstext.data.summary import Summary
from capstext.errors import CapstextError
from capstext.families.architectures import TEXT_ARCHITECTURES, WORD_ARCHITECTURES
from capstext.families.defaults import (
    DataDefault,
    Defaults,
    LateDefault,
    holdout_default,
    scored_examples_default,
    steps_per_epoch,
)
from capstext.families.encoder_files import ADVICE
from capstext.families.family import Family, WordCounts
from capstext.families.sources import Sources
from capstext.storage.manifest import Runtime
from capstext.text.featuriser import Featuriser
from capstext.text.spans import OUTSIDE, are_span_tags, spans_of

MAX_WORDS = 500_000  # whose states take about 4 GB: in the cache, and again in a fit's order
_MIN_STEPS = 200
_DEEP_LAYERS = 12
_FEW_EXAMPLES = 500


class EncoderByLanguage(NamedTuple):
    english: str
    other: str


def _epochs(fewest: int) -> DataDefault:
    def count(config: Config, data: Summary) -> int:
        return max(fewest, math.ceil(_MIN_STEPS / steps_per_epoch(config, data.examples)))

    return DataDefault(f"{fewest}; more to reach {_MIN_STEPS} steps", count)


def _has_entities(data: Summary) -> bool:
    tags = list(map(str, data.labels))
    return OUTSIDE in tags and are_span_tags(tags) and any(spans_of(tags))


_SHARED: Defaults = {
    "encoder": LateDefault("by language"),
    "ngram_votes": False,
    "word_dropout": 0.0,
    "refit": True,
}


class _FewShot(Family):
    preset = "few-shot"
    encoder_use = "frozen"
    processes = 1  # its fits share the states, and are over in seconds
    threads = 1
    explained_words = 8000
    encoders: dict[str | None, EncoderByLanguage]  # for the values None and "large" of `encoder`
    in_int8 = False  # whether the encoder's products are computed in 8 bits

    def check_size(self, data: Summary) -> None:
        if data.words.total() > MAX_WORDS:
            raise CapstextError(
                f"The data has {data.words.total():,} words, over few-shot's limit of "
                f"{MAX_WORDS:,}. Use --preset fast or --preset accurate."
            )

    def load(self, config: Config, words: Counter[str], data: Summary) -> Sources:
        from capstext.families.frozen import load_frozen
        from capstext.vectors.language import is_english

        source = config.encoder
        if source is None or source in self.encoders:
            choices = self.encoders[source]
            source = choices.english if is_english(words, ADVICE) else choices.other
        return load_frozen(source, self.layers, in_int8=self.in_int8)

    def layers(self, depth: int) -> Sequence[int]:
        """Choose the layers, counted from 1, whose states a word gets."""
        raise NotImplementedError


class FewShotClassifier(_FewShot):
    task = "classify"
    architectures = TEXT_ARCHITECTURES
    embedder = "states:BareStates"
    setting_groups = (EncoderSettings, LinearVoteSettings, NoveltySettings)
    unread_settings = frozenset({"width"})  # the head reads the states as they are
    in_int8 = True  # the rounding errors of a text's words average out
    # MiniLM knows topics, and e5 sentiment and the kind of a question.
    encoders = {
        None: EncoderByLanguage(
            english="sentence-transformers/all-MiniLM-L6-v2,intfloat/e5-base-v2",
            other="sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2",
        ),
        "large": EncoderByLanguage(
            english="intfloat/e5-base-v2,sentence-transformers/all-mpnet-base-v2",
            other="intfloat/multilingual-e5-base",
        ),
    }
    defaults = {
        **_SHARED,
        "linear_votes": True,
        # With more, the head and the discriminant find the same for themselves.
        "aligned_votes": DataDefault(
            f"true under {_FEW_EXAMPLES} examples", lambda _, data: data.examples < _FEW_EXAMPLES
        ),
        "dilations": (),
        "primary_capsules": 8,
        "primary_dimensions": 8,
        "dropout": 0.6,
        "learning_rate": 0.002,
        "label_smoothing": 0.1,
        "batch_size": 32,
        "epochs": _epochs(fewest=6),
        "holdout": holdout_default(0.1, most_examples=2000),
        "scored_examples": scored_examples_default(400),
    }

    def runtime(self, config: Config) -> Runtime:
        return (
            super()
            .runtime(config)
            .model_copy(update={"tokenises_whole_text": True, "reads_fields_apart": True})
        )

    def layers(self, depth: int) -> Sequence[int]:
        """Add an earlier layer of a deep encoder, whose last ones keep little but the topic."""
        return (depth, depth - 2) if depth >= _DEEP_LAYERS else (depth,)

    def learn_features(self, config: Config, base: Featuriser, words: WordCounts) -> Featuriser:
        return base


class FewShotTagger(_FewShot):
    task = "tag"
    architectures = WORD_ARCHITECTURES
    embedder = "states:ProjectedStates"
    setting_groups = (EncoderSettings, SpellingSettings, ConvolutionSettings)
    learns_spelling = True
    tags_with_parser = True
    stops_by_loss = True
    encoders = {
        None: EncoderByLanguage(
            english="FacebookAI/roberta-base", other="FacebookAI/xlm-roberta-base"
        ),
        "large": EncoderByLanguage(
            english="FacebookAI/roberta-large", other="FacebookAI/xlm-roberta-large"
        ),
    }
    defaults = {
        **_SHARED,
        "dilations": (1,),
        "width": 256,
        "primary_capsules": 8,
        # Spelling features learn the training entities by heart, and so miss new ones.
        "spelling": DataDefault("false for entities", lambda _, data: not _has_entities(data)),
        "label_smoothing": DataDefault(
            "0.05; 0 for entities", lambda _, data: 0.0 if _has_entities(data) else 0.05
        ),
        "batch_size": 16,
        "epochs": _epochs(fewest=4),
        "holdout": holdout_default(0.1, most_examples=250),
        "scored_examples": 250,
    }

    def layers(self, depth: int) -> Sequence[int]:
        """Stop before the last layers, which serve the encoder's own training more than tags."""
        return (max(depth * 5 // 6, 1),)
