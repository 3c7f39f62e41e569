"""What a network on frozen word states learns in closed form, before any gradient step."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from capstext.data.corpus import Corpus
from capstext.nn.linear_votes import OPENING_WORDS
from capstext.nn.networks import Network
from capstext.nn.states import Standardiser
from capstext.text.featuriser import Featuriser
from capstext.training.describing.pile import Lesson
from capstext.training.fitting.alignment import choose_emphasis
from capstext.training.fitting.batches import Batches
from capstext.training.fitting.examples import Examples
from capstext.training.fitting.state_cache import StateCache

_SAMPLED_WORDS = 4000


@torch.no_grad()
def standardise(network: Network, train: Batches) -> None:
    """Scale the states' dimensions by an even sample of the training words."""
    sample = train.spaced_states(_SAMPLED_WORDS)
    _standardiser_of(network).fit(torch.from_numpy(sample).float())


@torch.no_grad()
def fit_linear_votes(
    network: Network,
    train: Batches,
    names: Sequence[str],
    featuriser: Featuriser,
    cache: StateCache,
) -> None:
    """Fit the votes to the training texts and to the labels' `names`, of which some are empty."""
    votes = network.votes
    assert votes
    examples = train.examples
    table = np.eye(len(names)) if examples.soft_targets is None else examples.soft_targets
    weighted = table[examples.targets.ids] * examples.row_weights()[:, None]
    targets = torch.from_numpy(weighted).float()  # [texts, labels]

    # A label without a name gets a stand-in, which is then left out.
    is_named = torch.tensor([bool(name) for name in names])
    name_corpus = Corpus("classify", [], []).unanswered([name or "a" for name in names])
    name_batches = Batches(Examples.of(name_corpus, featuriser), featuriser, torch.device("cpu"))
    name_batches.keep_states(cache)

    standardiser = _standardiser_of(network)
    means, openings = _means_and_openings(train, standardiser)
    if votes.aligned and votes.is_new:  # what continues must read texts as it did
        emphasis = choose_emphasis(means, openings, targets, votes.widths)
        votes.opening.fill_(emphasis.opening)
        votes.shares.copy_(emphasis.shares)
    name_means, name_openings = _means_and_openings(name_batches, standardiser)
    of_names = name_means.lerp(name_openings, votes.opening)
    votes.fit(means.lerp(openings, votes.opening), targets, of_names, is_named)


def _means_and_openings(batches: Batches, standardiser: Standardiser) -> tuple[Tensor, Tensor]:
    """Return both of each window, [windows, dimensions]."""
    means, openings = batches.mean_states(), batches.opening_states(OPENING_WORDS)
    return standardiser(torch.from_numpy(means)), standardiser(torch.from_numpy(openings))


def take_lesson(network: Network, lesson: Lesson) -> None:
    """Do in place of both of those, where descriptions and a pile of texts have been learned."""
    assert network.votes
    lesson.teach(_standardiser_of(network), network.votes)


def _standardiser_of(network: Network) -> Standardiser:
    standardiser = network.get_submodule("embedder.standardiser")
    assert isinstance(standardiser, Standardiser)
    return standardiser
