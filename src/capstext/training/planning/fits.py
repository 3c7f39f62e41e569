"""Which fits a run needs, and the data that each trains on and is scored on."""

import math
from collections import Counter
from typing import NamedTuple

import numpy as np

from capstext.config import Config
from capstext.data.copy_groups import Grouping, copy_groups
from capstext.data.corpus import Corpus
from capstext.data.splits import Split, hold_out, make_folds


class PlannedFit(NamedTuple):
    """One model's share of the data. A run saves the model of its last fit."""

    name: str  # of its progress bar, and of its checkpoint
    train: Corpus
    dev: Corpus | None = None  # watched after each epoch; early stopping follows it
    scored: Corpus | None = None  # what gives the held-out scores
    teacher: int = 0  # for a student, the place of this fit's among the job's `teachers`


def hold_out_fits(
    corpus: Corpus, config: Config, grouping: Grouping = copy_groups
) -> list[PlannedFit]:
    """Plan the fits of a run that is given neither dev data nor a number of folds."""
    if config.scored_examples and config.refit and config.holdout:
        # With little data, one held-out part scores too few examples, so several take turns.
        groups = len(set(grouping(corpus).tolist()))
        folds = min(max(round(1 / config.holdout), 2), groups)
        needed = math.ceil(config.scored_examples * folds / len(corpus))
        if needed > 1 and folds > 1:
            splits = make_folds(corpus, folds, config.seed, grouping)[:needed]
            splits = _keeping_lone_examples(corpus, splits, grouping)
            return fold_fits(corpus, splits, config, grouping)
    return split_fits(corpus, hold_out(corpus, config.holdout or 0, config.seed, grouping), config)


def split_fits(corpus: Corpus, split: Split, config: Config) -> list[PlannedFit]:
    kept, held = _sides(corpus, split)
    if held is None:
        return [PlannedFit("Training", corpus)]
    if config.refit:
        return [
            PlannedFit("Scoring fit", kept, dev=held, scored=held),
            PlannedFit("Final fit", corpus),
        ]
    return [PlannedFit("Training", kept, dev=held, scored=held)]


def fold_fits(
    corpus: Corpus, splits: list[Split], config: Config, grouping: Grouping = copy_groups
) -> list[PlannedFit]:
    fits = []
    for number, split in enumerate(splits, 1):
        kept, held = (corpus.select(rows) for rows in split)
        if not has_labels(held):
            continue
        dev: Corpus | None = held
        if config.patience:  # stopping on the scored fold would flatter its score
            kept, dev = _sides(kept, hold_out(kept, config.holdout or 0, config.seed, grouping))
        fits.append(PlannedFit(f"Fold {number} of {len(splits)}", kept, dev=dev, scored=held))
    return [*fits, PlannedFit("Final fit", corpus)]


def _keeping_lone_examples(corpus: Corpus, splits: list[Split], grouping: Grouping) -> list[Split]:
    """Never hold out a label's only example, which no model could then get right."""
    strata, groups = corpus.strata(), grouping(corpus)
    counts = Counter(strata)
    is_lone = np.array([counts[label] == 1 for label in strata])
    lone = set(np.flatnonzero(np.isin(groups, groups[is_lone])).tolist())
    return [(sorted(lone.union(kept)), sorted(set(held) - lone)) for kept, held in splits]


def _sides(corpus: Corpus, split: Split) -> tuple[Corpus, Corpus | None]:
    kept, held = (corpus.select(rows) for rows in split)
    return (kept, held) if has_labels(held) else (corpus, None)


def has_labels(corpus: Corpus) -> bool:
    return any(label is not None for label in corpus.row_answers())
