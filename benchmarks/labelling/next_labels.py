"""Start from two examples of each label, and add what `suggest` chooses, or random texts."""

import random

from benchmarks.datasets import SETS, Examples
from benchmarks.labelling.encodings import Bench

POOL, ROUNDS, BATCH = 3000, 3, 200


def rounds(bench: Bench, name: str, variant: str, seed: int) -> dict[str, float]:
    """A variant is a preset, and after a comma `suggest` or `random`."""
    (preset, chooser), data_set, draw = variant.split(", "), SETS[name], random.Random(seed)
    train, scored = data_set.split(bench.data, bench.split)
    whole, pool = data_set.read(bench.data / data_set.pool), data_set.unlabelled(bench.data, POOL)
    truth = dict(zip(whole.inputs, whole.labels, strict=True))
    known = train.take(draw.sample(range(len(train)), len(train))).first_of_each(2)

    def grown(texts: list[str]) -> Examples:
        return Examples(known.inputs + texts, known.labels + [truth[text] for text in texts])

    figures = {}
    if chooser == "random":
        known = grown(draw.sample(pool, ROUNDS * BATCH))
    for done in range(0 if chooser == "random" else ROUNDS):
        model = bench.train(known, preset, seed)
        figures[f"accuracy after {done * BATCH}"] = _accuracy(model, scored)
        if not done:
            mixed = model.suggest(pool + (off_topic := bench.off_topic()), BATCH)
            figures["off-topic share of a mixed pool"] = 100 / (1 + len(pool) / len(off_topic))
            figures["and of the choice"] = 100 * sum(x.index >= len(pool) for x in mixed) / BATCH
        known = grown([pool[each.index] for each in model.suggest(pool, BATCH)])
    final = _accuracy(bench.train(known, preset, seed), scored)
    return {f"accuracy after {ROUNDS * BATCH}": final, **figures}


def _accuracy(model, scored: Examples) -> float:
    return 100 * scored.accuracy(model.predict(scored.inputs))
