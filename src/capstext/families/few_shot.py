"""`--preset few-shot`: frozen encoders, run once over the texts, under a capsule head."""

import math
from collections import Counter
from collections.abc import Sequence
from typing import Any

from capstext.config import Config
from capstext.data.summary import Summary
from capstext.errors import CapstextError
from capstext.families.encoder_files import ADVICE
from capstext.families.family import (
    TEXT_ARCHITECTURES,
    WORD_ARCHITECTURES,
    Defaults,
    Family,
    Rule,
    holdout_rule,
    steps_per_epoch,
)
from capstext.families.sources import Sources
from capstext.storage.manifest import Runtime
from capstext.text.spans import OUTSIDE, are_span_tags, spans_of

MAX_WORDS = 500_000  # whose states take about 4 GB: in the cache, and again in a fit's order
_MIN_STEPS = 200
_DEEP_LAYERS = 12


def _epochs(least: int) -> Rule:
    return Rule(
        f"{least}; more to reach {_MIN_STEPS} steps",
        lambda c, data: max(least, math.ceil(_MIN_STEPS / steps_per_epoch(c, data.examples))),
    )


def _marks_spans(data: Summary) -> bool:
    tags = list(map(str, data.labels))
    return OUTSIDE in tags and are_span_tags(tags) and any(spans_of(tags))


_SHARED: Defaults = {
    "encoder": Rule("by language"),
    "ngram_votes": False,
    "word_dropout": 0.0,
    "refit": True,
}


class _FewShot(Family):
    preset, explained_words = "few-shot", 8000
    encoder_use = "frozen"
    processes, threads = 1, 1  # its fits share the states, and are over in seconds
    # For English and for other text: by default, and with encoder=large.
    encoders: dict[str | None, tuple[str, str]]
    in_int8 = False

    def resolve(self, config: Config, data: Summary, **options: Any) -> Config:
        if data.words.total() > MAX_WORDS:
            raise CapstextError(
                f"The data has {data.words.total():,} words, over few-shot's limit of "
                f"{MAX_WORDS:,}. Use --preset fast or --preset accurate."
            )
        return super().resolve(config, data, **options)

    def load(self, config: Config, words: Counter[str], data: Summary) -> Sources:
        from capstext.families.frozen import load_frozen
        from capstext.vectors.choice import is_english

        source = config.encoder
        if source is None or source in self.encoders:
            source = self.encoders[source][not is_english(words, ADVICE)]
        return load_frozen(source, self.layers, in_int8=self.in_int8)

    def layers(self, depth: int) -> Sequence[int]:
        """Choose the layers, counted from 1, whose states a word gets."""
        raise NotImplementedError


class FewShotClassifier(_FewShot):
    task, architectures, embedder = "classify", TEXT_ARCHITECTURES, "states:BareStates"
    own_settings = frozenset({"encoder", "linear_votes", "novelty_texts"})
    unread_settings = "width"
    in_int8 = True  # the rounding errors of a text's words average out
    # MiniLM knows topics, and e5 sentiment and the kind of a question.
    encoders = {
        None: (
            "sentence-transformers/all-MiniLM-L6-v2,intfloat/e5-base-v2",
            "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2",
        ),
        "large": (
            "intfloat/e5-base-v2,sentence-transformers/all-mpnet-base-v2",
            "intfloat/multilingual-e5-base",
        ),
    }
    defaults = {
        **_SHARED,
        "linear_votes": True,
        "dilations": (),
        "primary_capsules": 8,
        "primary_dimensions": 8,
        "dropout": 0.6,
        "learning_rate": 0.002,
        "label_smoothing": 0.1,
        "batch_size": 32,
        "epochs": _epochs(6),
        "holdout": holdout_rule(0.1, 2000),
        "scored_examples": 400,
    }

    def runtime(self, config: Config) -> Runtime:
        return super().runtime(config).model_copy(update={"tokenises_whole_text": True})

    def layers(self, depth: int) -> Sequence[int]:
        """Add an earlier layer of a deep encoder, whose last ones keep little but the topic."""
        return (depth, depth - 2) if depth >= _DEEP_LAYERS else (depth,)

    def learn_features(self, config: Config, base: Any, words: Any) -> Any:
        return base


class FewShotTagger(_FewShot):
    task, architectures, embedder = "tag", WORD_ARCHITECTURES, "states:ProjectedStates"
    own_settings = frozenset({"dilations", "spelling", "encoder"})
    learns_spelling = stops_by_loss = True
    encoders = {
        None: ("FacebookAI/roberta-base", "FacebookAI/xlm-roberta-base"),
        "large": ("FacebookAI/roberta-large", "FacebookAI/xlm-roberta-large"),
    }
    defaults = {
        **_SHARED,
        "dilations": (1,),
        "width": 256,
        "primary_capsules": 8,
        # Spelling features learn the training entities by heart, and so miss new ones.
        "spelling": Rule("false for entities", lambda _, data: not _marks_spans(data)),
        "label_smoothing": Rule("0.05; 0 for entities", lambda _, d: 0.05 * (not _marks_spans(d))),
        "batch_size": 16,
        "epochs": _epochs(4),
        "holdout": holdout_rule(0.1, 250),
        "scored_examples": 250,
    }

    def layers(self, depth: int) -> Sequence[int]:
        """Stop before the last layers, which serve the encoder's own training more than tags."""
        return (max(depth * 5 // 6, 1),)
