"""A sample of what augmentation does to a corpus."""

import random
from collections import Counter
from typing import NamedTuple

from capstext.config import Config
from capstext.data.corpus import Corpus
from capstext.data.summary import Summary, count_words
from capstext.families import family_of
from capstext.families.loading import load_sources
from capstext.training.augmentation.copies import changed_examples, replacements


class Preview(NamedTuple):
    changed_share: float  # of the copies' words
    examples: list[tuple[list[str], list[str]]]  # each beside its copy
    choices: dict[str, list[str]]  # for the words asked about, or else the most often replaced


def preview(corpus: Corpus, config: Config, asked: list[str], count: int) -> Preview:
    (words, lengths), asked = count_words(corpus), [word.lower() for word in asked]
    data = Summary(corpus.label_counts(), words + Counter(asked), lengths)
    sources = load_sources(family_of(config.preset, corpus.task), config, data)
    changed = [pair for pair in changed_examples(corpus, config, sources) if pair[0] != pair[1]]
    replaced = Counter(a.lower() for pair in changed for a, b in zip(*pair, strict=True) if a != b)
    listed = asked or [word for word, _ in replaced.most_common(count)]
    return Preview(
        replaced.total() / max(words.total() * config.augment_copies, 1),
        random.Random(config.seed).sample(changed, min(count, len(changed))),
        replacements(listed, list(dict.fromkeys(map(str.lower, words))), config, sources),
    )
