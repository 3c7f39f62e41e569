"""Which fits a run needs, and the data that each trains on and is scored on."""

import math
from collections import Counter
from typing import NamedTuple

import numpy as np

from capstext.config import Config
from capstext.data.copy_groups import Grouping, copy_groups
from capstext.data.corpus import Corpus
from capstext.data.known_texts import are_copies
from capstext.data.splits import Split, hold_out, make_folds
from capstext.storage.network import SavedNetwork

_MIN_FRESH = 10


class Stage(NamedTuple):
    """One fit. The last stage's model is the one saved."""

    name: str
    train: Corpus
    dev: Corpus | None = None  # watched after each epoch; early stopping follows it
    scored: Corpus | None = None  # what gives the held-out scores


def hold_out_stages(
    corpus: Corpus, config: Config, teacher: SavedNetwork | None, grouping: Grouping = copy_groups
) -> list[Stage]:
    if config.scored_examples and config.refit and config.holdout and not teacher:
        count = min(max(round(1 / config.holdout), 2), len(set(grouping(corpus).tolist())))
        needed = math.ceil(config.scored_examples * count / len(corpus))
        if needed > 1 and count > 1:
            splits = make_folds(corpus, count, config.seed, grouping)[:needed]
            return fold_stages(
                corpus, _keeping_lone_examples(corpus, splits, grouping), config, grouping
            )
    split = None
    if teacher and config.holdout:
        split = _teachers_split(corpus, config.holdout, teacher, grouping)
    kept, held = _held_out(corpus, config, grouping, split)
    if held is None:
        return [Stage("Training", corpus)]
    if config.refit:
        return [Stage("Scoring fit", kept, held, held), Stage("Final fit", corpus)]
    return [Stage("Training", kept, held, held)]


def fold_stages(
    corpus: Corpus, splits: list[Split], config: Config, grouping: Grouping = copy_groups
) -> list[Stage]:
    stages = []
    for number, split in enumerate(splits, 1):
        kept, held = (corpus.select(rows) for rows in split)
        if _has_labels(held):
            # Stopping on the scored fold would flatter its score.
            train, dev = _held_out(kept, config, grouping) if config.patience else (kept, held)
            stages.append(Stage(f"Fold {number} of {len(splits)}", train, dev, held))
    return [*stages, Stage("Final fit", corpus)]


def _keeping_lone_examples(corpus: Corpus, splits: list[Split], grouping: Grouping) -> list[Split]:
    """Never hold out a label's only example, which no model could then get right."""
    strata, groups = corpus.strata(), grouping(corpus)
    counts = Counter(strata)
    is_lone = np.array([counts[label] == 1 for label in strata])
    lone = set(np.flatnonzero(np.isin(groups, groups[is_lone])).tolist())
    return [(sorted(lone.union(kept)), sorted(set(held) - lone)) for kept, held in splits]


def _teachers_split(
    corpus: Corpus, share: float, teacher: SavedNetwork, grouping: Grouping
) -> Split | None:
    """Hold out the rows that the teacher never learned from, or failing those its own split."""
    own = teacher.manifest.config
    groups = grouping(corpus)
    is_learned = are_copies(corpus, teacher.arrays["text_hashes"])
    held = np.flatnonzero(~np.isin(groups, groups[is_learned]))
    if len(held) < _MIN_FRESH:
        return hold_out(corpus, own.holdout, own.seed, grouping) if own.holdout else None
    if len(held) > 2 * max(share, own.holdout or 0) * len(corpus):  # it had other data
        fresh = corpus.select(held.tolist())
        held = held[hold_out(fresh, share * len(corpus) / len(fresh), own.seed, grouping)[1]]
    return np.setdiff1d(np.arange(len(corpus)), held).tolist(), held.tolist()


def _held_out(
    corpus: Corpus, config: Config, grouping: Grouping, split: Split | None = None
) -> tuple[Corpus, Corpus | None]:
    split = split or hold_out(corpus, config.holdout or 0, config.seed, grouping)
    kept, held = (corpus.select(rows) for rows in split)
    return (kept, held) if _has_labels(held) else (corpus, None)


def _has_labels(corpus: Corpus) -> bool:
    return any(label is not None for label in corpus.row_answers())
