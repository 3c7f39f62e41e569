"""Which fits a run needs, and the data that each trains on and is scored on."""

import math
from collections import Counter
from typing import NamedTuple

import numpy as np

from capstext.config import Config
from capstext.data.corpus import Corpus
from capstext.data.splits import Split, hold_out, make_folds
from capstext.storage.bundle import Bundle

_MIN_FRESH = 10


class Stage(NamedTuple):
    """One fit. The last stage's model is the one saved."""

    name: str
    train: Corpus
    dev: Corpus | None = None  # watched after each epoch; early stopping follows it
    scored: Corpus | None = None  # what gives the held-out scores


def hold_out_stages(corpus: Corpus, config: Config, teacher: Bundle | None) -> list[Stage]:
    if config.scored_examples and config.refit and config.holdout and not teacher:
        count = min(max(round(1 / config.holdout), 2), len(set(corpus.hashes().tolist())))
        needed = math.ceil(config.scored_examples * count / len(corpus))
        if needed > 1 and count > 1:
            splits = make_folds(corpus, count, config.seed)[:needed]
            return fold_stages(corpus, _keeping_lone_examples(corpus, splits), config)
    split = _teachers_split(corpus, config.holdout, teacher) if teacher and config.holdout else None
    kept, held = _held_out(corpus, config, split)
    if held is None:
        return [Stage("Training", corpus)]
    if config.refit:
        return [Stage("Scoring fit", kept, held, held), Stage("Final fit", corpus)]
    return [Stage("Training", kept, held, held)]


def fold_stages(corpus: Corpus, splits: list[Split], config: Config) -> list[Stage]:
    stages = []
    for number, split in enumerate(splits, 1):
        kept, held = (corpus.select(rows) for rows in split)
        if _has_labels(held):
            # Stopping on the scored fold would flatter its score.
            train, dev = _held_out(kept, config) if config.patience else (kept, held)
            stages.append(Stage(f"Fold {number} of {len(splits)}", train, dev, held))
    return [*stages, Stage("Final fit", corpus)]


def _keeping_lone_examples(corpus: Corpus, splits: list[Split]) -> list[Split]:
    """Never hold out a label's only example, which no model could then get right."""
    counts = Counter(strata := corpus.strata())
    lone = {row for row, label in enumerate(strata) if counts[label] == 1}
    return [(sorted(lone.union(kept)), sorted(set(held) - lone)) for kept, held in splits]


def _teachers_split(corpus: Corpus, share: float, teacher: Bundle) -> Split | None:
    """Hold out the rows that the teacher never learned from, or failing those its own split."""
    own = teacher.manifest.config
    held = np.flatnonzero(~np.isin(corpus.hashes(), teacher.arrays["text_hashes"]))
    if len(held) < _MIN_FRESH:
        return hold_out(corpus, own.holdout, own.seed) if own.holdout else None
    if len(held) > 2 * max(share, own.holdout or 0) * len(corpus):  # it had other data
        held = held[
            hold_out(corpus.select(held.tolist()), share * len(corpus) / len(held), own.seed)[1]
        ]
    return np.setdiff1d(np.arange(len(corpus)), held).tolist(), held.tolist()


def _held_out(
    corpus: Corpus, config: Config, split: Split | None = None
) -> tuple[Corpus, Corpus | None]:
    split = split or hold_out(corpus, config.holdout or 0, config.seed)
    kept, held = (corpus.select(rows) for rows in split)
    return (kept, held) if _has_labels(held) else (corpus, None)


def _has_labels(corpus: Corpus) -> bool:
    return any(label is not None for label in corpus.row_answers())
