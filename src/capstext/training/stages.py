"""Which fits a run needs, and the data that each trains on and is scored on."""

import logging
from typing import NamedTuple

import numpy as np

from capstext.config import Config
from capstext.data.corpus import Corpus, labels_of
from capstext.data.splits import Split, hold_out, text_hashes
from capstext.storage.bundle import Bundle

logger = logging.getLogger(__name__)

_FEWEST_FRESH = 10


class Stage(NamedTuple):
    """One fit. The last stage's model is the one saved."""

    name: str
    train: Corpus
    dev: Corpus | None = None  # watched after each epoch; early stopping follows it
    scored: Corpus | None = None  # if not the dev data


def hold_out_stages(
    corpus: Corpus, config: Config, *, teacher: Bundle | None, start: Bundle | None
) -> list[Stage]:
    split = None
    if config.holdout and (earlier := teacher or start):
        split = _fresh_split(corpus, config, earlier, is_teacher=teacher is not None)
    kept, held = _held_out(corpus, config, split)
    if held is None:
        return [Stage("Training", corpus)]
    logger.info(
        "Holding out %s examples for scores and calibration%s.",
        f"{len(held):,}",
        "; the saved model learns from everything" if config.refit else "",
    )
    if config.refit:
        return [Stage("Scoring fit", kept, held), Stage("Final fit", corpus)]
    return [Stage("Training", kept, held)]


def fold_stages(corpus: Corpus, splits: list[Split], config: Config) -> list[Stage]:
    stages = []
    for number, split in enumerate(splits, 1):
        kept, held = (corpus.select(rows) for rows in split)
        if _has_labels(held):
            # Stopping on the scored fold would flatter its score.
            train, dev = _held_out(kept, config) if config.patience else (kept, held)
            stages.append(Stage(f"Fold {number} of {len(splits)}", train, dev, held))
    return [*stages, Stage("Final fit", corpus)]


def _fresh_split(
    corpus: Corpus, config: Config, earlier: Bundle, *, is_teacher: bool
) -> Split | None:
    """Held-out rows that an earlier model never learned from: a teacher's own dev rows."""
    assert config.holdout
    fresh = np.flatnonzero(~np.isin(text_hashes(corpus), earlier.arrays["text_hashes"]))
    if len(fresh) < _FEWEST_FRESH:
        own = earlier.manifest.config
        return hold_out(corpus, own.holdout, own.seed) if is_teacher and own.holdout else None
    if not is_teacher:  # new rows are what the run is for, so most are learned from
        held = fresh[hold_out(corpus.select(fresh.tolist()), config.holdout, config.seed)[1]]
    elif len(fresh) > 2 * max(config.holdout, earlier.manifest.config.holdout or 0) * len(corpus):
        share = config.holdout * len(corpus) / len(fresh)
        held = fresh[hold_out(corpus.select(fresh.tolist()), share, config.seed)[1]]
    else:
        held = fresh
    return np.setdiff1d(np.arange(len(corpus)), held).tolist(), held.tolist()


def _held_out(
    corpus: Corpus, config: Config, split: Split | None = None
) -> tuple[Corpus, Corpus | None]:
    split = split or hold_out(corpus, config.holdout or 0, config.seed)
    kept, held = (corpus.select(rows) for rows in split)
    return (kept, held) if _has_labels(held) else (corpus, None)


def _has_labels(corpus: Corpus) -> bool:
    return any(label is not None for label in labels_of(corpus))
