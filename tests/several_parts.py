"""Toy models of several parts, joined by a given rule so that every stage answers some inputs."""

from dataclasses import replace

import numpy as np
import toy

import capstext
from capstext.inference.model import Model, pipeline_of
from capstext.outputs.scores import Scores
from capstext.scoring.stages import doubts_of
from capstext.storage.manifest import Stage
from capstext.training.blending.weighing import untuned_blend

SMALL = {"epochs": 4, "dropout": 0.1, "scored_examples": 0, "refit": False}


def entities(count, seed=0):
    sentences, tags = toy.sentences(count, seed)
    return sentences, [[{"DET": "B-X", "NOUN": "I-X"}.get(tag, "O") for tag in row] for row in tags]


def unclear_texts(count, seed=5):
    """Texts with no cue, one, or several, of which a model is sure to varying degrees."""
    texts = toy.texts(count, seed)[0]
    return [
        " ".join((text + " " + texts[n - 1]).split()[: 2 + n % 12]) for n, text in enumerate(texts)
    ]


TEXTS = unclear_texts(45)
SENTENCES = entities(24, seed=3)[0]


def joined(data, encoders, probes, **settings):
    """Train a quick part and one for each encoder. Each passes on about 2 in 3 of the `probes`."""
    quick = capstext.train(*data, vectors="none", set=toy.QUICK | {"refit": False} | settings)
    later = tuple(
        pipeline_of(
            capstext.train(*data, preset="few-shot", set=SMALL | settings | {"encoder": encoder})
        ).bundle
        for encoder in encoders
    )
    bundle = pipeline_of(quick).bundle
    is_tagger = quick.task == "tag"
    stages = [Stage(weights=(1.0,))]
    for parts in range(2, len(later) + 2):
        unseen = (*[0.1] * (parts - 1), 1.0) if is_tagger else ()
        stages.append(Stage(weights=(*[0.4] * (parts - 1), 0.7), unseen_weights=unseen, prior=0.2))

    def whole():
        manifest = bundle.manifest.changed(blend=untuned_blend(stages, bundle.manifest))
        return Model(replace(bundle.with_manifest(manifest), later_parts=later))

    for number in range(len(later)):
        pipeline = pipeline_of(whole())
        scores = Scores.join(pipeline.scorer.at_stage(number).score(probes))
        doubts = doubts_of(pipeline.output, scores.network, scores.sizes, None)
        _, reached = pipeline.scorer.read(probes)
        doubts = np.unique(doubts[reached >= number])
        third = len(doubts) // 3
        limit = float(doubts[third : third + 2].mean())  # well clear of any probe's own
        stages[number] = stages[number].model_copy(update={"max_doubt": limit})
    return whole()
