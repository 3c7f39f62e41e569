"""What a network's layers do on one input. This runs it in torch again."""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from capstext.data.corpus import Corpus
from capstext.inference.pipeline import Pipeline
from capstext.nn.convolution import convolve
from capstext.nn.functional import squash
from capstext.nn.networks import Network
from capstext.nn.parts import Encoder, Head
from capstext.nn.routing import totals_and_couplings
from capstext.text.bags import Floats
from capstext.training.fitting.batches import Batches
from capstext.training.fitting.examples import Examples

_SHOWN_CAPSULES = 12


class Responses(NamedTuple):
    """What the first convolution makes of each n-gram."""

    ngrams: list[str]
    values: Floats  # [n-grams, filters]


class Routing(NamedTuple):
    classes: Floats  # [labels, dimensions], squashed
    voters: list[str]  # words, or the longest primary capsules
    couplings: Floats  # [iterations, voters, labels]


class Activity(NamedTuple):
    """A part that the network lacks is None."""

    responses: Responses | None
    routing: Routing | None


@torch.no_grad()
def activity(network: Network, pipeline: Pipeline, words: list[str], token: int | None) -> Activity:
    """Run the network on its own words. A tagger's routing is that of the word at `token`."""
    scorer = pipeline.labeller.scorer  # the network's own, where the pipeline's may ask others too
    unit, featuriser = pipeline.unit, scorer.featuriser
    corpus = Corpus(unit.task, [], []).unanswered([unit.example_of(words)])
    examples = Examples.of(corpus, featuriser)
    batches = Batches(examples, featuriser, torch.device("cpu"))
    if scorer.transformer:
        batches.keep_states_by_batch(scorer.transformer)
    ((inputs, _),) = batches.tensors([np.arange(1)])
    if len(words) != inputs.mask.shape[1]:  # joined by spaces, they were cut differently
        words = [examples.words[number].strip() for number in examples.windows.ids]
    vectors = network.embedder(inputs)
    encoded = network.encoder(vectors, inputs.mask)
    responses = _responses(network.encoder, vectors, words)
    return Activity(responses, _routing(network.head, encoded, inputs.mask, words, token or 0))


def _responses(encoder: Encoder, vectors: Tensor, words: list[str]) -> Responses | None:
    """Return the first convolution's outputs; of several branches, the first's."""
    convolution = encoder.first_convolution(vectors)
    if not convolution:
        return None
    layer, vectors = convolution
    step = layer.dilation[0]
    span = (layer.kernel_size[0] - 1) * step + 1
    values = convolve(vectors, layer, (0, max(span - len(words), 0))).relu()[0]
    gap = " " if step == 1 else " … "
    ngrams = [gap.join(words[first : first + span : step]) for first in range(len(values))]
    return Responses(ngrams, values.numpy())


def _routing(
    head: Head, encoded: Tensor, mask: Tensor, words: list[str], row: int
) -> Routing | None:
    """Route again with 1, 2, ... iterations, to see the couplings that each of them ends with."""
    routing_inputs = head.routing_inputs(encoded, mask)
    if not routing_inputs:
        return None
    layer, capsules, activation = routing_inputs
    capsules = capsules[row, None]
    activation = None if activation is None else activation[row, None]
    steps = [
        totals_and_couplings(capsules, layer.weight, count, None, activation, layer.bias)
        for count in range(1, layer.iterations + 1)
    ]
    final_totals, _ = steps[-1]
    classes = squash(final_totals)[0].numpy()
    couplings = torch.cat([couplings for _, couplings in steps])
    if activation is not None and capsules.dim() == 4:
        # Couplings are [iterations, words, kinds, labels]. Average each word's over its kinds.
        weights = activation.clamp_min(1e-12)[..., None]
        return Routing(classes, words, ((couplings * weights).sum(2) / weights.sum(2)).numpy())
    longest_first = capsules[0].square().sum(1).argsort(descending=True)
    longest = longest_first[:_SHOWN_CAPSULES].sort().values
    names = [f"capsule {number + 1}" for number in longest.tolist()]
    return Routing(classes, names, couplings[:, longest].numpy())
