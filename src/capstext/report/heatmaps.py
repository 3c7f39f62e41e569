"""A few inputs as the network sees them, in their order and shuffled, as heat maps."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from capstext.data.corpus import shuffled_order
from capstext.data.labels import Answer, Label
from capstext.data.units import Example
from capstext.inference.pipeline import Pipeline
from capstext.nn.networks import Network
from capstext.report.activity import Responses, Routing, activity
from capstext.report.excerpts import shortened
from capstext.report.scored_model import ScoredModel, round_robin
from capstext.storage.manifest import Manifest
from capstext.text.bags import Floats
from capstext.training.fitting.networks import restore_network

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
    column: str | None  # that the words are from, if the network reads a row's fields apart
    words: list[list[str]]
    tokens: list[int | None]
    classes: list[HeatMap]
    responses: list[HeatMap]
    couplings: Couplings | None


def samples(model: ScoredModel) -> list[Sample]:
    """Draw the model's network, or of several parts the quick one."""
    pipeline = model.pipeline.at("quick")
    network = restore_network(pipeline.bundle.network, pipeline.labeller.scorer.featuriser)
    drawn = (_sample(model, pipeline, network, row) for row in _sample_rows(model))
    return [sample for sample in drawn if sample]


def _sample_rows(model: ScoredModel) -> list[int]:
    """Choose rows that the model gets right, of a readable length, and of different labels."""
    distances = np.maximum(abs(model.lengths - _IDEAL_WORDS), 2)  # near enough is as good
    best_first = np.lexsort((-model.confidences, distances, ~model.is_right))  # the last key leads
    candidates = best_first[model.lengths[best_first] > 0][:_CANDIDATES]
    return round_robin(candidates.tolist(), model.guesses)[:_SAMPLES]


def _sample(model: ScoredModel, pipeline: Pipeline, network: Network, row: int) -> Sample | None:
    """Draw one row, unless the network has neither capsules nor convolutions."""
    column, example = _as_read(pipeline.manifest, model.corpus.inputs[model.example_numbers[row]])
    words, token = _excerpt(pipeline, example, model.tokens[row])
    if not words:
        return None
    order = shuffled_order(words)
    versions = [words, [words[n] for n in order]]
    tokens = [token, None if token is None else order.index(token)]
    activities = [
        activity(network, pipeline, version, place)
        for version, place in zip(versions, tokens, strict=True)
    ]
    routings = [each.routing for each in activities if each.routing]
    responses = [each.responses for each in activities if each.responses]
    if not routings and not responses:
        return None
    labels = model.manifest.labels
    return Sample(
        label=model.guesses[row],
        column=column,
        words=[list(map(shortened, version)) for version in versions],
        tokens=tokens,
        classes=_class_maps(routings, labels) if routings else [],
        responses=_response_maps(responses) if responses else [],
        couplings=_couplings(routings[0], labels) if routings else None,
    )


def _as_read(manifest: Manifest, example: Example) -> tuple[str | None, Example]:
    """Give the cleaned text that the network reads. Of fields that it reads apart, the longest."""
    rule = manifest.rows
    if not (rule and isinstance(example, str)):
        return None, example
    reading = rule.reading()
    if reading.fields == 1 or not manifest.runtime.reads_fields_apart:
        return None, reading.joined(example)
    names = (rule.fields[field] for field in reading.order_of(reading.row_of(example)))
    fields = zip(names, reading.fields_of(example), strict=True)
    return max(fields, key=lambda field: len(field[1].split()))


def _excerpt(
    pipeline: Pipeline, example: Example, token: int | None
) -> tuple[list[str], int | None]:
    """Return as many of a row's words as can be drawn, and a tagged word's place among them."""
    words = pipeline.unit.words(example, pipeline.labeller.scorer.featuriser.words_read)
    if token is None:
        return words[:_MAX_WORDS], None
    start = max(token - _MAX_WORDS + 1, 0)
    return words[start : start + _MAX_WORDS], token - start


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
    columns = np.sort(_longest(stacked.T, _SHOWN_COLUMNS))
    largest = abs(stacked).max() or 1
    return [
        HeatMap(rows, table[:, columns] / largest, np.linalg.norm(table, axis=1).tolist())
        for rows, table in zip(names, tables, strict=True)
    ]


def _couplings(routing: Routing, labels: Sequence[Label]) -> Couplings:
    count = len(labels) if len(labels) <= _SHOWN_LABELS else _SHOWN_LABELS // 2
    shown = _longest(routing.classes, count)
    couplings = routing.couplings[..., shown]
    gaps = couplings - 1 / len(labels)
    strengths = gaps / max(abs(gaps).max(), 1e-3)
    voters = list(map(shortened, routing.voters))
    return Couplings(voters, [labels[number] for number in shown], couplings, strengths)


def _longest(rows: Floats, count: int) -> list[int]:
    """Return the numbers of the rows with the largest norms."""
    order: list[int] = np.argsort(-np.linalg.norm(rows, axis=1), kind="stable")[:count].tolist()
    return order
