"""Read labelled examples from files, a data frame, records or Python lists."""

import os
from collections.abc import Callable, Collection, Sequence
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from typing import TypeGuard

from capstext.data.corpus import Corpus
from capstext.data.labels import Label
from capstext.data.read_options import ReadOptions
from capstext.data.values import are_records, as_list, is_table
from capstext.errors import CapstextError, NoLabelsError
from capstext.formats.detection import arrange, detect
from capstext.formats.examples.classified import UnlabelledTargetError
from capstext.formats.examples.further_files import read_beside
from capstext.formats.examples.joined import joined
from capstext.formats.examples.rows import no_texts
from capstext.formats.examples.table import Weights, read_table
from capstext.formats.examples.tagged import read_treebank
from capstext.formats.examples.weights import with_weights
from capstext.formats.guidance import Guidance
from capstext.formats.layout import Layout, read
from capstext.formats.lists import read_lists
from capstext.formats.sources.source import Source, archive_holding, open_source
from capstext.formats.tables.frames import read_frame, read_values
from capstext.formats.tables.table import (
    Table,
)
from capstext.paths import as_path

NO_OPTIONS = ReadOptions()

PathLike = str | os.PathLike[str]
Layouts = dict[str, dict[str, str | int]]  # The facts of each file, by its name.


def read_corpus(
    source: object,
    labels: object = None,
    *,
    options: ReadOptions = NO_OPTIONS,
    hints: ReadOptions | None = None,
    weights: object = None,
    described: Collection[Label] = (),
) -> Corpus:
    """Read paths, a data frame, records, or texts (or token lists) with their labels (or tags).

    `hints` describe a model's training data. Their task is binding, and their columns are
    preferred where the source has them. `weights` has a number for each example given.

    If labels are `described`, the texts need none, and the answer of one that has none is None.
    """
    guidance = Guidance(
        options=options,
        hints=hints or NO_OPTIONS,
        needs_labels=not described,
        keeps_unlabelled=bool(described),
        known_labels=frozenset(map(str, described)),
    )
    if weights is not None and options.weight_column:
        raise CapstextError("Pass weights or weight_column, not both.")
    given_weights = None if weights is None else read_values(weights, "the weights")
    if labels is not None:
        return read_lists(source, labels, guidance, given_weights)
    if _is_path(source):
        return _from_file(source, guidance, given_weights)
    if not is_table(source):
        source = as_list(source, "the data")
        if _are_paths(source):
            return _from_files(source, guidance, given_weights)
        if described and not are_records(source):
            return read_lists(source, [None] * len(source), guidance, given_weights)
        if not are_records(source):
            raise NoLabelsError(
                "The labels are missing. Pass texts and labels as two lists, a data frame, "
                "records, or paths of files that exist."
            )
    found = arrange(read_frame(source), guidance)
    assert isinstance(found.data, Table)
    if not found.columns:
        raise no_texts(found.data.name)
    return read_table(found.data, found.columns, guidance, given_weights, keep_types=True)


def inspect_data(source: object, labels: object, options: ReadOptions) -> tuple[Corpus, Layouts]:
    """Read as `read_corpus` does, and describe the layout of each file, if there are any."""
    if labels is None and not is_table(source):
        if _is_path(source):
            return inspect_files([as_path(source)], options)
        source = as_list(source, "the data")
        if _are_paths(source):
            return inspect_files(list(map(as_path, source)), options)
    return read_corpus(source, labels, options=options), {}


def inspect_files(paths: Sequence[Path], options: ReadOptions) -> tuple[Corpus, Layouts]:
    """Read files as `read_corpus` does, and describe the layout of each, by its name."""
    layouts: Layouts = {}

    def read_file(path: Path, guidance: Guidance) -> Corpus:
        corpus, layout = _with_layout(path, guidance, None)
        facts = layouts[str(path)] = layout.describe()
        if corpus.read_options.label_separator:
            facts["label_separator"] = corpus.read_options.label_separator
        return corpus

    return _joined_files(paths, Guidance(options=options, hints=NO_OPTIONS), read_file), layouts


def as_pair(data: object) -> tuple[object, object]:
    """Split an (inputs, labels) pair. Any other data, two paths too, holds its own labels."""
    if not isinstance(data, tuple | list) or len(data) != 2:
        return data, None
    if not (_is_path(data[0]) or are_records(list(data))):
        return data[0], data[1]
    return data, None


def _is_path(source: object) -> TypeGuard[PathLike]:
    return isinstance(source, str | os.PathLike)


def _are_paths(items: list[object]) -> TypeGuard[list[PathLike]]:
    """Tell paths from texts whose labels were forgotten."""
    if not all(map(_is_path, items)):
        return False
    places = map(as_path, filter(_is_path, items[:20]))
    has_file = any(os.path.lexists(path) or archive_holding(path) for path in places if path.name)
    return has_file or any(isinstance(item, os.PathLike) for item in items)


def _from_file(path: PathLike, guidance: Guidance, weights: Weights = None) -> Corpus:
    corpus, _ = _with_layout(as_path(path), guidance, weights)
    return corpus


def _with_layout(path: Path, guidance: Guidance, weights: Weights) -> tuple[Corpus, Layout]:
    with ExitStack() as files:
        source = open_source(path, guidance, files)
        layout = detect(source)
        return read_examples(source, layout, weights), layout


def read_examples(source: Source, layout: Layout, weights: Weights = None) -> Corpus:
    """Read the labelled examples of a source whose layout is known."""
    data = read(source, layout)
    if source.guidance.keeps_unlabelled and not isinstance(data, Table):
        raise CapstextError(f"{source.name} is a treebank, but descriptions are of whole texts.")
    if not layout.columns:
        raise no_texts(source.name)
    if isinstance(data, Table):
        return read_table(data, layout.columns, source.guidance, weights, keep_types=False)
    data.sentences = list(data.sentences)
    corpus = read_treebank(data, layout.columns, with_trees=source.guidance.wants_trees)
    if weights is None:
        return corpus
    return with_weights(corpus, weights, range(1, len(data.sentences) + 1))


def _from_files(paths: Sequence[PathLike], guidance: Guidance, weights: Weights) -> Corpus:
    if len(paths) == 1:
        return _from_file(paths[0], guidance, weights)
    if weights is not None:
        raise CapstextError("With several files, give the weights in a column of each.")
    return _joined_files(paths, guidance, _from_file)


def _joined_files(
    paths: Sequence[PathLike], guidance: Guidance, read_file: Callable[[Path, Guidance], Corpus]
) -> Corpus:
    if len({as_path(path).resolve() for path in paths}) < len(paths):
        raise CapstextError("One file is named twice. Name each once.")
    first, paths = _first_with_labels(paths, guidance, read_file)
    if len(paths) == 1:
        return first
    guidance = _guided_by(first.read_options, guidance)
    others = [read_beside(first, as_path(path), guidance, read_file) for path in paths[1:]]
    names = [os.fspath(path) for path in paths]
    return joined(dict(zip(names, [first, *others], strict=True)))


def _first_with_labels(
    paths: Sequence[PathLike], guidance: Guidance, read_file: Callable[[Path, Guidance], Corpus]
) -> tuple[Corpus, Sequence[PathLike]]:
    """Read a file to guide the others, and put it first. One of several targets may be blank."""
    for place, path in enumerate(paths):
        try:
            return read_file(as_path(path), guidance), [*paths[place:], *paths[:place]]
        except UnlabelledTargetError:
            if place == len(paths) - 1:
                raise
    raise AssertionError("there is at least one path")


def _guided_by(first: ReadOptions, guidance: Guidance) -> Guidance:
    """Let the columns of the first file guide how the others are read."""
    if guidance.options.wants_all_columns:
        options = guidance.options.with_tag_columns(first.tag_columns)
        guidance = replace(guidance, options=replace(options, parses=True))
    if guidance.hints.task:
        return guidance
    hints = guidance.hints
    if first.task == "classify" and not (first.label_column or "").isdecimal():
        # Only the names are a guide: another file may have another task's shape, or other places.
        hints = ReadOptions(label_column=first.label_column, text_columns=first.text_columns)
    # A few new rows are too few to show their separator, unless the labels are known.
    return replace(guidance, hints=replace(hints, label_set=first.label_set))
