"""What it takes to compare models: one target, each model's own columns, and the same examples."""

import logging
from collections.abc import Hashable, Sequence
from itertools import combinations
from typing import NamedTuple

from capstext.data.corpus import Corpus
from capstext.data.labels import Answer, Label, members, whole_number
from capstext.data.read_options import ReadOptions
from capstext.errors import CapstextError, recorded_warnings
from capstext.formats.labelled import read_corpus
from capstext.formats.rereading import rereadable
from capstext.inference.pipeline import Pipeline
from capstext.text.printable import some_of
from capstext.text.spans import OUTSIDE

logger = logging.getLogger(__name__)

# Unrelated tag sets have a few names in common, as UPOS and the Penn tags have SYM.
_MIN_SHARED_LABELS = 0.5


class ModelData(NamedTuple):
    """The labelled data as one model reads it."""

    corpus: Corpus
    warnings: list[str]


def check_comparable(models: Sequence[Pipeline]) -> None:
    """Refuse models that show, before any data is read, that they predict different things."""
    for first, second in combinations(models, 2):
        if first.output.name != second.output.name:
            raise CapstextError(
                f"Two models give different kinds of answer ({first.output.name} and "
                f"{second.output.name}), so they cannot be compared."
            )
        _check_joint_columns(first, second)
        # One may have learned many new labels since the other, so either direction is enough.
        if max(_share_known(first, second), _share_known(second, first)) < _MIN_SHARED_LABELS:
            raise CapstextError(
                f"One model predicts {_describe_target(first)} and another "
                f"{_describe_target(second)}. They have too few labels in common to be compared. "
                "Evaluate each by itself."
            )


def read_for_each(
    models: Sequence[Pipeline], data: object, options: ReadOptions, labels: object = None
) -> list[ModelData]:
    """Read the data as each model would alone, from the columns that it was trained on."""
    hints = [model.hints for model in models]
    readings: dict[ReadOptions, ModelData] = {}
    with rereadable(data) as source, rereadable(labels) as answers:
        for layout in dict.fromkeys(hints):
            with recorded_warnings() as warnings:
                corpus = read_corpus(source, answers, options=options, hints=layout)
            readings[layout] = ModelData(corpus, warnings)
    return [readings[layout] for layout in hints]


def shared_examples(corpora: Sequence[Corpus]) -> list[Corpus]:
    """Cut several readings of one file to the examples that all have, with the same answer.

    A reading leaves out the rows whose text is blank in its own columns. If nothing has to be cut
    from a corpus, it is returned itself.
    """
    if all(corpus is corpora[0] for corpus in corpora):
        return list(corpora)
    numbers = [{place: n for n, place in enumerate(_places(corpus))} for corpus in corpora]
    targets = list(dict.fromkeys(map(_target_columns, corpora)))
    shared = []
    for place in numbers[0]:
        if not all(place in own for own in numbers):
            continue
        answers = {
            _answer_key(corpus, own[place]) for corpus, own in zip(corpora, numbers, strict=True)
        }
        if len(answers) == 1:
            shared.append(place)
        elif len(targets) > 1:
            raise CapstextError(
                f"The models predict different columns ({'; '.join(targets)}), so they cannot be "
                "compared. Evaluate each by itself or, if they do share a target, name it with "
                f"{corpora[0].unit.label_flag}."
            )
    if not shared:
        raise CapstextError(
            "The models read different columns of text, and no example is in all of them. "
            "Evaluate each by itself."
        )
    if any(len(corpus) > len(shared) for corpus in corpora):
        logger.warning(
            "The models read the data differently, and are compared on the %d %ss that all have.",
            len(shared),
            corpora[0].unit.example_name,
        )
    return [
        corpus if len(corpus) == len(shared) else corpus.select(own[place] for place in shared)
        for corpus, own in zip(corpora, numbers, strict=True)
    ]


def _check_joint_columns(first: Pipeline, second: Pipeline) -> None:
    columns = [", ".join(model.manifest.columns.joint_names) for model in (first, second)]
    if columns[0].casefold() != columns[1].casefold():
        names = "; ".join(each or "a single one" for each in columns)
        raise CapstextError(
            f"Two taggers give different columns ({names}), so they cannot be compared. "
            "Evaluate each by itself."
        )


def _share_known(model: Pipeline, other: Pipeline) -> float:
    """Return the share of the labels in a model's training data that the other model has too."""

    def key(label: Label) -> str:
        return whole_number(model.output.spelling_key(label))

    counts = dict(zip(model.manifest.labels, model.manifest.label_counts, strict=True))
    if model.manifest.task == "tag":
        counts.pop(OUTSIDE, None)  # entity taggers all have it, whatever they look for
    known = set(map(key, other.manifest.labels))
    shared = sum(count for label, count in counts.items() if key(label) in known)
    return shared / max(sum(counts.values()), 1)


def _describe_target(model: Pipeline) -> str:
    columns = model.manifest.columns
    name = columns.label_column or ", ".join(columns.tag_columns) or "labels"
    return f"{name} ({some_of(model.manifest.labels, 3)})"


def _places(corpus: Corpus) -> list[Hashable]:
    """Say where each example stands in the file: its row, and for a sentence each word's row."""
    if corpus.word_rows:
        return list(zip(corpus.source_rows, map(tuple, corpus.word_rows), strict=True))
    return list(corpus.source_rows)


def _target_columns(corpus: Corpus) -> str:
    layout = corpus.read_options
    return layout.label_column or ", ".join(layout.tag_columns) or "the last"


def _answer_key(corpus: Corpus, example: int) -> tuple[frozenset[str], ...]:
    """Ignore letter case, since a reading spells each label as most of its own rows do."""
    answers: list[Answer | None] = corpus.unit.flat([corpus.answers[example]])
    parts = ([each] if isinstance(each, float) else members(each) for each in answers)
    return tuple(frozenset(str(label).casefold() for label in labels) for labels in parts)
