"""What training reads about words from outside the corpus."""

import hashlib
import json
import logging
from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path

from capstext.config import Config, Task
from capstext.inference.word_inputs import featuriser_of
from capstext.storage.bundle import Bundle
from capstext.text.pretrained import PieceLookup, Pretrained
from capstext.text.words import simplify
from capstext.training.pretrained_encoder import StoredTransformer, load_encoder
from capstext.vectors.choice import load_pretrained
from capstext.vectors.wordnet import read_synonyms

logger = logging.getLogger(__name__)

_PAPERS_VECTORS: dict[Task, str] = {"classify": "word2vec's Google News", "tag": "fastText's"}
# Wider encoders need smaller steps. A tagger's gradients are steadier, and bear larger ones.
_RATE_TIMES_WIDTH: dict[Task, float] = {"classify": 0.0384, "tag": 0.0768}


@dataclass(frozen=True)
class WordSources:
    """It refers to no file, so it can be sent to another machine."""

    pretrained: Pretrained | None = None
    name: str = "none"  # of the vectors or the encoder
    synonyms: dict[str, list[str]] = field(default_factory=dict)
    encoder: StoredTransformer | None = None
    encoder_learning_rate: float | None = None  # the default

    def content_hash(self) -> str:
        digest = hashlib.sha256(json.dumps(self.synonyms, sort_keys=True).encode())
        if pretrained := self.pretrained:
            lookup = pretrained.lookup
            names = lookup.rows.tolist() if isinstance(lookup, PieceLookup) else lookup.words
            digest.update(json.dumps(names).encode())
            digest.update(pretrained.table.data)
        for weight in self.encoder.weights.values() if self.encoder else ():
            digest.update(weight.data)
        return digest.hexdigest()

    def named_in(self, config: Config) -> Config:
        """The config as a model records it, with names in place of paths."""
        wordnet = config.wordnet and Path(config.wordnet).absolute().name
        names: dict[str, object] = {"vectors": self.name}
        if self.encoder:
            rate = config.encoder_learning_rate or self.encoder_learning_rate
            names = {"encoder": self.name, "encoder_learning_rate": rate}
        return config.model_copy(update=names | {"wordnet": wordnet})


def load_word_sources(
    config: Config,
    task: Task,
    words: Counter[str],
    start: Bundle | None = None,
    *,
    larger: bool = False,
) -> WordSources:
    """Training that continues from `start` keeps its vectors or encoder."""
    synonyms = {}
    if config.augment == "wordnet":
        from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS  # slow to import

        # To WordNet, "in" is an inch and "I" is iodine.
        wanted = {word.lower() for word in words if len(word) > 2} - ENGLISH_STOP_WORDS
        synonyms = read_synonyms(config.wordnet, wanted)
    if start:
        name = config.encoder or config.vectors or "none"
        return WordSources(
            featuriser_of(start).pretrained, name, synonyms, StoredTransformer.inside(start)
        )
    if config.preset == "accurate":
        pieces, name, encoder = load_encoder(config.encoder, task, words, larger=larger)
        rate = _RATE_TIMES_WIDTH[task] / pieces.table.shape[1]
        return WordSources(pieces, name, synonyms, encoder, rate)
    if config.preset == "paper" and config.vectors in (None, "none"):
        logger.info(
            "The paper used %s vectors, which differ from these. --vectors FILE reads them.",
            _PAPERS_VECTORS[task],
        )
    if config.vectors == "none":
        return WordSources(synonyms=synonyms)
    if config.preset == "paper" and task == "tag":
        simplified: Counter[str] = Counter()
        for word, count in words.items():
            simplified[simplify(word)] += count
        words = simplified
    return WordSources(*load_pretrained(config.vectors, words, config.extra_words), synonyms)
