"""A sample of what augmentation does to a corpus."""

import random
from collections import Counter
from dataclasses import replace
from typing import NamedTuple

from capstext.config import Config
from capstext.data.corpus import Corpus
from capstext.data.summary import Summary, count_words
from capstext.families import family_of
from capstext.families.loading import load_sources
from capstext.training.augmentation.copies import changed_examples, replacements
from capstext.training.rows.rule import choose_rule


class Preview(NamedTuple):
    changed_share: float  # of the copies' words
    examples: list[tuple[list[str], list[str]]]  # each beside its copy
    choices: dict[str, list[str]]  # for the words asked about, or else the most often replaced


def preview(corpus: Corpus, config: Config, asked: list[str], count: int) -> Preview:
    if rule := choose_rule([corpus]):  # only the cleaned fields are augmented, and no feature
        corpus = replace(corpus, inputs=list(map(rule.reading().joined, corpus.texts())))
    words, lengths = count_words(corpus)
    asked = [word.lower() for word in asked]
    data = Summary(corpus.label_counts(), words + Counter(asked), lengths)
    sources = load_sources(family_of(config.preset, corpus.task), config, data)
    changed = [(old, new) for old, new in changed_examples(corpus, config, sources) if old != new]
    replaced: Counter[str] = Counter()
    for old, new in changed:
        replaced.update(word.lower() for word, other in zip(old, new, strict=True) if word != other)
    listed = asked or [word for word, _ in replaced.most_common(count)]
    vocabulary = list(dict.fromkeys(word.lower() for word in words))
    return Preview(
        changed_share=replaced.total() / max(words.total() * config.augment_copies, 1),
        examples=random.Random(config.seed).sample(changed, min(count, len(changed))),
        choices=replacements(listed, vocabulary, config, sources),
    )
