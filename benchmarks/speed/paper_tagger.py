"""A training step of the paper's capsule tagger, against the window-by-window textbook form."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import torch

from benchmarks.speed.figures import Figure, in_turn, seconds
from benchmarks.speed.workbench import Workbench
from benchmarks.textbook_tagger import textbook_scores
from capstext.data.corpus import Corpus
from capstext.families.paper import PaperTagger
from capstext.families.settings import create_config
from capstext.nn import margin_loss
from capstext.nn.embedders import WordInputs
from capstext.nn.networks import Network
from capstext.nn.paper.layers import LENGTH_SCALE
from capstext.text.featuriser import Featuriser
from capstext.text.pretrained import Pretrained
from capstext.text.word_lookup import WordLookup
from capstext.training.fitting.batches import Batches
from capstext.training.fitting.examples import Examples
from capstext.training.fitting.optimiser import AdamW
from capstext.training.objectives.targets import Targets, number_answers

_STEPS, _DIMENSIONS = 40, 300


def training_step(bench: Workbench) -> list[Figure]:
    """Forward, backward and Adam, on real Gaelic batches of about 100 words with frozen vectors."""
    data, config = bench.training_part("gd-100"), create_config("tag", {"preset": "paper"})
    tags = sorted({tag for row in data.labels for tag in row})
    featuriser = Featuriser(
        "simplified tokens", Pretrained(WordLookup([]), np.zeros((1, _DIMENSIONS), np.int8))
    )
    corpus = Corpus("tag", data.inputs, data.labels)
    examples = Examples.of(corpus, featuriser, Targets(number_answers(corpus.row_answers(), tags)))
    batches = Batches(examples, featuriser, torch.device("cpu"))
    plan = batches.plan(100 / examples.windows.sizes.mean(), np.random.default_rng(0))[:_STEPS]
    steps = []
    for inputs, targets in batches.tensors(plan):
        vectors = torch.randn(*inputs.mask.shape, _DIMENSIONS) * inputs.mask[..., None]
        steps.append((inputs._replace(pretrained=vectors), targets))

    def steps_per_second(lengths: Callable[[Network, WordInputs], Any]) -> float:
        network = PaperTagger().network(config, featuriser, len(tags), None)
        optimiser = AdamW(network.parameters(), weight_decay=0)

        def train() -> None:
            for inputs, targets in steps:
                optimiser.step(margin_loss(lengths(network, inputs), targets), config.learning_rate)

        train()  # both compile code for the shapes that they meet
        return len(steps) / seconds(train)

    forms: dict[str, Callable[[Network, WordInputs], Any]] = {
        "ours": lambda network, inputs: network(inputs) / LENGTH_SCALE,
        "textbook": lambda network, inputs: textbook_scores(
            network, network.embedder(inputs), inputs.mask, config.window
        ),
    }
    probes = {name: partial(steps_per_second, form) for name, form in forms.items()}
    ours, peer = in_turn(probes, bench.repeats).values()
    return [Figure("Training the paper's tagger", "steps/s", ours, "textbook", peer, at_least=6)]
