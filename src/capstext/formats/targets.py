"""Read labelled data once for each of its targets, so each is found as it would be alone."""

import logging
from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from typing import TypeVar

from capstext.data.corpus import Corpus
from capstext.data.read_options import ReadOptions
from capstext.errors import CapstextError, nearest_name
from capstext.formats.examples.classified import UnlabelledTargetError
from capstext.formats.labelled import read_corpus
from capstext.formats.rereading import rereadable
from capstext.text.printable import some_of

logger = logging.getLogger(__name__)

_Result = TypeVar("_Result")


def read_targets(
    data: object,
    labels: object,
    options: ReadOptions,
    hints: Mapping[str, ReadOptions],
    weights: object = None,
) -> dict[str, Corpus]:
    """Give each target the rows that have its label, by its name.

    `hints` are those of a model's targets, if there is a model. Their names are then kept.
    """
    _require_a_table(labels)
    corpora: dict[str, Corpus] = {}
    columns = columns_of_targets(options, list(hints))
    with rereadable(data) as source, rereadable(weights) as each_weight:
        for name, column in columns.items():
            own = _options_of(name, columns, options, hints)
            guide = hints.get(name)
            if corpora and not guide:  # every target has the same fields
                guide = ReadOptions(
                    text_columns=next(iter(corpora.values())).read_options.text_columns
                )
            corpus = read_corpus(source, options=own, hints=guide, weights=each_weight)
            if corpus.task != "classify":
                raise CapstextError(
                    f"Several targets are for whole texts, but {column!r} tags words."
                )
            corpora[name if hints else corpus.read_options.label_column or name] = corpus
    if options.numbers and not any(corpus.has_numbers for corpus in corpora.values()):
        raise CapstextError(
            "--task regress needs a column of numbers, but no --label-column is one."
        )
    return corpora


def for_labelled_targets(
    names: Iterable[str], work: Callable[[str], _Result], consequence: str
) -> dict[str, _Result]:
    """Work on each target, passing over those that the data leaves blank, unless all are."""
    results: dict[str, _Result] = {}
    blank: list[UnlabelledTargetError] = []
    for name in names:
        try:
            results[name] = work(name)
        except UnlabelledTargetError as error:
            blank.append(error)
    if not results:
        raise blank[0]
    for each in blank:
        logger.warning("%s %s", each, consequence)
    return results


def read_dev_targets(
    data: object, labels: object, options: ReadOptions, hints: Mapping[str, ReadOptions]
) -> dict[str, Corpus]:
    """Read the targets that a --dev file has labels for."""
    _require_a_table(labels)
    columns = columns_of_targets(options, list(hints))
    with rereadable(data) as source:

        def read(name: str) -> Corpus:
            own = _options_of(name, columns, options, hints)
            return read_corpus(source, options=own, hints=hints[name])

        return for_labelled_targets(columns, read, "That target is trained without it.")


def _require_a_table(labels: object) -> None:
    if labels is not None:
        raise CapstextError(
            "Several targets need a table: pass a file or a data frame alone, with --label-column."
        )


def _options_of(
    name: str, columns: Mapping[str, str], options: ReadOptions, known: Iterable[str]
) -> ReadOptions:
    column = columns[name]
    others = tuple(other for other in (*columns.values(), *known) if other not in (name, column))
    return replace(options, label_column=column, other_label_columns=others)


def columns_of_targets(options: ReadOptions, known: list[str]) -> dict[str, str]:
    """Match a user's label columns with a model's targets: by name, or else in order."""
    asked = options.label_columns
    if not (known and asked):
        return {name: name for name in known or asked}
    by_folded = {name.casefold(): name for name in known}
    unknown = [name for name in asked if name.casefold() not in by_folded]
    if not unknown:
        return {by_folded[name.casefold()]: name for name in asked}
    if len(asked) == len(known):
        unnamed = iter(name for name in known if name.casefold() not in map(str.casefold, asked))
        return {by_folded.get(name.casefold()) or next(unnamed): name for name in asked}
    raise CapstextError(
        f"The model has no target {unknown[0]!r}.{nearest_name(unknown[0], known)} It has "
        f"{some_of(known)}. Give --label-column some of those, or another column for each."
    )
