"""A protocol that leaks on purpose, to measure how much it flatters a score."""

from dataclasses import replace

import numpy as np

from capstext.config import Config
from capstext.data.corpus import Corpus
from capstext.families.sources import Sources
from capstext.study.parts import Parts
from capstext.training.augmentation.copies import augmented


def with_leaking_copies(parts: Parts, config: Config, sources: Sources) -> Corpus:
    """Return the training part as it would be if the data had been augmented and then split.

    The originals stay in their parts, so the scores pair with a clean trial's. Every copy, of
    whichever part, falls into the training part as often as an original does.
    """
    corpora = parts.train, parts.dev, parts.test
    inputs = [example for corpus in corpora for example in corpus.inputs]
    answers = [answer for corpus in corpora for answer in corpus.answers]
    whole = replace(parts.train, inputs=inputs, answers=answers, weights=[], source_rows=[])
    enlarged = augmented(whole, config, sources)
    draws = np.random.default_rng([config.seed, 1]).random(len(enlarged) - len(whole))
    copies = len(whole) + np.flatnonzero(draws < len(parts.train) / len(whole))
    return enlarged.select([*range(len(parts.train)), *copies.tolist()])
