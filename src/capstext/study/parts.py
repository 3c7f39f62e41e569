"""Cut a data set into the training, dev and test parts of a trial."""

import hashlib
import json
import logging
import random
from collections import defaultdict
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import cached_property
from pathlib import Path

from capstext.data.copy_groups import copy_groups, exact_groups
from capstext.data.corpus import Corpus
from capstext.data.known_texts import known_texts, warn_of_overlap
from capstext.data.labels import Label
from capstext.data.read_options import read_options
from capstext.data.splits import Split, hold_out, make_folds
from capstext.data.summary import count_words
from capstext.errors import CapstextError
from capstext.formats.labelled import read_corpus
from capstext.formats.sources.source import archive_holding
from capstext.paths import as_path
from capstext.study.catalogue import NAMES, DataSet
from capstext.study.spec import DataEntry
from capstext.text.printable import some_of

logger = logging.getLogger(__name__)

# No trial's seed moves a row: every system and seed sees the same parts.
_SPLIT_SEED = 0
_DEV_SHARE = 0.1


@dataclass(frozen=True)
class Parts:
    train: Corpus
    dev: Corpus
    test: Corpus

    @cached_property
    def hash(self) -> str:
        content = [(part.inputs, part.row_answers()) for part in (self.train, self.dev, self.test)]
        return hashlib.sha256(json.dumps(content).encode()).hexdigest()


def is_named(entry: DataEntry) -> bool:
    """Tell one of the published data sets from the user's own files."""
    named = entry.train is None and entry.name in NAMES
    unread = entry.model_fields_set - {"name", "settings", "published"}
    if named and unread:
        raise CapstextError(
            f"{entry.name} is a named data set, with its own files and columns. Leave out "
            f"{min(unread)}, or give your own file as train."
        )
    return named


def read_own(entry: DataEntry, folder: Path) -> DataSet:
    """Read the user's files, whose paths start from `folder`."""
    path = folder / as_path(entry.train or entry.name)
    if not path.exists() and not archive_holding(path):
        raise CapstextError(f"There is no file {path}. The named data sets are {', '.join(NAMES)}.")
    columns = entry.text_column, entry.label_column, entry.tag_column
    options = read_options(
        entry.task,
        *columns,
        entry.sheet,
        entry.encoding,
        entry.label_separator,
        input_format=entry.input_format,
    )
    train = read_corpus(path, options=options)
    if train.has_numbers:
        raise CapstextError(
            f"A study compares accuracies, but the labels of {path} are numbers. If they are "
            'classes, give this data set task = "classify".'
        )
    held_out = {
        role: read_corpus(folder / as_path(file), options=options, hints=train.read_options)
        for role, file in (("dev", entry.dev), ("test", entry.test))
        if file
    }
    train, held_out = _as_one_text(train), {n: _as_one_text(c) for n, c in held_out.items()}
    for role, corpus in held_out.items():
        warn_of_overlap(corpus, known_texts(train), role)
    return DataSet(train, held_out.get("dev"), held_out.get("test"))


def _as_one_text(corpus: Corpus) -> Corpus:
    """Join any fields. The row votes would otherwise stand in for those that a study varies."""
    if len(corpus.read_options.text_columns) < 2:
        return corpus
    options = replace(corpus.read_options, text_columns=())
    return replace(corpus, inputs=list(map(str, corpus.texts())), read_options=options)


def fold_splits(corpus: Corpus, count: int, *, named: bool) -> list[Split]:
    """Make the folds. In a named set, a class's example k is in fold k mod `count`."""
    groups = exact_groups(corpus) if named else copy_groups(corpus)
    distinct = len(set(groups.tolist()))
    if count > distinct:
        raise CapstextError(f"folds is {count}, but a data set has {distinct} distinct examples.")
    if not named:
        return make_folds(corpus, count, _SPLIT_SEED)
    folds = {row: k % count for rows in _rows_by_class(corpus) for k, row in enumerate(rows)}
    rows = range(len(corpus))
    return [
        ([row for row in rows if folds[row] != fold], [row for row in rows if folds[row] == fold])
        for fold in range(count)
    ]


def cut_parts(
    data: DataSet, split: Split | None, percent: float, *, first: bool, named: bool = False
) -> Parts:
    """Cut the data into a trial's parts. Only the training part depends on `percent`."""
    train, dev, test = data.train, data.dev, data.test
    if split:
        train, test = (train.select(rows) for rows in split)
    if dev is None:
        # A named set's parts are fixed, so that its figures and records stay comparable.
        grouping = exact_groups if named else copy_groups
        train, dev = map(train.select, hold_out(train, _DEV_SHARE, _SPLIT_SEED, grouping))
    if not dev or not test:
        raise CapstextError("There are too few examples to hold out dev and test data.")
    return Parts(_subset(train, percent, data.total, first), dev, test)


def warn_of_losses(place: str, scored: Corpus, labels: list[Label], max_length: int | None) -> None:
    """Warn of what would lower every trial's score, since trials run silently."""
    known = {str(label).casefold() for label in labels}
    given = list(scored.label_counts().elements())
    unknown = [label for label in given if str(label).casefold() not in known]
    if unknown:
        message = (
            "%s: %d of %d scored labels are not in the training part (%s), and count as errors."
        )
        logger.warning(message, place, len(unknown), len(given), some_of([*dict.fromkeys(unknown)]))
    if max_length:
        _, lengths = count_words(scored)
        cut = int((lengths > max_length).sum())
        if cut:
            message = "%s: %d of %d scored texts are cut to max_length, %d words."
            logger.warning(message, place, cut, len(scored), max_length)


def _subset(corpus: Corpus, percent: float, total: int | None, first: bool) -> Corpus:
    """Keep the same share of each class. A smaller subset lies within every larger one."""
    kept = []
    for rows in _rows_by_class(corpus):
        if not first:
            random.Random(_SPLIT_SEED).shuffle(rows)
        count = (total or len(rows)) * Fraction(str(percent)) // 100  # exact, unlike a float
        kept += rows[: max(count, 1)]
    return corpus.select(sorted(kept))


def _rows_by_class(corpus: Corpus) -> list[list[int]]:
    classes: dict[Label | None, list[int]] = defaultdict(list)
    for row, label in enumerate(corpus.strata()):
        classes[label].append(row)
    return list(classes.values())
