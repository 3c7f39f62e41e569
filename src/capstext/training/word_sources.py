"""What training reads about words from outside the corpus."""

import logging
from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path

from capstext.config import Config, Task
from capstext.text.pretrained import Pretrained
from capstext.text.words import simplify
from capstext.vectors.choice import load_pretrained
from capstext.vectors.wordnet import read_synonyms

logger = logging.getLogger(__name__)

_PAPERS_VECTORS: dict[Task, str] = {"classify": "word2vec's Google News", "tag": "fastText's"}


@dataclass(frozen=True)
class WordSources:
    """It refers to no file, so it can be sent to another machine."""

    pretrained: Pretrained | None = None
    name: str = "none"  # of the vectors
    synonyms: dict[str, list[str]] = field(default_factory=dict)

    def named_in(self, config: Config) -> Config:
        """The config as a model records it, with names in place of paths."""
        wordnet = config.wordnet and Path(config.wordnet).absolute().name
        return config.model_copy(update={"vectors": self.name, "wordnet": wordnet})


def load_word_sources(config: Config, task: Task, words: Counter[str]) -> WordSources:
    synonyms = {}
    if config.augment == "wordnet":
        from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS  # slow to import

        # To WordNet, "in" is an inch and "I" is iodine.
        wanted = {word.lower() for word in words if len(word) > 2} - ENGLISH_STOP_WORDS
        synonyms = read_synonyms(config.wordnet, wanted)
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
