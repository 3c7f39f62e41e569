"""A few inputs as the network sees them, in their order and shuffled, as heat maps."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from capstext.data.corpus import shuffled_order
from capstext.data.labels import Answer, Label
from capstext.report.activity import Responses, Routing, activity
from capstext.report.excerpts import shortened
from capstext.report.subject import Subject, in_turns
from capstext.text.bags import Floats
from capstext.training.fit import restore_network

_SAMPLES, _CANDIDATES = 3, 200
_IDEAL_WORDS, _MAX_WORDS = 11, 24
_SHOWN_LABELS, _SHOWN_COLUMNS = 6, 16


class HeatMap(NamedTuple):
    rows: list[str]
    strengths: Floats  # [rows, columns], from -1 to 1
    lengths: list[float]  # of each whole row, hidden columns included


class Couplings(NamedTuple):
    voters: list[str]
    labels: list[Label]
    couplings: Floats  # [iterations, voters, labels]
    strengths: Floats  # the same shape: how far each is from an even split, from -1 to 1


class Sample(NamedTuple):
    """Each list holds the input in its own order, and then shuffled."""

    label: Answer
    words: list[list[str]]
    tokens: list[int | None]
    classes: list[HeatMap]
    responses: list[HeatMap]
    couplings: Couplings | None


def samples(subject: Subject) -> list[Sample]:
    """Choose inputs that the model gets right, of a readable length, and of different labels."""
    distances = np.maximum(abs(subject.lengths - _IDEAL_WORDS), 2)
    order = np.lexsort((-subject.confidences, distances, ~subject.right))
    rows = in_turns(order[subject.lengths[order] > 0][:_CANDIDATES].tolist(), subject.guesses)
    pipeline, featuriser = subject.pipeline, subject.pipeline.scorer.featuriser
    network = restore_network(pipeline.bundle, featuriser)
    labels, found = subject.manifest.labels, []
    for row in rows[:_SAMPLES]:
        example, place = subject.corpus.inputs[subject.examples[row]], subject.tokens[row]
        token = min(place or 0, _MAX_WORDS - 1)
        words = pipeline.unit.words(example, featuriser.words_read)
        words = words[(place or 0) - token :][:_MAX_WORDS]
        order_of_words = shuffled_order(words)
        versions = [words, [words[n] for n in order_of_words]]
        tokens = [None, None] if place is None else [token, order_of_words.index(token)]
        seen = [activity(network, pipeline, *each) for each in zip(versions, tokens, strict=True)]
        routings = [routing for _, routing in seen if routing]
        responses = [response for response, _ in seen if response]
        if routings or responses:
            classes = _class_maps(routings, labels) if routings else []
            maps = _response_maps(responses) if responses else []
            couplings = _couplings(routings[0], labels) if routings else None
            shown = [list(map(shortened, version)) for version in versions]
            found.append(Sample(subject.guesses[row], shown, [*tokens], classes, maps, couplings))
    return found


def _class_maps(routings: list[Routing], labels: Sequence[Label]) -> list[HeatMap]:
    shown = _longest(np.hstack([routing.classes for routing in routings]), _SHOWN_LABELS)
    names = [str(labels[number]) for number in shown]
    return _heat_maps([names] * len(routings), [routing.classes[shown] for routing in routings])


def _response_maps(responses: list[Responses]) -> list[HeatMap]:
    names = [list(map(shortened, each.ngrams)) for each in responses]
    return _heat_maps(names, [each.values for each in responses])


def _heat_maps(names: list[list[str]], tables: list[Floats]) -> list[HeatMap]:
    """Draw maps with the same columns and the same scale, so that they can be compared."""
    stacked = np.vstack(tables)
    columns, largest = np.sort(_longest(stacked.T, _SHOWN_COLUMNS)), abs(stacked).max() or 1
    return [
        HeatMap(rows, table[:, columns] / largest, np.linalg.norm(table, axis=1).tolist())
        for rows, table in zip(names, tables, strict=True)
    ]


def _couplings(routing: Routing, labels: Sequence[Label]) -> Couplings:
    shown = _longest(routing.classes, _SHOWN_LABELS // 2 if len(labels) > 6 else len(labels))
    couplings = routing.couplings[..., shown]
    gaps = couplings - 1 / len(labels)
    strengths = gaps / max(abs(gaps).max(), 1e-3)
    voters = list(map(shortened, routing.voters))
    return Couplings(voters, [labels[number] for number in shown], couplings, strengths)


def _longest(rows: Floats, count: int) -> list[int]:
    order: list[int] = np.argsort(-np.linalg.norm(rows, axis=1), kind="stable")[:count].tolist()
    return order
