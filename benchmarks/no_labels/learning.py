"""Score models from descriptions: alone, on a pool with a majority, and with labelled rows."""

import numpy as np

from benchmarks.datasets import Examples
from benchmarks.no_labels.sets import Task, with_majority
from benchmarks.no_labels.workbench import Workbench
from capstext.inference.model import Model, pipeline_of
from capstext.scoring.text_vectors import Words, unit_parts
from capstext.training.label_names import name_of

# Novelty changes no answer, and reads each sentence of a longer text again.
NO_NOVELTY = {"novelty_texts": 0}
_NOVELTY_SAMPLE = 200


def from_descriptions(bench: Workbench, name: str, _: str) -> dict[str, float]:
    task = bench.task(name)
    model = bench.train(task.pool.inputs, descriptions=task.descriptions)
    texts = task.scored.inputs
    ordinary = texts[:: 1 + len(texts) // _NOVELTY_SAMPLE]
    refused = model.predict(ordinary, max_novelty=0.95).count(None)
    return _beside_cosines(model, task) | {
        "mean confidence": 100 * float(model.predict_proba(texts).max(1).mean()),
        "turned away at 0.95": 100 * refused / len(ordinary),
    }


def majority(bench: Workbench, name: str, label: str) -> dict[str, float]:
    task = with_majority(bench.task(name), label)
    model = bench.train(task.pool.inputs, descriptions=task.descriptions, set=NO_NOVELTY)
    return _beside_cosines(model, task) | {"pool": len(task.pool)}


def with_rows(bench: Workbench, name: str, variant: str) -> dict[str, float]:
    """A variant is the rows of each label, and `descriptions` or the preset that has them alone."""
    task = bench.task(name)
    count, system = variant.split(", ")
    rows = task.rows.first_of_each(int(count))
    if system == "descriptions":
        texts, labels = task.pool.inputs + rows.inputs, [None] * len(task.pool) + rows.labels
        model = bench.train(texts, labels, descriptions=task.descriptions, set=NO_NOVELTY)
    else:
        if count == "1":  # labels that never recur would be refused as ids
            rows = rows.take([*range(len(rows))] * 2)
        model = bench.train(rows.inputs, rows.labels, preset=system, set=NO_NOVELTY)
    return {"accuracy": accuracy(model, task.scored)}


def accuracy(model: Model, scored: Examples) -> float:
    return 100 * scored.accuracy(model.predict(scored.inputs))


def _beside_cosines(model: Model, task: Task) -> dict[str, float]:
    """Also give each text its nearest description, by the model's encoders and with no pool."""
    scorer = pipeline_of(model).scorer
    featuriser, widths = scorer.featuriser, scorer.featuriser.pieces.widths

    def vectors(texts: list[str]) -> np.ndarray:
        words = Words.of(map(str.split, texts), featuriser)
        return unit_parts(words.means(words.states(featuriser, scorer.transformer)), widths)

    labels = list(task.descriptions)
    described = vectors([text or name_of(label) for label, text in task.descriptions.items()])
    texts = vectors(task.scored.inputs)
    figures = {"accuracy": accuracy(model, task.scored)}
    for title, width in ("all encoders' cosine", sum(widths)), ("the first's", widths[0]):
        nearest = (texts[:, :width] @ described[:, :width].T).argmax(1)
        figures[title] = 100 * task.scored.accuracy([labels[number] for number in nearest])
    return figures
